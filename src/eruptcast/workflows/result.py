"""What a command hands back."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Any]]


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]
    """The object that ``--json`` prints and the Python API returns."""
    shown: list[str | Table] = field(default_factory=list)
    """What a person at a terminal sees."""
    exit_code: int = 0
