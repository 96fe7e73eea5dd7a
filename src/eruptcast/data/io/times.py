"""Read a column of times. Whatever could be read two ways is decided for the whole column, or refused."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eruptcast.data.io.date_formats import Clock, Day, read_clock, read_day
from eruptcast.errors import UserError

MISSING = ("", "nan", "nat", "na", "n/a", "#n/a", "null", "none", "-", "--", "?", "\\n")
"""Cells that say nothing, in lower case."""
NAT = pd.NaT.value
DAY = 86_400 * 10**9
FIRST_YEAR, LAST_YEAR = 1700, 2250

Blame = Callable[[int, str], UserError]
"""Makes the error for the cell at a position."""


class Times(NamedTuple):
    values: np.ndarray
    """Nanoseconds since 1970: UTC where ``zoned``, and the wall clock elsewhere. NAT for an empty cell."""
    zoned: np.ndarray
    timed: np.ndarray
    """False where a cell gives only the day."""


def parse_times(cells: pd.Series, blame: Blame, day_first: bool | None = None) -> Times:
    """Read datetimes, text in any common spelling, or Unix, Excel and YYYYMMDDhhmm numbers."""
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        moments = cells.to_numpy(f"datetime64[{cells.dt.unit}]")
        days = moments.astype("datetime64[D]")
        for row in np.flatnonzero((days < np.datetime64(f"{FIRST_YEAR}")) | (days > np.datetime64(f"{LAST_YEAR}")))[:1]:
            raise blame(row, f"{days[row]} is out of range; correct the row")
        return _uniform(moments.astype("datetime64[ns]"), cells.dt.tz is not None)
    if cells.dtype.kind in "iuf":
        return _from_numbers(cells.to_numpy(None if cells.dtype == np.int64 else float, na_value=np.nan), blame)
    text = pa.array(cells.astype("str").fillna(""), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    for zone in ("UTC", None):
        if (iso := cast_all(text, pa.timestamp("ns", zone))) is not None:
            timed = pc.binary_length(text).to_numpy() > len("2018-03-15")
            return _uniform(iso, zone is not None)._replace(timed=timed)
    for kind in (pa.int64(), pa.float64()):
        if (numbers := cast_all(text, kind)) is not None:
            return _from_numbers(numbers, blame)
    text = pc.utf8_trim_whitespace(text)
    missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING, text.type))
    numeric = pc.or_(missing, pc.utf8_is_digit(pc.replace_substring(text, ".", "", max_replacements=1)))
    if numeric.true_count - missing.true_count > (len(text) - missing.true_count) / 2:
        numbers = pd.to_numeric(text.to_pandas(), errors="coerce").to_numpy(float)
        for row in np.flatnonzero(np.isnan(numbers) & ~np.asarray(missing))[:1]:
            raise blame(row, f"{shown(text[row].as_py())} is not a number, as the other times are")
        return _from_numbers(numbers, blame)
    return _from_text(pc.if_else(missing, "", text), blame, day_first)


def cast_all(text: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> np.ndarray | None:
    """The cells as ``kind``, if Arrow reads every one of them."""
    try:
        text[:16].cast(kind)  # Failing costs more than succeeding, so fail on a few.
        return np.asarray(text.cast(kind).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def swap_days(days: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Dates with day and month exchanged, wherever that gives a date."""
    day, month = days.day.to_numpy() - 1, days.month.to_numpy() - 1
    dates = days.to_numpy("datetime64[ns]")
    months = dates.astype("datetime64[Y]").astype("datetime64[M]") + day
    return pd.DatetimeIndex(np.where(day < 12, months.astype("datetime64[D]") + month, dates), tz=days.tz)


def shown(cell: object) -> str:
    """A cell, short enough for a message."""
    return repr(str(cell)[:60])


def _uniform(values: np.ndarray, zoned: bool) -> Times:
    return Times(values.view(np.int64), np.full(len(values), zoned), np.ones(len(values), bool))


def _from_numbers(numbers: np.ndarray, blame: Blame) -> Times:
    present = ~np.isnan(numbers)
    if not present.any():
        return _uniform(np.full(len(numbers), NAT), True)
    known = numbers[present]
    middle = np.partition(known, len(known) // 2)[len(known) // 2]
    if (
        float(middle).is_integer()
        and len(digits := f"{middle:.0f}") in (8, 10, 12, 14)
        and 1900 <= int(digits[:4]) < 2100
    ):
        text = pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.large_string())
        try:
            return _from_text(pc.binary_replace_slice(text, 8, 8, " ").fill_null(""), blame, None)
        except UserError:
            if len(digits) == 8:  # The longer ones can be Unix times too.
                raise
    spreadsheet = known.min() >= 10_000 and known.max() < 80_000
    if spreadsheet:  # Days since 1899-12-30
        seconds, unit = ((numbers - 25_569) * 86_400).round(), 10**9
    elif abs(middle) < 1e8:
        raise blame(
            int(np.flatnonzero(numbers == middle)[0]),
            f"{middle:g} is too small for a Unix time; write times as 2018-03-15T05:37:00Z",
        )
    else:
        seconds, unit = numbers, next((10**p for p in (9, 6, 3) if abs(middle) * 10.0**p < 9e18), 1)
    for row in np.flatnonzero(np.abs(seconds.astype(float)) > 8.5e18 / unit)[:1]:
        raise blame(row, f"{numbers[row]:g} is out of range for a Unix time; correct the row")
    if seconds.dtype == np.int64:
        return _uniform(seconds * unit, True)
    seconds = np.where(present, seconds, 0)
    whole = seconds.astype(np.int64)
    fraction = ((seconds - whole) * unit).round(-3).astype(np.int64)
    times = _uniform(np.where(present, whole * unit + fraction, NAT), not spreadsheet)
    return times._replace(timed=numbers % 1 != 0) if spreadsheet else times


