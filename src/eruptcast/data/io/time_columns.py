"""Find the columns of a sheet that hold its times, and the rows that hold its data."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.io.date_formats import is_clock, is_time, read_clock
from eruptcast.data.io.layout import TIME_NAMES, YEAR_NAMES, simplify
from eruptcast.data.io.numbers import NUMBER
from eruptcast.data.io.sheets import Sheet, shown
from eruptcast.data.io.times import MISSING
from eruptcast.errors import UserError

ENDING = re.compile(
    r"^(eruption|event|episode|date|time)*(end|stop|finish|pause|until|to$)|(?<!leg)(?<!tr)(?<!week)end(ed)?$"
)
"""Finds the names of an eruption's end, as `simplify` leaves them."""
_PARTS = (YEAR_NAMES, ("month", "mo", "mon", "mm"), ("day", "dd", "dy"), ("hour", "hh", "hr"),
          ("minute", "min", "mn", "mi", "mm"), ("second", "sec", "ss", "sc"))  # fmt: skip
_FORMAT_BY_NAME = {"yymmmdd": "%y%b%d", "mjd": "mjd"}
_DATE_NAMES = ("date", "day")
_DATED = r"(?!\d+[sdn]$)\W?(\d|[A-Za-z]{3,9}[.,]?[ -](\d|[A-Za-z]{3,9}[ .]+\d))"  # USGS gives formats as `20d`.


def find_times(sheet: Sheet) -> tuple[Sheet, list[Any]]:
    """The sheet's chosen rows of data, and the columns that together give each its time."""
    given = sheet.options.time_column
    columns = [sheet.named(name, "time_column") for name in np.atleast_1d(given)] if given else _time_columns(sheet)
    if not sheet.options.time_format and (form := _FORMAT_BY_NAME.get(simplify(columns[0]))):
        sheet = replace(sheet, options=replace(sheet.options, time_format=form))
    if len(columns) == 2:
        sheet = _with_dates_carried(sheet, *columns)
    return _without_margins(sheet, columns[0]).chosen_rows(), columns


def with_clock(sheet: Sheet, candidates: list[Any], columns: list[Any]) -> list[Any]:
    """The first candidate that holds dates, with the nearest column of times of day if it has none itself."""
    for column in candidates:
        if _mostly(sheet, column, is_time):
            if _mostly(sheet, column, lambda cell: bool(re.search(r":|\dT\d", cell)) and "00:00:00" not in cell):
                return [column]
            place = columns.index(column)
            clocks = [
                other
                for other in columns[place + 1 :] + columns[:place]
                if _is_time_of_day(sheet, other, other in columns[place + 1 : place + 2])
                and (_is_ending(other) == _is_ending(column))
            ]
            return [column, *clocks[:1]]
    return []


def time_cells(sheet: Sheet, columns: list[Any]) -> pd.Series:
    """The cells of the time columns, joined into one."""
    if len(columns) == 1:
        return sheet.cells[columns[0]]
    parts = [sheet.text(column).str.removesuffix(".0") for column in columns]
    if sheet.options.time_format:
        return parts[0].str.cat(parts[1:], " ").str.strip()
    if len(columns) > 2:
        day, parts = parts[0] + "-" + parts[1] + "-" + parts[2], parts[3:]
    else:
        day, parts = parts[0].str.replace(r"[ T]00:00:00$", "", regex=True), parts[1:]
    if not parts:
        return day.mask(day == "--", "")
    clock = parts[0].mask(parts[0].str.lower().isin(MISSING), "")
    clock = clock.mask(clock.str.fullmatch(r"\d{3}"), "0" + clock)  # 0537, as a spreadsheet leaves it
    for part in parts[1:]:
        clock = clock + (":" + part).where(part != "", "")
    return (day + " " + clock).str.strip()


def _time_columns(sheet: Sheet) -> list[Any]:
    """The one column of times, or a date and a time of day, or a year, month and day and so on."""
    columns = list(sheet.cells.columns)
    if "time" in columns and sheet.cells["time"].dtype.kind == "M" and not sheet.find("onset", "start"):
        return ["time"]
    named = sorted((column for column in columns if TIME_NAMES.fullmatch(simplify(column))), key=_rank)
    if len(parts := _parts(sheet)) >= 3:
        whole = with_clock(sheet, [column for column in named if column not in parts], columns)
        clocks = [column for column in named if _mostly(sheet, column, is_clock)][:1]
        return whole or parts[: 3 if clocks else 6] + clocks
    numeric = [column for column in named if _mostly(sheet, column, _is_large_number)]
    found = with_clock(sheet, named, columns)
    if found and not (numeric and len(found) == 1 and simplify(found[0]) in _DATE_NAMES):
        return found
    if numeric:
        return numeric[:1]
    dated = [column for column in columns if not _is_ending(column) and _mostly(sheet, column, is_time)]
    if len(dated) == 1 or (dated and isinstance(dated[0], int)):
        return with_clock(sheet, dated, columns)
    if len(columns) >= 3 and columns[0] == 1 and _mostly(sheet, 1, re.compile(r"(19|20)\d\d").fullmatch):
        small = [_mostly(sheet, column, re.compile(r"\d\d?(\.0+)?").fullmatch) for column in columns[1:6]]
        if all(small[:2]):
            return columns[: 1 + [*small, False].index(False)]
    if named or columns == [1] or (columns and _mostly(sheet, columns[0], lambda cell: _is_large_number(cell, 1e8))):
        return (named or columns)[:1]
    state = "has several columns of times" if dated else "has no column of times"
    raise UserError(
        f"{sheet.origin} {state} (it has {', '.join(map(shown, (dated or columns)[:8]))}); name one `time`, with "
        f"cells such as 2018-03-15T05:37:00Z, or set {sheet.options.key('time_column')}"
    )


