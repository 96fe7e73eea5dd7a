"""Read a column of times. Whatever could be read two ways is decided for the whole column, or refused."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eruptcast.data.io.date_formats import Clock, Day, read_clock, read_day
from eruptcast.data.io.options import ReadOptions
from eruptcast.data.io.sheets import shown
from eruptcast.data.io.zone_names import is_local
from eruptcast.errors import UserError

MISSING = ("", "nan", "nat", "na", "n/a", "#n/a", "null", "none", "-", "--", "?", "\\n")
"""Cells that say nothing, in lower case."""
NAT = pd.NaT.value
DAY = 86_400 * 10**9
FIRST_YEAR, LAST_YEAR = 1700, 2250

_UNIX_UNITS = {"unix": 10**9, "unix_ms": 10**6, "unix_us": 10**3, "unix_ns": 1}
_DAYS_AT_1970 = {"excel": 25_569, "mjd": 40_587}

Refuse = Callable[[np.ndarray, Callable[[int], str]], None]
"""Raises the error for the cells that a mask marks, if there are any."""


class Times(NamedTuple):
    """A column of times as they are written, before any zone is applied to those that carry none."""

    values: np.ndarray
    """Nanoseconds since 1970: UTC where ``zoned``, and the wall clock elsewhere. NAT for an empty cell."""
    zoned: np.ndarray
    timed: np.ndarray
    """False where a cell gives only the day."""
    local: bool = False
    """Whether any cell carries a zone other than UTC."""

    def take(self, rows: slice | np.ndarray) -> "Times":
        return Times(self.values[rows], self.zoned[rows], self.timed[rows], self.local)


def parse_times(cells: pd.Series, refuse: Refuse, options: ReadOptions) -> Times:
    """Read datetimes, text in the given format or any common one, or Unix, Excel and YYYYMMDDhhmm numbers."""
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        moments = cells.to_numpy(f"datetime64[{cells.dt.unit}]")
        first, last = (np.datetime64(f"{year}").astype(moments.dtype) for year in (FIRST_YEAR, LAST_YEAR))
        refuse((moments < first) | (moments > last), lambda row: f"{moments[row]} is out of range; correct the row")
        return _uniform(moments.astype("datetime64[ns]"), cells.dt.tz is not None, is_local(cells.dt.tz))
    if options.time_format:
        return _from_format(cells.astype("str").fillna("").str.strip(), refuse, options)
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(None if cells.dtype == np.int64 else float, na_value=np.nan)
        return _from_numbers(numbers, refuse, options)
    text = pa.array(cells.astype("str").fillna(""), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    for zone in ("UTC", None):
        if (iso := cast_all(text, pa.timestamp("ns", zone))) is not None:
            timed = pc.binary_length(text).to_numpy() > len("2018-03-15")
            all_utc = not zone or pc.all(pc.or_(pc.ends_with(text, "Z"), pc.ends_with(text, "+00:00"))).as_py()
            return _uniform(iso, zone is not None, all_utc is False)._replace(timed=timed)
    for kind in (pa.int64(), pa.float64()):
        if (plain := cast_all(text, kind)) is not None:
            return _from_numbers(plain, refuse, options)
    text = pc.utf8_trim_whitespace(text)
    missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING, text.type))
    numeric = pc.or_(missing, pc.utf8_is_digit(pc.replace_substring(text, ".", "", max_replacements=1)))
    if numeric.true_count - missing.true_count > (len(text) - missing.true_count) / 2:
        numbers = pd.to_numeric(text.to_pandas(), errors="coerce").to_numpy(float)
        unread = np.isnan(numbers) & ~np.asarray(missing)
        refuse(unread, lambda row: f"{shown(text[row].as_py())} is not a number, as the other times are")
        return _from_numbers(numbers, refuse, options)
    return _from_text(pc.if_else(missing, "", text), refuse, options)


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


def _uniform(values: np.ndarray, zoned: bool, local: bool = False) -> Times:
    return Times(values.view(np.int64), np.full(len(values), zoned), np.ones(len(values), bool), local)


def _from_format(text: pd.Series, refuse: Refuse, options: ReadOptions) -> Times:
    form, key = str(options.time_format), options.key("time_format")
    present = ~text.str.lower().isin(MISSING).to_numpy()
    if form in _UNIX_UNITS or form in _DAYS_AT_1970:
        times = _from_count(pd.to_numeric(text, errors="coerce").to_numpy(), form, refuse)
    else:
        zoned = "%z" in form.lower()
        try:
            moments = pd.to_datetime(text, format=form if "%" in form else "%", errors="coerce", utc=zoned)
        except ValueError:
            names = ", ".join([*_UNIX_UNITS, *_DAYS_AT_1970])
            raise UserError(f"{key}={form} is not a format; give one such as %d.%m.%Y %H:%M, or {names}") from None
        local = zoned and not text[present].str.contains(r"(?:Z|UTC|GMT|\+00:?00)$").all()
        timed = np.full(len(text), any(code in form for code in ("%H", "%I", "%X", "%c")))
        times = parse_times(moments, refuse, options)._replace(timed=timed, local=bool(local))
    refuse(present & (times.values == NAT), lambda row: f"{shown(text.iloc[row])} does not fit {key}={form}")
    return times


def _from_numbers(numbers: np.ndarray, refuse: Refuse, options: ReadOptions) -> Times:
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
            return _from_text(pc.binary_replace_slice(text, 8, 8, " ").fill_null(""), refuse, options)
        except UserError:
            if len(digits) == 8:  # The longer ones can be Unix times too.
                raise
    # A larger count of days is a modified Julian date: as a spreadsheet's, it would lie years ahead.
    if 10_000 <= middle < (date.today() - date(1899, 12, 30)).days + 730:
        return _from_count(numbers, "excel", refuse)
    advice = f"write times as 2018-03-15T05:37:00Z, or set {options.key('time_format')} to unix, excel or mjd"
    refuse(present & (abs(middle) < 1e8), lambda row: f"{numbers[row]:g} is too small for a Unix time; {advice}")
    form = next((name for name, unit in _UNIX_UNITS.items() if abs(float(middle)) * unit < 9e18), "unix_ns")
    return _from_count(numbers, form, refuse)


def _from_count(numbers: np.ndarray, form: str, refuse: Refuse) -> Times:
    """Times from a count of days, or of seconds or their fractions. Only a spreadsheet's days have no zone."""
    present, unit = ~np.isnan(numbers), _UNIX_UNITS.get(form, 10**9)
    seconds = numbers if form in _UNIX_UNITS else ((numbers.clip(-1e9, 1e9) - _DAYS_AT_1970[form]) * 86_400.0).round()
    outside = (np.abs(seconds.astype(float)) > 8.5e18 / unit) | ((numbers < 1000) & (form == "excel"))
    refuse(outside, lambda row: f"{numbers[row]:g} is out of range for a time; correct the row")
    if seconds.dtype == np.int64:
        return _uniform(seconds * unit, True)
    seconds = np.where(present, seconds, 0)
    whole = seconds.astype(np.int64)
    fraction = ((seconds - whole) * unit).round(-3).astype(np.int64)
    times = _uniform(np.where(present, whole * unit + fraction, NAT), form != "excel")
    return times._replace(timed=numbers % 1 != 0) if form in _DAYS_AT_1970 else times


