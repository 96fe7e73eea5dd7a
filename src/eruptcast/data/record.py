"""A site's record, from the sources that its settings name or from memory."""

import logging
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from eruptcast.config.site import SiteConditions, SiteSettings
from eruptcast.data.catalogue import Catalogue, utc_index
from eruptcast.data.grid import format_span, infer_interval, refuse_stray_times, regularise
from eruptcast.data.io.eruptions import Eruptions, as_catalogue, read_unobserved
from eruptcast.data.io.files import expand_paths
from eruptcast.data.io.options import Reading, ReadOptions, SetAside
from eruptcast.data.io.tables import as_streams, select_columns, with_zone_use, zone_use
from eruptcast.data.io.zone_names import ZoneUse, given_zone, is_local
from eruptcast.data.junk import mask_junk
from eruptcast.data.naming import short_digest, site_name
from eruptcast.data.sources import DataConfig, Request, Supply
from eruptcast.data.sources.builtin import SIMULATED_MARKER, flatten, is_simulation, seeded, site_sources
from eruptcast.errors import UserError

__all__ = [
    "SIMULATED_MARKER", "Record", "as_record", "is_simulation", "load_record", "seeded", "short_digest", "site_name",
    "stream_files", "trim_to_site",
]  # fmt: skip

log = logging.getLogger(__name__)

_ZONE_KEYS = ("timezone", "streams_timezone", "events_timezone")


@dataclass(frozen=True, eq=False)
class Record:
    """What is known of one site: its streams, its eruptions, and how they were read. Either may be missing."""

    name: str
    streams: pd.DataFrame | None
    """Float columns on a sorted UTC index. Each row is stamped at the start of the interval that it measures."""
    catalogue: Catalogue | None
    simulated: bool = False
    recipe: dict[str, Any] | None = None
    """How waveforms became the streams."""
    credit: str | None = None
    """An attribution that must be shown wherever the record is."""
    conditions: SiteConditions = field(default_factory=SiteConditions)
    """The site's, with what reading settled, such as a zone that a header gave the streams."""
    readings: tuple[Reading, ...] = ()
    """How each table was read."""

    @property
    def set_aside(self) -> list[SetAside]:
        """The damaged lines that a lenient reading went on without."""
        return [line for reading in self.readings for line in reading.set_aside]


def load_record(
    config: DataConfig,
    *,
    since: datetime | None = None,
    lenient: bool = False,
    only: Literal["streams", "eruptions"] | None = None,
) -> Record:
    """Read, fetch or simulate the site, up to ``site.end``. Eruptions before ``site.start`` stay, as history.

    Args:
        config: The site and its settings.
        since: Leave out the streams before this time, apart from their last two rows. Only the end of a long text
            file is then read, so the file must grow at its end.
        lenient: Set damaged lines aside, in `Record.set_aside`, and leave out a feed's unfinished last line.
        only: Read one half of the record, so that a fault in the other does not matter.
    """
    site, since = config.site, None if since is None else utc_index([since])[0]
    request, supplies = Request(config, since, lenient), []
    for source in site_sources(site, only):
        supply = source.read(request)
        if not isinstance(supply, Supply):
            raise UserError(f"{type(source).__name__}.read must return a Supply, not a {type(supply).__name__}")
        supplies.append(supply)
        if supply.streams is not None and only != "eruptions":
            cleaned = supply.streams if supply.readings else as_streams(supply.streams, site.streams_timezone)
            request = replace(request, streams=_joined(request.streams, cleaned, site))
    catalogues = [supply.eruptions for supply in supplies if supply.eruptions is not None and only != "streams"]
    if len(catalogues) > 1:
        raise UserError("Several of the site's sources give eruptions; keep one of them")
    catalogue, zones = as_catalogue(catalogues[0], site.timezone) if catalogues else (None, ZoneUse())
    readings = [reading for supply in supplies for reading in supply.readings]
    if site.unobserved and catalogue is not None:
        periods, reading = read_unobserved(site.unobserved, ReadOptions.of(site, "eruptions", lenient))
        periods = np.r_[catalogue.unobserved, periods]
        catalogue = replace(catalogue, unobserved=periods[periods[:, 0].argsort(kind="stable")])
        readings.append(reading)
    conditions = SiteConditions().filled_from(site)
    for supply in supplies:
        conditions = conditions.filled_from(supply.conditions or conditions)
    streams = request.streams
    conditions = _settle_zones(conditions, streams, zones, readings)
    for reading in readings:
        log.log(logging.DEBUG if lenient else logging.INFO, "%s", reading)
    if streams is not None:
        streams = trim_to_site(streams, site)
        streams = streams.iloc[min(streams.index.searchsorted(since), max(len(streams) - 2, 0)) if since else 0 :]
    credits = [*(supply.credit for supply in supplies), None if catalogue is None else catalogue.credit]
    return Record(
        name=site_name(site, config.seed),
        streams=streams,
        catalogue=None if catalogue is None else catalogue.between(end=site.end),
        simulated=any(supply.simulated for supply in supplies),
        recipe=None if streams is None else streams.attrs.get("recipe"),
        credit=" ".join(filter(None, credits)) or None,
        conditions=conditions,
        readings=tuple(readings),
    )