def _parts(sheet: Sheet) -> list[Any]:
    """The year, month, day, hour, minute and second, as far as they go without a break."""
    parts: list[Any] = []
    columns = list(sheet.cells.columns)
    for names in _PARTS:
        found = [column for name in names for column in columns if simplify(column) == name and column not in parts]
        if len(parts) == 4 and not sheet.find(*_PARTS[5]):  # `min` can be a minimum, and `mm` the rain.
            found = [column for column in found if _is_minute(sheet, column, parts[3])]
        if not found:
            break
        parts.append(found[0])
    later = sheet.find("minute", *_PARTS[5]) if len(parts) in (3, 4) else None
    if later is not None and not any(_mostly(sheet, column, is_clock) for column in columns):
        raise UserError(
            f"{sheet.origin} has the column {later!r}, but none that is known as the {_PARTS[len(parts)][0]}; list "
            f"the columns from the year on in {sheet.options.key('time_column')}"
        )
    return parts


def _is_minute(sheet: Sheet, column: Any, hour: Any) -> bool:
    name = simplify(column)
    other_meaning = (name == "min" and sheet.find("max")) or (name == "mm" and simplify(hour) != "hh")
    return not other_meaning and _mostly(sheet, column, re.compile(r"[0-5]?\d(\.0+)?").fullmatch)


def _with_dates_carried(sheet: Sheet, date: Any, clock: Any) -> Sheet:
    """A logbook gives a date once, for all the rows of that day."""
    carried = sheet.blank(date)
    if not carried.any():
        return sheet
    clocks = pd.Series([time.nanoseconds if (time := read_clock(cell)) else np.nan for cell in sheet.text(clock)])
    carried = carried & clocks.notna().to_numpy() & ~sheet.blank(clock)
    problem = f"the cell in {date!r} is empty, and the time of day is earlier than in the row above; fill it in"
    sheet.refuse(carried & (clocks.diff() < 0).to_numpy(), problem)
    cells = sheet.cells.copy()
    cells[date] = cells[date].mask(carried, cells[date].mask(sheet.blank(date)).ffill())
    return replace(sheet, cells=cells)


def _without_margins(sheet: Sheet, column: Any) -> Sheet:
    """Drop the few rows at either end that have words for a time: units above the data, totals below it."""
    cells, labels = sheet.cells[column], sheet.cells.iloc[:, 0]
    if cells.dtype.kind in "iufM" or sheet.separator is None:
        return sheet

    def wordy(row: int) -> bool:
        cell = str(cells.iloc[row]).strip()
        damaged_time = re.search(r"^\S{0,2}\d[-\d/.: ]{5}", cell)
        return not (str(labels.iloc[row]).strip().isdigit() or re.match(_DATED, cell) or damaged_time)

    top = [wordy(row) for row in range(min(4, len(cells)))]
    bottom = [wordy(-1 - row) for row in range(min(10, len(cells)))]
    if all(top) or all(bottom):
        return sheet
    first, stop = top.index(False), len(cells) - bottom.index(False)
    kept = np.zeros(len(cells), bool)
    kept[first:stop] = True
    if stop < len(cells):
        sheet.warn(f"left out row {', '.join(map(str, cells.index[stop:]))}, below the table and with no time")
    above, below = (rows.astype("str").fillna("") for rows in (sheet.cells[:first], sheet.cells[stop:]))
    units = {name: " ".join(above[name]) for name in above}
    comments = (*sheet.comments, *map(" ".join, below.to_numpy()))
    return replace(sheet.keep(kept, "with no time at the edge of the table"), units=units, comments=comments)


def _rank(column: Any) -> tuple[bool, bool, bool]:
    """An onset before any other time, a time before its bare date, and UTC before its local copy."""
    name = simplify(column)
    is_onset = re.search("onset|start|begin", name)
    return not is_onset, name.endswith(_DATE_NAMES), not re.search(r"(?i)(utc?|gmt)(?![-+a-z])", str(column))


def _is_ending(column: Any) -> bool:
    return bool(ENDING.search(simplify(column)))


def _is_time_of_day(sheet: Sheet, column: Any, adjacent: bool) -> bool:
    name = simplify(column)
    named = name in ("hour", "hhmm", "clock", "timeofday") or (TIME_NAMES.fullmatch(name) and name != "t")
    if named and _mostly(sheet, column, re.compile(r"\d{1,4}(\.0)?").fullmatch):
        return bool(re.search("time|hour|hhmm|clock", name))
    foreign = adjacent and not re.search("dur|length|interval|repose", name)
    return bool(named or foreign) and _mostly(sheet, column, is_clock)


def _is_large_number(cell: str, least: float = 1e4) -> bool:
    return bool(re.match(NUMBER, cell)) and abs(float(cell)) >= least


def _mostly(sheet: Sheet, column: Any, test: Callable[[str], object]) -> bool:
    """Whether at least half of a sample of the column's cells pass the test."""
    cells = sheet.cells[column].array
    sample = [str(cell).strip() for cell in cells[:: max(1, len(cells) // 12) | 1]]
    if all(cell.lower() in MISSING for cell in sample):
        sample = list(sheet.text(column)[~sheet.blank(column)][:12])
    passed = [bool(test(cell)) for cell in sample if cell.lower() not in MISSING]
    return bool(passed) and 2 * sum(passed) >= len(passed)