def _from_text(text: pa.Array, refuse: Refuse, options: ReadOptions) -> Times:
    """Each distinct date and time of day is read once, which is a few thousand for a million rows."""
    dates, clocks = _split_at_clock(text)
    date_of, clock_of = dates.indices.to_numpy(), clocks.indices.to_numpy()
    written = dates.dictionary.to_pylist()
    days = [read_day(cell) for cell in written]

    def refuse_dates(bad: list[int], problem: str) -> None:
        refuse(np.isin(date_of, bad), lambda row: f"{shown(text[row].as_py())} {problem}")

    day_first = _settle_order(days, written, options.day_first, refuse_dates)
    midnights = np.array([_midnight(day, day_first) for day in days], np.int64)[date_of]
    inner = _clock_table([read_clock(day.rest) if day else None for day in days])[date_of]
    outer = _clock_table([read_clock(cell) for cell in clocks.dictionary.to_pylist()])[clock_of]
    present = pc.binary_length(text).to_numpy() > 0
    refuse(
        present & ((midnights == NAT) | (inner[:, 1] + outer[:, 1] > 1)),
        lambda row: (
            f"{shown(text[row].as_py())} is not a valid time; write it as 2018-03-15T05:37:00Z, with a "
            f"four-digit year, or set {options.key('time_format')}"
        ),
    )
    clock = inner + outer
    values = np.where(present, midnights + clock[:, 0], NAT)
    return Times(values, clock[:, 2] > 0, clock[:, 1] > 0, bool(clock[:, 3].any()))


def _clock_table(clocks: list[Clock | None]) -> np.ndarray:
    """An unreadable clock counts as two, as does a cell that has one on each side of the split."""
    return np.array([clock or (0, 2, 0, 0) for clock in clocks], np.int64).reshape(-1, 4)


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
    days: list[Day | None], written: list[str], day_first: bool | None, refuse: Callable[[list[int], str], None]
) -> bool:
    """Whether the day comes first. The cells decide if they can, and otherwise the setting."""
    open_days = [(n, day) for n, day in enumerate(days) if day and not day.settled and day.first != day.second]
    leading = [n for n, day in open_days if day.second <= 12 < day.first <= 31]
    trailing = [n for n, day in open_days if day.first <= 12 < day.second <= 31]
    if leading and trailing:
        odd, usual = sorted((leading, trailing), key=len)
        other = shown(written[usual[0]].strip())
        refuse(odd, f"has day and month in the other order from {other}; write every date as 2018-03-15")
    unclear = [n for n, day in open_days if max(day.first, day.second) <= 12]
    if unclear and not leading and not trailing and day_first is None:
        refuse(
            unclear,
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
