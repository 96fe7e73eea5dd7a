"""The names of time zones: as a key gives one, and as a header or a comment mentions one."""

import difflib
import re
import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Self

from eruptcast.errors import UserError

ZONE_HOURS = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "hst": -10, "akst": -9, "akdt": -8, "pst": -8, "pdt": -7, "mst": -7,
    "mdt": -6, "est": -5, "edt": -4, "cet": 1, "cest": 2, "wib": 7, "wita": 8, "pht": 8, "wit": 9, "jst": 9,
    "aest": 10, "chst": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}  # fmt: skip
"""Abbreviations that have one usual meaning. `CST`, `AST` and `IST` have several."""

_OFFSET = r"(?:utc|gmt|ut)?\s*([-+\u2212])\s*(\d\d?)(?::?([0-5]\d)|(\.\d+))?\s*h?"
ZONE_MENTION = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=time)|(?<=date))(?i:"
    r"(?:utc|gmt|ut)\s*[-+\u2212]\s*\d[\d:.]*|(?<![\d:])[-+]\d\d:\d\d|(?:(?<=[(\[])|(?<=time))[-+]\d[\d:.]*"
    r"|(?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us)/[\w/+-]+"
    rf"|{'|'.join(name for name in ZONE_HOURS if name != 'z')}|(?<=time[ _])z|local|lt|wet|eet|eat|ect|clt|cot|pet|art"
    r"|ret|msk|(?!last|list|dist|post|best|test|east|dust|gust|fast|past|rest|most|just)[a-z]{1,2}[sd]t"
    r"|(?:[a-z]+ )?(?:standard|daylight|summer) time|(?:mountain|pacific|central|eastern|hawaii|alaska)(?= time)"
    r")(?:(?![a-z]|(?<=[A-Z])[A-Z])|(?<=local)(?=time|date))"
)
"""Words that name a zone, whether or not they say exactly which."""


@dataclass(frozen=True)
class ZoneUse:
    """What reading a table showed about its time zones."""

    zone: str | None = None
    """The zone, from a key or a header, of the times that carry none."""
    local: bool = False
    """Whether anything about the table is in a zone other than UTC."""
    assumed: bool = False
    """Whether times with no zone were taken as UTC because nothing says otherwise."""
    own: bool = False
    """Whether any time carries a zone of its own."""

    @classmethod
    def of_all(cls, uses: Sequence[Self]) -> Self:
        """For several tables together. They have a zone only if they agree on it."""
        zones = {use.zone for use in uses if use.zone}
        zone = zones.pop() if len(zones) == 1 else None
        return cls(zone, *(any(getattr(use, flag) for use in uses) for flag in ("local", "assumed", "own")))

    def __str__(self) -> str:
        return "taken as UTC" if self.assumed else f"in {self.zone}" if self.zone else "with their own zone"


def exact_zone(name: str) -> tzinfo | None:
    """The zone of an offset, an unambiguous abbreviation or a name such as ``Asia/Tokyo``, in any letter case."""
    wanted = name.strip().lower()
    if wanted in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[wanted]))
    if match := re.fullmatch(_OFFSET, wanted):
        sign, hours, minutes, fraction = match.groups()
        offset = timedelta(hours=float(hours + (fraction or "")), minutes=int(minutes or 0))
        return timezone(offset if sign == "+" else -offset) if offset <= timedelta(hours=14) else None
    if "/" not in name:
        return None
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        found = _known_zones().get(wanted.replace(" ", "_"))
        return zoneinfo.ZoneInfo(found) if found else None


def given_zone(name: str | tzinfo, key: str) -> tzinfo:
    """The zone that a key names. The database's own short names, such as ``CET``, keep their daylight saving."""
    wanted = str(name).strip().lower().replace(" ", "_")
    if wanted != "cet" and (zone := exact_zone(str(name))):
        return zone
    known = _known_zones()
    if wanted in known:
        return zoneinfo.ZoneInfo(known[wanted])
    close = [zone for lower, zone in sorted(known.items()) if lower.endswith(f"/{wanted}")]
    close += [known[lower] for lower in difflib.get_close_matches(wanted, known, 1, 0.8)]
    raise UserError(
        f"{key}={name} is not a time zone; give a name such as {[*close, 'America/Denver'][0]}, "
        "UTC, or an offset such as UTC-07:00"
    )


def abbreviations(zone: tzinfo) -> dict[str, timedelta]:
    """A zone's offsets in winter and in summer, by their abbreviations in lower case."""
    moments = (datetime(2020, month, 1, tzinfo=UTC).astimezone(zone) for month in (1, 7))
    return {str(moment.tzname()).lower(): moment.utcoffset() or timedelta() for moment in moments}


def is_local(zone: tzinfo | None) -> bool:
    """Whether a zone's clocks ever differ from UTC."""
    return zone is not None and any(abbreviations(zone).values())


def is_place(word: str) -> bool:
    """Whether a zone is named after this word, as after ``Denver``, ``Hawaii`` and ``NZ``."""
    return any(zone.rpartition("/")[2] == word.lower() for zone in _known_zones())


@cache
def _known_zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in zoneinfo.available_timezones()}
