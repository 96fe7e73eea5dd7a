"""A day of streams, how one is made, and how it is kept."""

import contextlib
import hashlib
import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from eruptcast.data.sources.waveforms.recipe import Recipe
from eruptcast.data.sources.waveforms.segments import DAY, Epoch, Segment, Span, calibrated, in_order
from eruptcast.errors import UserError
from eruptcast.files import replacing

SPOOL = ".mseed"


@dataclass(frozen=True)
class Loaded:
    """What a source has for one day's span."""

    segments: list[Segment]
    problems: list[str] = field(default_factory=list)
    unread: bool = False
    """A file could not be read, perhaps only for now."""
    asked: int | None = None
    """When a service last left gaps in the span."""
    spool: bytes = b""
    """miniSEED to keep, so that only its gaps need be asked for again."""


@dataclass(frozen=True)
class Day:
    values: np.ndarray
    stamp: str
    """A digest of the files and gains that it came from."""
    reached: int | None
    """The end of its last sample."""
    rates: list[float]
    uncalibrated: bool
    problems: list[str]
    asked: int | None

    def save(self, path: Path, spool: bytes) -> None:
        notes = {key: value for key, value in vars(self).items() if key != "values"}
        with contextlib.suppress(FileNotFoundError):  # The cache may be cleared at any moment.
            with replacing(path) as temporary:
                np.savez(temporary, values=self.values, notes=json.dumps(notes).encode())
            if spool:
                with replacing(path.with_suffix(SPOOL)) as temporary:
                    temporary.write_bytes(spool)
            else:
                path.with_suffix(SPOOL).unlink(missing_ok=True)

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
    number: int
    recipe: Recipe
    epochs: Sequence[Epoch]
    stamp: str
    load: Callable[[], Loaded]
    earlier: Day | None
    """What is kept of the day, which stands if its service cannot be reached."""

    def run(self) -> tuple[Day, bool, bytes]:
        """The day, whether it may be kept, and its spool."""
        try:
            loaded = self.load()
        except UserError as error:
            if self.earlier is None:
                raise
            return replace(self.earlier, problems=[f"Using the data fetched earlier. {error}"]), False, b""
        present = list(in_order(loaded.segments, self.recipe.span(self.number)))
        usable = calibrated(present, self.epochs)
        day = Day(
            self.recipe.measure(usable, self.number),
            self.stamp,
            reached=present[-1].end if present else None,
            rates=sorted({float(f"{segment.rate:.4g}") for segment in present}),
            uncalibrated=sum(len(s.samples) for s in present) - sum(len(s.samples) for s in usable) > 100,
            problems=loaded.problems,
            asked=loaded.asked,
        )
        return day, not loaded.unread, loaded.spool


def days_of(span: Span) -> range:
    return range(span[0] // DAY, (span[1] - 1) // DAY + 1)


def date_of(day: int) -> str:
    return str(np.datetime64(day, "D"))


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def workers_for(n_tasks: int) -> Literal["threads", "processes"]:
    """Threads take turns to decode miniSEED, so a long job repays the start of processes."""
    return "processes" if n_tasks > 100 else "threads"
