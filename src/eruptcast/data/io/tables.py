"""Tables of streams, from files or from memory."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from eruptcast.data.grid import format_span, nanoseconds
from eruptcast.data.io.excerpts import excerpts
from eruptcast.data.io.files import Paths, expand_paths, parse_file
from eruptcast.data.io.options import Reading, ReadOptions
from eruptcast.data.io.sheets import frame_sheet
from eruptcast.data.io.streams import in_order, is_wanted, sheet_streams
from eruptcast.data.io.zone_names import ZoneUse, given_zone, is_local
from eruptcast.errors import UserError
from eruptcast.words import counted

log = logging.getLogger(__name__)

_LARGE_TABLE = 5_000_000


def read_streams(
    path: Paths | Mapping[str, Paths],
    *,
    timezone: str | None = None,
    columns: Sequence[str] | None = None,
    day_first: bool | None = None,
    time_column: str | Sequence[str] | None = None,
    time_format: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    rows: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Read monitoring data from delimited text, Parquet or Excel.

    Args:
        path: A file, folder or glob; a list of them; or a mapping from station to tables, which gives streams
            named ``STATION.stream``.
        timezone: The zone of times that carry none, such as ``America/Denver`` or ``UTC-07:00``. Without it they
            are taken as UTC, and a forecaster refuses them if anything else about the site is local.
        columns: The streams to keep. Every numeric column by default.
        day_first: The order of day and month, for a file whose dates do not settle it.
        time_column: The column of times, or the columns that make them up, if they are not recognised.
        time_format: A `strptime` pattern, or ``unix``, ``unix_ms``, ``unix_us``, ``unix_ns``, ``excel`` or ``mjd``.
        sheet: The worksheet, in a workbook that has several tables.
        encoding: Of a text file, such as ``cp1252``.
        rows: The rows to keep, by a column's values, as ``{"quality": ["A", "B"]}``, or limit, as ``{"snr": ">3"}``.

    Returns:
        Float columns on a sorted, unique UTC index named ``time``. How the file was read is logged at INFO.

    Raises:
        UserError: If the file could be read in more than one way. The message names the row and the remedy.

    Example:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "tilt.csv")
        >>> _ = path.write_text("time,tilt\\n2025-01-15 09:00,37.3\\n2025-01-15 09:30,37.2\\n")
        >>> read_streams(path, timezone="Pacific/Honolulu")["tilt"].idxmax()
        Timestamp('2025-01-15 19:00:00+0000', tz='UTC')
    """
    options = ReadOptions("streams", timezone, day_first, time_column, time_format, sheet, encoding, rows)
    columns = [columns] if isinstance(columns, str) else columns
    streams, readings = load_streams(path, options, columns)
    for reading in readings:
        log.info("%s", reading)
    return select_columns(streams, columns)


def as_streams(frame: pd.DataFrame, timezone: str | None = None) -> pd.DataFrame:
    """Clean a frame as `read_streams` cleans a file. Its times are its index, or a column."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise UserError(f"The streams must be a DataFrame, not a {type(frame).__name__}; read a file with read_streams")
    earlier, as_read = zone_use(frame), frame.attrs.get("zones", {}).get("span")
    made_by = {key: frame.attrs[key] for key in frame.attrs.keys() & {"recipe"}}
    frame = pd.DataFrame(frame)
    if earlier.assumed and timezone is not None:
        if earlier.own:
            raise UserError(f"Some of the streams' times had no zone and were read as UTC; give timezone={timezone!r}")
        if is_local(given_zone(timezone, "site.streams_timezone")) and not _is_unmoved(frame.index, as_read):
            raise UserError(
                "The streams' times had no zone and were read as UTC. Their index has changed since, so it is unclear "
                f"whether they are still in {timezone}. Read them with timezone={timezone!r}; or, if you have put them "
                "in UTC yourself, say so with `del streams.attrs['zones']`"
            )
        frame, earlier = frame.tz_localize(None), ZoneUse()
    streams, reading = sheet_streams(frame_sheet(frame, "The input table", ReadOptions(timezone=timezone)))
    streams.attrs |= made_by
    if streams.index.dtype == frame.index.dtype and streams.index.equals(frame.index):
        streams.index = frame.index.rename("time")
    return with_zone_use(streams, reading.zones) if earlier == ZoneUse() else with_zone_use(streams, earlier, as_read)


def load_streams(
    path: Paths | Mapping[str, Paths],
    options: ReadOptions,
    columns: Sequence[str] | None = None,
    since: datetime | None = None,
) -> tuple[pd.DataFrame, list[Reading]]:
    """The streams, and how each station's tables were read. With ``since``, earlier rows may be missing."""
    stations = {f"{name}.": paths for name, paths in path.items()} if isinstance(path, Mapping) else {"": path}
    read = [_read_station(paths, options, columns, prefix, since) for prefix, paths in stations.items()]
    if not read:
        raise UserError("site.streams names no table")
    streams = read[0][0] if len(read) == 1 else pd.concat([table for table, _ in read], axis=1, sort=True)
    if streams.size > _LARGE_TABLE:  # Arrow keeps its buffers, which are several times the table
        pa.default_memory_pool().release_unused()
    readings = [reading for _, reading in read]
    return with_zone_use(streams, ZoneUse.of_all([reading.zones for reading in readings])), readings


