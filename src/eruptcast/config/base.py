"""The base of every settings class, and the value types that they share."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from eruptcast.errors import UserError

_UNITS = {
    timedelta(days=7): ("w", "week", "weeks"),
    timedelta(days=1): ("d", "day", "days"),
    timedelta(hours=1): ("h", "hr", "hrs", "hour", "hours"),
    timedelta(minutes=1): ("min", "mins", "minute", "minutes"),
    timedelta(seconds=1): ("s", "sec", "secs", "second", "seconds"),
}
_UNIT_BY_NAME = {name: unit for unit, names in _UNITS.items() for name in names}
_LONGEST = timedelta(days=36_500)


class Settings(BaseModel):
    """Frozen, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Only what is not at its default."""
        fields = type(self).model_fields
        return ((name, value) for name, value in super().__repr_args__() if value != fields[name or ""].default)


def parse_duration(value: Any) -> timedelta:
    """Read ``90s``, ``10min``, ``1.5h`` or ``2d`` as a positive whole number of seconds."""
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    else:
        match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*", str(value).lower())
        if not match or match[2] not in _UNIT_BY_NAME:
            raise UserError(f"{value!r} is not a duration; give a number and a unit, as in 30s, 10min, 24h or 2d")
        seconds = float(match[1]) * _UNIT_BY_NAME[match[2]].total_seconds()
    if not 1 <= seconds <= _LONGEST.total_seconds():
        raise UserError(f"{value} is out of range; a duration is between 1 second and 100 years")
    return timedelta(seconds=round(seconds))


def format_duration(duration: timedelta) -> str:
    """Write a duration as it is typed: in hours up to two days, otherwise in the largest unit that divides it."""
    for unit, names in list(_UNITS.items())[1:]:
        if not duration % unit and (unit.days == 0 or duration.days > 2):
            return f"{duration // unit}{names[0]}"
    return f"{duration.total_seconds():g}s"


def _as_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def _read_moment(value: Any) -> datetime:
    if isinstance(value, datetime):
        return value
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise UserError(f"{value!r} is not a time; write it as 2018-07-06 or 2018-07-06T12:00Z") from None


Duration = Annotated[timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Moment = Annotated[datetime, BeforeValidator(_read_moment), AfterValidator(_as_utc)]
