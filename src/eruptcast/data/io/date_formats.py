"""The ways that people write one date or one time of day."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from eruptcast.data.io.zone_names import ZONE_HOURS

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_GAP = r"(?:st|nd|rd|th)?[-/.,\s]{1,4}"
_DATE = re.compile(
    r"'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},?\s+)?"
    rf"(?:(\d{{1,4}}|{_MONTH})({_GAP})(\d{{1,2}}|{_MONTH}){_GAP}(\d{{1,4}})|(\d{{4}})(\d\d)(\d\d)(?=[t\s_]|$))"
    r"(?!\d)(?:\s+at\s|[t_,\s-]{0,4})(.*)",
    re.ASCII,
)
_CLOCK = re.compile(
    r"(?:(\d{1,2})(?:[:.h\s-]{0,3}(\d\d|(?<=[:\s])\d)(?:[:.\s-]{0,3}(\d\d|(?<=[:\s])\d)(?:[.,](\d{1,12}))?)?)?)?"
    rf"\s*(?:([ap])\.?m\.?)?\s*({'|'.join(ZONE_HOURS)})?\s*(?:([-+])(\d\d?)(?::?(\d\d))?)?",
    re.ASCII,
)
# Tried first, so that the `-06` of `05:37-06` is an offset and not seconds.
_COLON_CLOCK = re.compile(_CLOCK.pattern.replace(r"[:.h\s-]{0,3}", ":").replace(r"[:.\s-]{0,3}", ":"), re.ASCII)
_LONGEST = 64


class Day(NamedTuple):
    """A date as it is written."""

    year: int
    first: int
    second: int
    """Month and day, in that order if ``settled``, and otherwise as written."""
    settled: bool
    rest: str
    """Whatever follows the date."""


class Clock(NamedTuple):
    """A time of day as it is written."""

    nanoseconds: int
    """Since midnight, less the zone's offset."""
    timed: bool
    zoned: bool
    local: bool


def read_day(text: str) -> Day | None:
    """The date at the start of ``text``."""
    match = _DATE.fullmatch(_tidy(text))
    if not match:
        return None
    a, gap, b, c, *compact, rest = match.groups()
    if a is None:
        year, month, day = map(int, compact)
        return Day(year, month, day, True, rest) if 1800 < year < 2200 else None
    if (a + b).isdigit() and "," in match.string[: match.start(4)]:
        return None  # `2018-01,5` is a month and a reading.
    if a.isdigit() and len(a) > 2:
        year_text, first, second, settled = a, b, c, True
    elif b.isalpha():
        year_text, first, second, settled = c, b, a, True
    else:
        year_text, first, second, settled = c, a, b, a.isalpha()
    if len(year_text) not in (2, 4) or second.isalpha() or len(second) > 2:
        return None
    year = int(year_text)
    if len(year_text) == 2:
        if gap == "-" and not settled and year <= 31:
            return None  # 18-03-15 is a day in 2018 as plausibly as one in 2015.
        year += 2000 if 2000 + year <= datetime.now(UTC).year + 1 else 1900
    return Day(year, _MONTHS.index(first[:3]) + 1 if first.isalpha() else int(first), int(second), settled, rest)


def read_clock(text: str) -> Clock | None:
    """A time of day and its zone, either of which may be absent."""
    text = _tidy(text)
    match = (_COLON_CLOCK if ":" in text[:3] else _CLOCK).fullmatch(text)
    if not match:
        return None
    hours, minutes, seconds, fraction, half, zone, sign, zone_hours, zone_minutes = match.groups()
    hour, minute, second = int(hours or 0), int(minutes or 0), int(seconds or 0)
    if minute > 59 or second > 60 or (hour, minute, second) > (24, 0, 0) or (half and hour > 12):
        return None
    if half:
        hour = hour % 12 + 12 * (half == "p")
    offset = 60 * ZONE_HOURS.get(zone, 0)
    if sign:
        offset = int(f"{sign}1") * (60 * int(zone_hours) + int(zone_minutes or 0))
    if abs(offset) > 14 * 60:
        return None
    whole = (hour * 60 + minute - offset) * 60 + second
    part = int((fraction or "").ljust(9, "0")[:9])
    return Clock(whole * 10**9 + part, bool(hours), bool(zone or sign), offset != 0)


def is_time(text: str) -> bool:
    """Whether this is a date, with or without a time of day."""
    day = read_day(text)
    return day is not None and read_clock(day.rest) is not None


def is_clock(text: str) -> bool:
    """Whether text is a time of day."""
    return ":" in text[:3] and read_clock(text) is not None


def _tidy(text: str) -> str:
    return " ".join(text.lower().split()) if len(text) <= _LONGEST else "?"
