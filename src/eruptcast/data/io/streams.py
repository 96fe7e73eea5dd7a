"""Turn a sheet into streams: columns of floats on a sorted, unique UTC index."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.grid import format_time, nanoseconds, stray_times, time_index
from eruptcast.data.io.layout import simplify
from eruptcast.data.io.numbers import read_numbers
from eruptcast.data.io.options import Reading
from eruptcast.data.io.sheets import Sheet
from eruptcast.data.io.time_columns import find_times, time_cells
from eruptcast.data.io.times import DAY, NAT, parse_times, swap_days
from eruptcast.data.io.zones import to_utc, zone_column
from eruptcast.errors import UserError

log = logging.getLogger(__name__)

MAGNITUDE_NAMES = ("mag", "magnitude", "prefmag", "mw", "ml", "md", "mb")
_NO_STREAM = re.compile(r"time|timestamp|epoch|unixtime|mjd|yyyyyyyy|record|siteno|(note|comment|remark)s?")
_ROW_NUMBERS = re.compile(r"Unnamed: \d+|index|__index_level_\d+__")
_QUANTITY_NAMES = ("aspect", "component", "variable", "parameter", "channel")


def sheet_streams(sheet: Sheet, columns: Sequence[str] | None = None, prefix: str = "") -> tuple[pd.DataFrame, Reading]:
    """The sheet's streams, or those of them that ``columns`` may name."""
    if sheet.cells.empty:
        raise UserError(f"{sheet.origin} has no rows of data; it needs a column of times and one of numbers")
    sheet, stamps = find_times(sheet)
    written = parse_times(time_cells(sheet, stamps), sheet.refuse, sheet.options)
    undated = written.values == NAT
    if undated.any():
        if undated.mean() > 0.5 or sheet.options.lenient:
            sheet.refuse(undated, f"column {stamps[0]!r} has no time")
        sheet.warn(f"left out {undated.sum()} rows with no time, from row {sheet.cells.index[undated.argmax()]}")
        sheet, written = sheet.keep(~undated, "with no time"), written.take(~undated)
    keys = _label_columns(sheet, written.values)
    labels = sheet.text(keys[0]).str.cat([sheet.text(key) for key in keys[1:]], ".").to_numpy() if keys else None
    times, zones = to_utc(sheet, written, stamps, series=0 if labels is None else labels)
    _refuse_events(sheet, times)
    if sheet.options.lenient:
        split = sheet.cells.index.searchsorted(sheet.resumes_at or 0)  # An excerpt's start is far from its end.
        stray = np.r_[np.zeros(split, bool), stray_times(times[split:])]
        sheet.refuse(stray, lambda row: f"{format_time(times[row])} is years from the other rows")
    values = _values(sheet, [*stamps, *keys, zone_column(sheet)], None if keys else columns, prefix)
    streams = pd.DataFrame(values, time_index(times))
    if labels is None:
        _refuse_swapped_dates(sheet, times)
        streams = in_order(streams, sheet.origin, sheet)
    else:
        value = [name for name in streams if simplify(name.removeprefix(prefix)) == "value"]
        named_by_label = value and simplify(keys[-1]) in _QUANTITY_NAMES
        parts = [
            in_order(rows[value[:1]].set_axis([prefix + str(label)], axis=1), sheet.origin, sheet)
            if named_by_label
            else in_order(rows, sheet.origin, sheet).add_prefix(f"{label}.")
            for label, rows in streams.groupby(labels)
        ]
        streams = pd.concat(parts, axis=1, sort=True)
        sheet.left_out.extend(repr(name) for name in values if named_by_label and name != value[0])
    streams.attrs = dict(sheet.cells.attrs)
    return streams, Reading(sheet.origin, stamps, zones, "", sheet.left_out, (), _whole_from(sheet, times, labels))


def is_wanted(name: str, columns: Sequence[str] | None) -> bool:
    """Whether a stream is among those named. A name with no station stands for that stream of every station."""
    return not columns or any(f".{name}".casefold().endswith(f".{wanted}".casefold()) for wanted in columns)


