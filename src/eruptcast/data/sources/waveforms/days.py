"""A day of streams, how one is made, and how it is kept."""

import contextlib
import hashlib
import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from eruptcast.data.sources.polling import skipping_if_unwritable
from eruptcast.data.sources.waveforms.recipe import Recipe
from eruptcast.data.sources.waveforms.segments import DAY, Epoch, Segment, Span, calibrated, in_order
from eruptcast.files import replacing

METHOD = 2
"""Raise it when the same samples would give other values, so that kept days are made again."""


@dataclass(frozen=True)
class Loaded:
    """What a source has for one day's span."""

    segments: list[Segment]
    problems: list[str] = field(default_factory=list)
    unread: bool = False
    """A file could not be read, perhaps only for now."""


@dataclass(frozen=True)
class Day:
    """The rows that start in one UTC day, as `Recipe.measure` gives them."""

    values: np.ndarray
    stamp: str
    """A digest of the files and gains that it came from."""
    reached: int | None
    """The end of its last sample."""
    rates: list[float]
    uncalibrated: bool
    problems: list[str]

    def save(self, path: Path) -> None:
        """Keep the day, if the cache can be written."""
        notes = {key: value for key, value in vars(self).items() if key != "values"}
        with skipping_if_unwritable(), replacing(path) as temporary:
            np.savez(temporary, values=self.values, notes=json.dumps(notes).encode())

    @classmethod
    def load(cls, path: Path, stamp: str) -> Self | None:
        """The kept day, unless it is gone, damaged or out of date."""
        faults = OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile
        with contextlib.suppress(*faults), path.open("rb") as file, np.load(file) as stored:
            notes = json.loads(stored["notes"].item())
            if notes["stamp"] == stamp:
                return cls(stored["values"], **notes)
        return None


@dataclass(frozen=True)
class DayTask:
    """All that a worker needs to make one day. With no epochs, the gains are those in the headers."""

    number: int
    recipe: Recipe
    epochs: Sequence[Epoch] | None
    stamp: str
    load: Callable[[], Loaded]

    def run(self) -> tuple[Day, bool]:
        """The day, and whether it may be kept."""
        loaded = self.load()
        present = list(in_order(loaded.segments, self.recipe.span(self.number)))
        usable = present if self.epochs is None else calibrated(present, self.epochs)
        day = Day(
            self.recipe.measure(usable, self.number),
            self.stamp,
            reached=present[-1].end if present else None,
            rates=sorted({float(f"{segment.rate:.4g}") for segment in present}),
            uncalibrated=sum(len(s.samples) for s in present) - sum(len(s.samples) for s in usable) > 100,
            problems=loaded.problems,
        )
        return day, not loaded.unread


def days_of(span: Span) -> range:
    """The UTC days that a span touches, counted from 1970."""
    return range(span[0] // DAY, (span[1] - 1) // DAY + 1)


def date_of(day: int) -> str:
    """A day counted from 1970, as ``2021-03-02``."""
    return str(np.datetime64(day, "D"))


def digest(*parts: Any) -> str:
    """A short name for some JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def workers_for(n_tasks: int) -> Literal["threads", "processes"]:
    """Threads take turns to decode miniSEED, so a long job repays the start of processes."""
    return "processes" if n_tasks > 100 else "threads"
