"""What a command hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    """Rows for the terminal."""

    title: str
    header: list[str]
    rows: list[list[Any]]


@dataclass(frozen=True)
class Result:
    """What a command found, for programs and for people, and its exit code."""

    data: dict[str, Any]
    """The object that ``--json`` prints and the Python API returns."""
    shown: Sequence[str | Table] = ()
    """What a person at a terminal sees."""
    exit_code: int = 0