def in_order(streams: pd.DataFrame, origin: str, sheet: Sheet | None = None) -> pd.DataFrame:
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
            few = len(streams) / len(merged) + 1
            labels = [name for name in sheet.cells if 1 < sheet.cells[name].nunique() <= few] if sheet else []
            choice = f". They differ in {labels[0]!r}: keep one kind with site.streams_rows" if labels else ""
            raise UserError(
                f"{problem}{choice}. If these are several stations, name their column `station` or give "
                "site.streams={A:a.csv,B:b.csv}; if the times have lost their hours, export them again"
            )
        log.warning("%s; the later row is kept", problem)
    return merged


def _label_columns(sheet: Sheet, times: np.ndarray) -> list[Any]:
    """In a long table, the columns that say which station or quantity a row is of."""
    station = sheet.find("station", "stationid", "siteno")
    if station is None and (station := sheet.find("sta", "site")) is not None:
        station = station if sheet.text(station).str.match(r"[A-Za-z](?!a[Nn]$)").mean() > 0.5 else None  # not STA/LTA
    quantity = sheet.find(*_QUANTITY_NAMES)
    if quantity is not None and len(np.unique(times)) > 0.75 * len(times):
        quantity = None
    return [column for column in (station, quantity) if column is not None and sheet.text(column).nunique() > 1]


def _values(sheet: Sheet, used: list[Any], columns: Sequence[str] | None, prefix: str) -> dict[str, np.ndarray]:
    """The numeric columns. If one that ``columns`` names is missing, all of them, for the message that lists them."""
    # A GPS series gives each day in five ways.
    calendar = ("week", "d") if simplify(used[0]) in ("yymmmdd", "mjd") else ()
    names = {}
    for column in sheet.cells.columns.drop(used, errors="ignore"):
        name = prefix + (f"column_{column}" if isinstance(column, int) else column)
        numbering = column == 1 or _ROW_NUMBERS.fullmatch(str(column))
        about_rows = numbering or _NO_STREAM.fullmatch(simplify(column)) or simplify(column) in ("station", *calendar)
        # `ingest` writes `coverage` about the streams. A model must not learn from outages.
        if about_rows or (column == "coverage" and not (columns and is_wanted(name, columns))):
            sheet.left_out.append(repr(name))
        else:
            names[name] = column
    if all(any(is_wanted(name, [wanted]) for name in names) for wanted in columns or ()):
        sheet.left_out.extend(repr(name) for name in names if not is_wanted(name, columns))
        names = {name: column for name, column in names.items() if is_wanted(name, columns)}
    values = {name: numbers for name, column in names.items() if (numbers := read_numbers(sheet, column)) is not None}
    sheet.left_out.extend(f"{name!r} (no numbers)" for name in names if name not in values)
    # Times alone in memory give the span of a forecast that is made from a catalogue.
    if not values and not columns and (sheet.separator or len(sheet.cells.columns) > 1):
        raise UserError(
            f"{sheet.origin} has times but no column of numbers; eruptions go in site.eruptions, and earthquakes "
            "in site.events"
        )
    return values


def _refuse_events(sheet: Sheet, times: np.ndarray) -> None:
    """Magnitudes at irregular times are earthquakes. As samples, they would lose how many there were."""
    column = sheet.find(*MAGNITUDE_NAMES) or (sheet.find("latitude", "lat") and sheet.find("depth"))
    steps = np.diff(np.unique(times)).astype(float) if column else np.empty(0)
    if len(steps) > 2 and np.isclose(steps, np.quantile(steps, 0.5, method="lower"), 0.1).mean() < 0.5:
        raise UserError(
            f"{sheet.origin} has {column!r} at irregular times, so it is a catalogue of earthquakes and not a table "
            "of streams. Give it as site.events, which counts them"
        )


def _whole_from(sheet: Sheet, times: np.ndarray, labels: np.ndarray | None) -> int | None:
    """For the excerpt of a file that is in order of time, the time from which it has all of the file's rows."""
    if sheet.resumes_at is None:
        return None
    split = int(sheet.cells.index.searchsorted(sheet.resumes_at))
    if not 0 < split < len(times) or (labels is not None and set(labels) != set(labels[split:])):
        return None
    start = int(times[split : split + 20].max())
    return start if np.median(times[:split]) < start else None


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