def as_record(
    streams: pd.DataFrame | None, eruptions: Eruptions | None, conditions: SiteConditions | None = None
) -> tuple[pd.DataFrame | None, Catalogue | None, SiteConditions]:
    """Streams and eruptions in memory, cleaned and checked as a site's files are.

    Times with no zone are in the zone that ``conditions`` gives them. Without one they are UTC, and are refused if
    anything else is local. ``eruptions`` is a `Catalogue`, any collection of onsets, or a table like a catalogue's
    file. The conditions come back with what the input settled, for a model to keep.
    """
    conditions = SiteConditions().filled_from(conditions or SiteConditions())
    catalogue, zones = (None, ZoneUse()) if eruptions is None else as_catalogue(eruptions, conditions.timezone)
    table = None if streams is None else as_streams(streams, conditions.streams_timezone)
    return table, catalogue, _settle_zones(conditions, table, zones, [])


def trim_to_site(streams: pd.DataFrame, site: SiteSettings) -> pd.DataFrame:
    """The streams of ``site.columns``, from ``site.start`` to ``site.end``."""
    times = streams.index
    first = None if site.start is None else times.searchsorted(site.start)
    last = None if site.end is None else times.searchsorted(site.end)
    kept = select_columns(streams.iloc[first:last], site.columns)
    if not len(kept):
        raise UserError(f"site.start and site.end leave no rows of a record that has {format_span(times)}")
    refuse_stray_times(kept.index, ", ".join(flatten(site.streams)) or "The streams")
    return kept


def stream_files(site: SiteSettings) -> list[Path]:
    """The files that ``site.streams`` names."""
    return expand_paths(flatten(site.streams)) if site.streams else []


def _settle_zones(
    conditions: SiteConditions, table: pd.DataFrame | None, eruptions: ZoneUse, readings: list[Reading]
) -> SiteConditions:
    """Refuse times that were taken as UTC if anything about the site is local."""
    streams = ZoneUse() if table is None else zone_use(table)
    zones = {f"site.{key}": name for key in _ZONE_KEYS if (name := getattr(conditions, key))}
    tables = [("the streams", "streams_timezone", streams), ("the eruptions", "timezone", eruptions)]
    tables += [(reading.origin, "events_timezone", reading.zones) for reading in readings]
    reasons = [f"{key} is {name}" for key, name in zones.items() if is_local(given_zone(name, key))]
    reasons += [f"there are local times in {what}" for what, _, use in tables if use.local]
    if conditions.local_times:
        reasons.append("the site's record has had local times")
    unsure = [(what, key) for what, key, use in tables if use.assumed]
    if reasons and unsure:
        what, key = unsure[0]
        raise UserError(
            f"The times of {what} have no zone, and {reasons[0]}, so they may be local too. A wrong guess would move "
            f"them by hours against the rest. Set site.{key} to their zone, or to UTC; in Python, read them with "
            "timezone=, or give them a zone with tz_localize"
        )
    return conditions.filled_from(SiteConditions(streams_timezone=streams.zone, local_times=bool(reasons)))


def _joined(earlier: pd.DataFrame | None, streams: pd.DataFrame, site: SiteSettings) -> pd.DataFrame:
    """The streams of two sources side by side, on the coarser of their grids."""
    if earlier is None:
        return streams
    if len(shared := earlier.columns.intersection(streams.columns)):
        raise UserError(f"Two of the site's sources give a stream named {shared[0]!r}; rename one")
    tables = [table.loc[site.start : site.end] for table in (earlier, streams)]
    intervals = [infer_interval(table.index) for table in tables if len(table) > 1]
    if not site.keep_junk and len(set(intervals)) > 1:  # The mean of a no-data code and a reading is neither.
        tables = [mask_junk(table, {}) for table in tables]
    grids = [regularise(table, max(intervals)) for table in tables] if intervals else tables
    joined = pd.concat(grids, axis=1, sort=True)
    joined.attrs = streams.attrs | earlier.attrs
    return with_zone_use(joined, ZoneUse.of_all([zone_use(earlier), zone_use(streams)]))
