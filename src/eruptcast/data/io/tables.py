"""Tables of streams, from files or from memory."""

import glob
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from eruptcast.data.grid import format_time, nanoseconds, time_index
from eruptcast.data.io.columns import header_zone, read_numbers, time_cells, time_columns, without_margins
from eruptcast.data.io.date_formats import read_clock
from eruptcast.data.io.layout import simplify
from eruptcast.data.io.sheets import Sheet, frame_sheet, read_sheet
from eruptcast.data.io.times import DAY, NAT, parse_times, swap_days
from eruptcast.errors import UserError

log = logging.getLogger(__name__)

Paths = str | Path | Sequence[str | Path]
_LARGE_TABLE = 5_000_000
_TABLE_FILE = re.compile(r"[^.~].*\.(csv|tsv|dat|parquet|xlsx)(\.gz)?", re.IGNORECASE)
_NO_STREAM = re.compile(r"time|timestamp|epoch|unixtime|record|(note|comment|remark)s?")
_ROW_NUMBERS = re.compile(r"Unnamed: \d+|index|__index_level_\d+__")


def read_streams(
    path: Paths | Mapping[str, Paths], *, day_first: bool | None = None, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """Read a table, a glob, a list of them, or a mapping from station to tables.

    Returns float columns on a sorted, unique UTC index. Times that carry no zone are UTC. A station's
    streams are named ``STATION.stream``. ``day_first`` is for files whose dates do not settle their order.
    """
    if isinstance(path, Mapping):
        stations = [_read_files(paths, day_first, columns, f"{name}.") for name, paths in path.items()]
        streams = pd.concat(stations, axis=1, sort=True)
    else:
        streams = _read_files(path, day_first, columns, "")
    if streams.size > _LARGE_TABLE:  # Arrow keeps its buffers, which are several times the table
        pa.default_memory_pool().release_unused()
    return select_columns(streams, columns)


def as_streams(frame: pd.DataFrame) -> pd.DataFrame:
    """Clean a frame as `read_streams` cleans a file. Its times are its index, or a column."""
    index = frame.index
    clean = (
        index.dtype == "datetime64[ns, UTC]"
        and all(isinstance(name, str) and name not in ("time", "coverage") for name in frame.columns)
        and all(dtype == np.float64 for dtype in frame.dtypes)
        and frame.size
        and frame.columns.is_unique
        and index.is_monotonic_increasing
        and index.is_unique
    )
    return frame.rename_axis("time") if clean else _streams(frame_sheet(frame, "The input table"), None, None, "")


def select_columns(streams: pd.DataFrame, columns: Sequence[str] | None) -> pd.DataFrame:
    """The named streams, in that order. A name with no station stands for that stream of every station."""
    if not columns:
        return streams
    chosen = []
    for wanted in columns:
        found = [wanted] if wanted in streams else [name for name in streams if _is_wanted(name, [wanted])]
        if not found:
            raise _no_such_stream(wanted, streams.attrs.get("offered", streams.columns))
        chosen += found
    selected = streams[list(dict.fromkeys(chosen))]
    selected.attrs.pop("offered", None)
    return selected


def _no_such_stream(wanted: str, names: Any) -> UserError:
    return UserError(f"site.columns names {wanted!r}, but the numeric columns are {', '.join(map(str, names))}")


def _is_wanted(name: str, columns: Sequence[str] | None) -> bool:
    return not columns or any(f".{name}".casefold().endswith(f".{wanted}".casefold()) for wanted in columns)


def expand_paths(paths: Paths) -> list[Path]:
    files = []
    for given in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(given).expanduser()
        if path.is_dir():
            found = [file for file in path.iterdir() if _TABLE_FILE.fullmatch(file.name)]
        elif not path.exists() and re.search(r"[*?\[]", str(path)):
            found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        else:
            found = [path]
        if not found:
            raise UserError(f"No table is found at {given}; check site.streams")
        files += sorted(found)
    if not files:
        raise UserError("site.streams names no table")
    return list(dict.fromkeys(files))


def _read_files(paths: Paths, day_first: bool | None, columns: Sequence[str] | None, prefix: str) -> pd.DataFrame:
    files = expand_paths(paths)
    if len(files) == 1:
        return _streams(read_sheet(files[0], typed=True), day_first, columns, prefix)
    sheets = (read_sheet(file, typed=True) for file in files)
    parts = [_streams(sheet, day_first, columns, prefix) for sheet in sheets if len(sheet.cells)]
    if not parts:
        raise UserError(f"{files[0]} and the other tables have no rows of data")
    spellings: dict[str, str] = {}
    for part in parts:
        if len({name.casefold() for name in part}) == part.shape[1]:
            part.columns = [spellings.setdefault(name.casefold(), name) for name in part]
    recipes = [part.attrs["recipe"] for part in parts if "recipe" in part.attrs]
    if any(recipe != recipes[0] for recipe in recipes):
        log.warning("%s and the other tables were not all ingested with the same settings", files[0])
    streams = _in_order(pd.concat(parts), f"{files[0]} and the other tables")
    streams.attrs = parts[-1].attrs
    return streams


def _streams(sheet: Sheet, day_first: bool | None, columns: Sequence[str] | None, prefix: str) -> pd.DataFrame:
    if sheet.cells.empty:
        raise UserError(f"{sheet.origin} has no rows of data; it needs a column of times and one of numbers")
    stamps = time_columns(sheet)
    sheet = without_margins(sheet, stamps)
    times = _utc_times(sheet, stamps, day_first)
    station = sheet.find("station", "sta")
    stations = None if station is None or sheet.cells[station].nunique() < 2 else sheet.text(station).to_numpy()
    values, offered = {}, []
    for column in sheet.cells.columns.drop([*stamps, station], errors="ignore"):
        name = prefix + (f"column_{column}" if isinstance(column, int) else column)
        numbering = (column == 1 and stamps[0] != 1) or _ROW_NUMBERS.fullmatch(str(column))
        if numbering or _NO_STREAM.fullmatch(simplify(column)):
            continue
        if column == "coverage" and not (columns and _is_wanted(name, columns)):
            continue  # `ingest` writes it about the streams. A model must not learn from outages.
        offered.append(name)
        if stations is None and not _is_wanted(name, columns):
            continue
        if (numbers := read_numbers(sheet, column)) is not None:
            values[name] = numbers
        else:
            log.info("%s: column %r is not numeric, so it is no stream", sheet.origin, offered.pop())
    if not offered:
        raise UserError(f"{sheet.origin} has times but no column of numbers; a catalogue goes in site.eruptions")
    streams = pd.DataFrame(values, time_index(times))
    if (undated := times == NAT).any():
        if undated.mean() > 0.5:
            raise sheet.error(undated.argmax(), f"column {stamps[0]!r} has no time, here and in most rows")
        first = sheet.cells.index[undated.argmax()]
        log.warning("%s: left out %d rows with no time, from row %d", sheet.origin, undated.sum(), first)
    if stations is None:
        _refuse_swapped_dates(sheet.keep(~undated), times[~undated])
        streams = _in_order(streams[~undated] if undated.any() else streams, sheet.origin)
    else:
        groups = streams[~undated].groupby(stations[~undated])
        parts = [_in_order(rows, sheet.origin).add_prefix(f"{name}.") for name, rows in groups]
        streams = pd.concat(parts, axis=1, sort=True)
    streams.attrs = {**sheet.cells.attrs, **({"offered": offered} if columns else {})}
    return streams


def _utc_times(sheet: Sheet, stamps: list[Any], day_first: bool | None) -> np.ndarray:
    times = parse_times(time_cells(sheet, stamps), sheet.error, day_first)
    zone = header_zone(stamps)
    naive = ~times.zoned & (times.values != NAT)
    if zone is None or not naive.any():
        return times.values
    if (clock := read_clock(zone)) is None:
        raise UserError(
            f"{sheet.origin}: column {stamps[-1]!r} is in local time, and streams need UTC or an offset, "
            "as in 2018-03-15T05:37-06:00"
        )
    return times.values + naive * clock.nanoseconds


def _refuse_swapped_dates(sheet: Sheet, times: np.ndarray) -> None:
    """Sorting would hide that an earlier tool misread the dates whose day is 12 or less."""
    if (times[1:] >= times[:-1]).all():
        return
    steps = np.diff(times // DAY)
    firsts = np.flatnonzero(np.r_[True, steps != 0])
    days = time_index(times[firsts] // DAY * DAY)
    before, after = (np.diff(nanoseconds(dates) // DAY) for dates in (days, swap_days(days)))
    turns = [min((moves < 0).sum(), (moves > 0).sum()) for moves in (before, after)]
    if 2 * turns[1] < turns[0] and (np.abs(after) > 20).sum() < (np.abs(before) > 20).sum():
        row = firsts[(before < 0).argmax() + 1]
        raise sheet.error(
            row,
            f"time runs backwards from {format_time(times[row - 1])} to {format_time(times[row])}, and "
            f"{(before < 0).sum()} times in all. Day and month look swapped wherever the day is 12 or less, "
            "so sorting would scramble the record. Export it again with the dates corrected",
        )


def _in_order(streams: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Sort the rows and merge repeats. Where repeats differ the later one wins, as a correction does."""
    if (np.diff(nanoseconds(streams.index)) > 0).all():
        return streams
    streams = streams.sort_index(kind="stable")
    if streams.index.is_unique:
        return streams
    groups = streams.groupby(level=0, sort=False)
    merged = groups.last()
    differing = merged.index[~np.isclose(groups.first(), merged, 1e-6, 0, equal_nan=True).all(axis=1)]
    if len(differing):
        problem = f"{origin}: {len(differing)} times have rows that differ, from {format_time(differing[0])}"
        if len(differing) > max(2, 0.6 * len(merged)):
            raise UserError(
                f"{problem}. If these are several stations, add a `station` column or give "
                "site.streams={A:a.csv,B:b.csv}; if the times have lost their hours, export them again"
            )
        log.warning("%s; the later row is kept", problem)
    return merged
