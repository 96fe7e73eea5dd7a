"""What a user can say about a table, and what the reader says back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from eruptcast.config.site import SiteSettings
from eruptcast.data.io.zone_names import ZoneUse
from eruptcast.words import counted


@dataclass(frozen=True)
class ReadOptions:
    """How to read one kind of table. The fields are those of `read_streams` and `read_eruptions`."""

    kind: str = "streams"
    """``streams``, ``eruptions`` or ``events``, with which the site's keys for the table begin."""
    timezone: str | None = None
    day_first: bool | None = None
    time_column: str | Sequence[str] | None = None
    time_format: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    rows: Mapping[str, Any] | None = None
    end_column: str | Sequence[str] | None = None
    lenient: bool = False
    """Set a damaged row aside, where it would be refused."""

    @classmethod
    def of(cls, site: SiteSettings, kind: str, lenient: bool = False) -> Self:
        """The options that a site's keys give to one kind of table."""
        keys = {field.name: cls(kind).key(field.name).removeprefix("site.") for field in fields(cls)}
        given = {name: getattr(site, key) for name, key in keys.items() if hasattr(site, key)}
        return cls(kind, day_first=site.day_first, lenient=lenient, **given)

    def key(self, option: str) -> str:
        """The key that sets an option."""
        return "site.timezone" if (self.kind, option) == ("eruptions", "timezone") else f"site.{self.kind}_{option}"


@dataclass(frozen=True)
class SetAside:
    """A damaged line that a lenient reading went on without."""

    kind: str
    file: str
    line: int
    text: str
    problem: str

    def __str__(self) -> str:
        return f"Line {self.line} of {self.file} was set aside ({self.text!r}): {self.problem}."


@dataclass(frozen=True)
class Reading:
    """How a table was read. Its ``str`` is one line for the user."""

    origin: str
    time_columns: Sequence[Any]
    zones: ZoneUse
    content: str
    """What was found, and its span."""
    left_out: Sequence[str] = ()
    set_aside: Sequence[SetAside] = ()
    whole_from: int | None = None
    """Where only the two ends of a file were read, the time from which no row is missing."""

    @classmethod
    def of_all(cls, readings: Sequence[Self]) -> Self:
        """One reading for several files that make one table."""
        others = f" and {counted(len(readings) - 1, 'other table')}" if len(readings) > 1 else ""
        return replace(
            readings[0],
            origin=readings[0].origin + others,
            zones=ZoneUse.of_all([reading.zones for reading in readings]),
            left_out=list(dict.fromkeys(item for reading in readings for item in reading.left_out)),
            set_aside=[line for reading in readings for line in reading.set_aside],
        )

    def __str__(self) -> str:
        columns = " + ".join(f"column {name}" if isinstance(name, int) else repr(name) for name in self.time_columns)
        left_out = ", ".join(self.left_out[:12]) + ", and more" * (len(self.left_out) > 12)
        times = f"; times from {columns}, {self.zones}" if columns else ""
        return f"{self.origin}: {self.content}{times}; left out {left_out or 'nothing'}"
