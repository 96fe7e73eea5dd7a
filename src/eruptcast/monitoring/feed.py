"""Read a record that is still being written, and tell cheaply whether it has changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import pandas as pd

from eruptcast.config.site import SiteSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import infer_interval
from eruptcast.data.io.files import expand_paths
from eruptcast.data.record import Record, load_record
from eruptcast.data.sources.builtin import catalogue_file, flatten, site_sources
from eruptcast.data.sources.polling import polling
from eruptcast.errors import UserError
from eruptcast.forecasting.dataset import empty_streams
from eruptcast.forecasting.feed import read_feed, with_conditions
from eruptcast.forecasting.kinds import Model
from eruptcast.monitoring.catalogue import CatalogueReading
from eruptcast.monitoring.faults import noting
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.secrets import mask_secrets
from eruptcast.words import counted

_READS, _MOST_LINES_NAMED = 3, 3


@dataclass(frozen=True, eq=False)
class Streams:
    """The recent streams, in the form that a model was trained on."""

    table: pd.DataFrame
    interval: timedelta
    simulated: bool
    set_aside: list[str]

    @property
    def end(self) -> pd.Timestamp:
        return self.table.index[-1] + self.interval

    def until(self, end: pd.Timestamp) -> pd.DataFrame:
        """The rows that are complete by a time."""
        return self.table.loc[: end - self.interval]


def read_catalogue(model: Model, config: MonitorConfig) -> CatalogueReading:
    """Read the catalogue alone, future rows included. A failure is returned, not raised."""
    failures: list[str] = []
    with noting(failures, "The catalogue cannot be read."), _asking(config) as notes:
        record = load_record(with_conditions(model, config), lenient=True, only="eruptions")
        return CatalogueReading(record.catalogue, _set_aside(record, notes), record.credit, record.simulated)
    return CatalogueReading(None, failures)


def read_growing_feed(
    model: Model, config: MonitorConfig, catalogue: Catalogue | None, start: pd.Timestamp | None, now: pd.Timestamp
) -> Streams:
    """The streams from ``start`` to ``now``, less damaged lines, an unfinished one, and empty rows at their end.

    A catalogue alone has no streams, and gets an empty row for each interval.
    """
    end = min(now, config.site.end or now)
    if not model.stream_names and not site_sources(config.site, "streams"):
        if not catalogue:
            raise UserError("The model needs at least one past eruption; give site.eruptions=FILE.")
        first = min(start or catalogue.onsets[0], end - 2 * model.scales.step)
        return Streams(empty_streams(first, end, model.scales.interval), model.scales.interval, False, [])
    site = config.site.model_copy(update={"end": end})
    if start and not site.streams and (site.waveforms or site.fdsn):  # so that no earlier day is looked at
        site = site.model_copy(update={"start": max(start.floor("D"), site.start or start.floor("D"))})
    config = config.model_copy(update={"site": site})
    for _ in range(_READS):  # a file that is being rewritten in place can look whole, and end too early
        before = file_stamps(config.site)
        with _asking(config) as notes:
            record = read_feed(model, config, since=start, lenient=True, only="streams")
        if file_stamps(config.site) == before:
            break
    assert record.streams is not None
    interval = infer_interval(record.streams.index)
    table = record.streams.loc[: now - interval]
    if model.stream_names:
        table = table.loc[: table.filter(model.stream_names).last_valid_index()]
    return Streams(table, interval, record.simulated, _set_aside(record, notes))


def file_stamps(site: SiteSettings) -> list[tuple[str, int, int, int]] | None:
    """The size and times of each input file. None if only reading can tell of a change, as for a service."""
    if (
        site.sources
        or ((site.waveforms or site.fdsn) and not site.streams)
        or (site.geysertimes and not site.eruptions)
    ):
        return None
    names = [
        name for key in (site.streams, catalogue_file(site), site.events, site.unobserved) for name in flatten(key)
    ]
    try:
        found = [(path, path.stat()) for name in names for path in expand_paths(name)]
    except (UserError, OSError):
        return None
    return [(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns) for path, status in found]


def _set_aside(record: Record, notes: list[str]) -> list[str]:
    """The services' notes, the last few damaged lines, and a count of the rest."""
    lines = [str(line) for line in record.set_aside]
    rest = len(lines) - _MOST_LINES_NAMED
    others = [f"{counted(rest, 'earlier line was', 'earlier lines were')} set aside too."] if rest > 0 else []
    return list(mask_secrets([*notes, *lines[-_MOST_LINES_NAMED:], *others]))


@contextmanager
def _asking(config: MonitorConfig) -> Iterator[list[str]]:
    """A live monitor polls its services. A replay asks them as any other command does."""
    if config.monitor.now:
        yield []
    else:
        with polling() as notes:
            yield notes