def _from_text(text: pa.Array, blame: Blame, day_first: bool | None) -> Times:
    """Each distinct date and time of day is read once, which is a few thousand for a million rows."""
    dates, clocks = _split_at_clock(text)
    date_of, clock_of = dates.indices.to_numpy(), clocks.indices.to_numpy()
    written = dates.dictionary.to_pylist()
    days = [read_day(cell) for cell in written]

    def refuse(bad: np.ndarray, problem: str) -> None:
        for row in np.flatnonzero(bad)[:1]:
            raise blame(row, f"{shown(text[row].as_py())} {problem}")

    day_first = _settle_order(days, written, day_first, lambda n, why: refuse(date_of == n, why))
    midnights = np.array([_midnight(day, day_first) for day in days], np.int64)[date_of]
    inner = _clock_table([read_clock(day.rest) if day else None for day in days])[date_of]
    outer = _clock_table([read_clock(cell) for cell in clocks.dictionary.to_pylist()])[clock_of]
    present = pc.binary_length(text).to_numpy() > 0
    refuse(
        present & ((midnights == NAT) | (inner[:, 1] + outer[:, 1] > 1)),
        "is not a valid time; write it as 2018-03-15T05:37:00Z, with a four-digit year",
    )
    clock = inner + outer
    return Times(np.where(present, midnights + clock[:, 0], NAT), clock[:, 2] > 0, clock[:, 1] > 0)


def _clock_table(clocks: list[Clock | None]) -> np.ndarray:
    """An unreadable clock counts as two, as does a cell that has one on each side of the split."""
    return np.array([clock or (0, 2, 0) for clock in clocks], np.int64).reshape(-1, 3)


def _split_at_clock(text: pa.Array) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
    """Cut each cell before the hour of its first ``hh:mm``, by giving the same bytes more offsets."""
    _, offsets, data = text.buffers()
    edges = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    colon = pc.find_substring(text, ":").to_numpy()
    cuts = edges[1:].copy()
    timed = colon >= 2
    at = edges[:-1][timed] + colon[timed]
    letters = np.frombuffer(data, np.uint8)
    units, tens = ((letters[at - back] >= ord("0")) & (letters[at - back] <= ord("9")) for back in (1, 2))
    cuts[timed] = at - units - (units & tens)
    both = np.r_[np.column_stack([edges[:-1], cuts]).ravel(), edges[-1]]
    halves = pa.LargeStringArray.from_buffers(2 * len(text), pa.py_buffer(both), data)
    first, second = (halves.take(np.arange(side, len(halves), 2)).dictionary_encode() for side in (0, 1))
    return first, second


def _settle_order(
    days: list[Day | None], written: list[str], day_first: bool | None, refuse: Callable[[int, str], None]
) -> bool:
    """Whether the day comes first. The cells decide if they can, and otherwise the setting."""
    open_days = [(n, day) for n, day in enumerate(days) if day and not day.settled and day.first != day.second]
    leading = [n for n, day in open_days if day.second <= 12 < day.first <= 31]
    trailing = [n for n, day in open_days if day.first <= 12 < day.second <= 31]
    if leading and trailing:
        odd, usual = sorted((leading, trailing), key=len)
        other = shown(written[usual[0]].strip())
        refuse(odd[0], f"has day and month in the other order from {other}; write every date as 2018-03-15")
    unclear = [n for n, day in open_days if max(day.first, day.second) <= 12]
    if unclear and not leading and not trailing and day_first is None:
        refuse(
            unclear[0],
            "could have the day or the month first, and no other date settles it; "
            "set site.day_first=true or site.day_first=false",
        )
    return bool(leading or (day_first and not trailing))


def _midnight(day: Day | None, day_first: bool) -> int:
    if day is None or not FIRST_YEAR <= day.year <= LAST_YEAR:
        return NAT
    order = (day.second, day.first) if day_first and not day.settled else (day.first, day.second)
    try:
        return (date(day.year, *order) - date(1970, 1, 1)).days * DAY
    except ValueError:
        return NAT
