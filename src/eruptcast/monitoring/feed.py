"""Read a record that is still being written, and tell cheaply whether it has changed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.config.site import SiteSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import infer_interval
from eruptcast.data.record import is_simulation, load_record, stream_files
from eruptcast.data.sources.polling import polling
from eruptcast.errors import UserError
from eruptcast.forecasting.feed import read_feed
from eruptcast.forecasting.kinds import Model
from eruptcast.monitoring.catalogue import CatalogueReading
from eruptcast.monitoring.faults import noting
from eruptcast.monitoring.rows import iso
from eruptcast.monitoring.settings import MonitorConfig

_READS, _WRITING_S, _TEXT = 3, 60, (".csv", ".tsv", ".txt", ".dat")


@dataclass(frozen=True, eq=False)
class Streams:
    """The recent streams, in the form that a model was trained on."""

    table: pd.DataFrame
    interval: timedelta
    simulated: bool
    set_aside: list[str]
    unfinished: bool = False
    """Whether a last line was left out, as it is still being written."""

    @property
    def end(self) -> pd.Timestamp:
        return self.table.index[-1] + self.interval

    def until(self, end: pd.Timestamp) -> pd.DataFrame:
        """The rows that are complete by a time."""
        return self.table.loc[: end - self.interval]


def read_catalogue(model: Model, config: MonitorConfig) -> CatalogueReading:
    """Read the catalogue alone, future rows included. A failure is returned, not raised."""
    site = config.site
    if site.eruptions is None and not site.geysertimes and not is_simulation(site):
        return CatalogueReading(None)
    alone = with_values(config, dict.fromkeys(["site.streams", "site.waveforms", "site.fdsn"]))
    failures: list[str] = []
    with noting(failures, "The catalogue cannot be read."), _asking(config) as notes:
        record = load_record(alone)
        return CatalogueReading(record.catalogue, notes, record.credit)
    return CatalogueReading(None, failures)


def read_growing_feed(
    model: Model, config: MonitorConfig, catalogue: Catalogue | None, start: pd.Timestamp | None, now: pd.Timestamp
) -> Streams:
    """The streams from ``start`` to ``now``, less empty rows at their end and a line that is still being written."""
    site = config.site
    changes: dict[str, object] = {"site.end": min(now, site.end or now)}
    if start:
        changes["site.start"] = max(start, site.start or start)
    if not is_simulation(site):  # the catalogue has been read already, and here only says where a timeline starts
        first = [iso(catalogue.onsets[0])] if catalogue else None
        changes |= {"site.eruptions": first, "site.geysertimes": None, "site.simulation": None}
    for _ in range(_READS):
        before = _endings(site)
        with _asking(config) as notes:
            record = read_feed(model, with_values(config, changes))
        if _endings(site) == before:
            break
    else:
        raise UserError("site.streams changed during every attempt to read it.")
    table, unfinished = record.streams, any(unfinished for _, unfinished in before)
    assert table is not None
    interval = infer_interval(table.index)
    table = table.loc[: now - interval].iloc[: len(table) - unfinished]
    if model.stream_names:
        table = table.loc[: table.filter(model.stream_names).last_valid_index()]
    return Streams(table, interval, record.simulated, notes, unfinished)


def file_stamps(site: SiteSettings) -> list[tuple[str, int, int, int]] | None:
    """The size and times of each input file. None if only reading can tell of a change, as for a service."""
    if (not site.streams and (site.waveforms or site.fdsn)) or (site.geysertimes and site.eruptions is None):
        return None
    named = [getattr(site, key, None) for key in ("eruptions", "events", "unobserved")]
    try:
        paths = [*stream_files(site), *(Path(name).expanduser() for name in named if isinstance(name, str))]
        found = [(path, path.stat()) for path in paths]
    except (UserError, OSError):
        return None
    return [(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns) for path, status in found]


@contextmanager
def _asking(config: MonitorConfig) -> Iterator[list[str]]:
    """A live monitor polls its services. A replay asks them as any other command does."""
    if config.monitor.now:
        yield []
    else:
        with polling() as notes:
            yield notes


def _endings(site: SiteSettings) -> list[tuple[int, bool]]:
    """Each table's size, and whether it is text that has just been written and does not end its last line."""
    endings = []
    for path in stream_files(site):
        status = path.stat()
        unfinished = False
        if status.st_size and time.time() - status.st_mtime < _WRITING_S and path.suffix.lower() in _TEXT:
            with path.open("rb") as file:
                file.seek(status.st_size - 1)
                unfinished = file.read(1) not in b"\r\n"
        endings.append((status.st_size, unfinished))
    return endings