def select_columns(streams: pd.DataFrame, columns: Sequence[str] | None) -> pd.DataFrame:
    """The named streams, in that order. A name with no station stands for that stream of every station."""
    chosen = []
    for wanted in columns or ():
        found = [wanted] if wanted in streams else [name for name in streams if is_wanted(name, [wanted])]
        if not found:
            raise UserError(f"site.columns names {wanted!r}, but the numeric columns are {', '.join(streams)}")
        chosen += found
    return streams[list(dict.fromkeys(chosen))] if chosen else streams


def zone_use(streams: pd.DataFrame) -> ZoneUse:
    """What the reader found out about the streams' zone, unless the user has given them another since."""
    found = streams.attrs.get("zones", {}) if str(getattr(streams.index, "tz", "")) == "UTC" else {}
    return ZoneUse(**{name: value for name, value in found.items() if name != "span"})


def with_zone_use(streams: pd.DataFrame, zones: ZoneUse, as_read: Sequence[int] | None = None) -> pd.DataFrame:
    """A frame has nowhere else to remember that its UTC is only assumed, so this goes in its ``attrs``.

    So do its first and last times ``as_read``, by default those that it has now.
    """
    streams.attrs.pop("zones", None)
    if zones.zone or zones.local or zones.assumed:
        span = _Span(as_read or nanoseconds(streams.index[:1].append(streams.index[-1:])).tolist())
        streams.attrs["zones"] = asdict(zones) | {"span": span}
    return streams


class _Span(list[int]):
    """Equal to any other, as `pd.concat` drops ``attrs`` that differ, and would forget that UTC was assumed."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list)


def _is_unmoved(index: pd.Index, as_read: Sequence[int] | None) -> bool:
    """Whether these are the times that were read, or the start or the end of them. A shift moves both ends."""
    if not len(index) or not as_read:
        return not len(index)
    times, (first, last) = nanoseconds(index), as_read
    return bool(first <= times.min() and times.max() <= last and (times.min() == first or times.max() == last))


def _read_station(
    paths: Paths, options: ReadOptions, columns: Sequence[str] | None, prefix: str, since: datetime | None
) -> tuple[pd.DataFrame, Reading]:
    files = expand_paths(paths)
    if since is not None:  # A file that was last written before a time has no rows after it.
        oldest = (since - timedelta(days=1)).timestamp()
        files = [file for file in files if not file.exists() or file.stat().st_mtime > oldest] or files
    read = [_read_file(file, options, columns, prefix, since, len(files) > 1) for file in files]
    parts, readings = [part for part, _ in read if len(part)], [reading for part, reading in read if len(part)]
    if not parts:
        raise UserError(f"{files[0]} and the other tables have no rows of data")
    streams, reading = parts[0], Reading.of_all(readings)
    if len(parts) > 1:
        spellings: dict[str, str] = {}
        for part in parts:
            if len({name.casefold() for name in part}) == part.shape[1]:
                part.columns = [spellings.setdefault(name.casefold(), name) for name in part]
        recipes = [part.attrs["recipe"] for part in parts if "recipe" in part.attrs]
        if any(recipe != recipes[0] for recipe in recipes):
            log.warning("%s were not all ingested with the same settings", reading.origin)
        streams = in_order(pd.concat(parts), reading.origin)
        streams.attrs = parts[-1].attrs
    content = f"{counted(len(streams), 'row')} of {counted(streams.shape[1], 'stream')}, {format_span(streams.index)}"
    return streams, replace(reading, content=content)


def _read_file(
    file: Path, options: ReadOptions, columns: Sequence[str] | None, prefix: str, since: datetime | None, several: bool
) -> tuple[pd.DataFrame, Reading]:
    read = partial(sheet_streams, columns=columns, prefix=prefix)
    if since is not None:
        with suppress(UserError):  # The whole file may settle what its ends do not, and gives the true row otherwise.
            for excerpt in excerpts(file):
                streams, reading = parse_file(file, options, read, excerpt)
                if reading.whole_from is not None and reading.whole_from < pd.Timestamp(since).value:
                    return streams.loc[pd.Timestamp(reading.whole_from, tz="UTC") :], reading
    nothing = pd.DataFrame(), Reading(str(file), (), ZoneUse(), "")
    return parse_file(file, options, lambda sheet: nothing if several and sheet.cells.empty else read(sheet))
