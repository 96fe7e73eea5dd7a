"""Lay runs of samples end to end. Times are nanoseconds since 1970."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

SECOND = 10**9
DAY = 86_400 * SECOND
Span = tuple[int, int]


class Epoch(NamedTuple):
    """A period in which a channel has one gain."""

    start: int
    end: int
    gain: float
    """Output units for one count."""


class Segment(NamedTuple):
    """Samples with no gap between them, from ``start`` at ``rate`` Hz."""

    start: int
    rate: float
    samples: np.ndarray
    gain: float = 1.0

    @property
    def end(self) -> int:
        """When the next sample is due."""
        return self.start + round(len(self.samples) * SECOND / self.rate)

    def cut(self, start: int, end: int) -> "Segment":
        """The samples in ``[start, end)``."""
        first, stop = (max(int(_samples_before(t - self.start, self.rate)), 0) for t in (start, end))
        moved = self.start + round(first * SECOND / self.rate)
        return self._replace(start=moved, samples=self.samples[first:stop])


@dataclass(frozen=True)
class Stretch:
    """Consecutive segments of one sampling rate, as one array."""

    rate: float
    samples: np.ndarray
    firsts: np.ndarray
    """The index of each segment's first sample."""
    lost: np.ndarray
    """How many samples are missing before each segment. A change of gain counts as one."""
    gains: np.ndarray
    edges: np.ndarray
    """The index of the first sample of each second, and one past the last."""


def time_words(time: int) -> str:
    """``2020-03-01 00:05 UTC``."""
    return f"{np.datetime64(int(time) // SECOND, 's').astype('datetime64[m]')} UTC".replace("T", " ", 1)


def in_order(segments: Iterable[Segment], span: Span) -> Iterator[Segment]:
    """The parts inside a span, with no time twice. Of two that overlap, the one that starts first is kept."""
    reached = span[0]
    for segment in sorted(segments, key=lambda segment: segment.start):
        part = segment.cut(reached, span[1])
        if len(part.samples):
            yield part
            reached = part.end - round(SECOND / part.rate / 2)


def calibrated(segments: Iterable[Segment], epochs: Sequence[Epoch]) -> list[Segment]:
    """The parts that an epoch covers, each with that epoch's gain in place of its own."""
    parts = (s.cut(epoch.start, epoch.end)._replace(gain=epoch.gain) for s in segments for epoch in epochs)
    return [part for part in parts if len(part.samples)]


def stretches(segments: Sequence[Segment], span: Span) -> Iterator[Stretch]:
    """Join ordered segments for as long as their rates agree to 0.1%."""
    first = 0
    for stop in range(1, len(segments) + 1):
        if stop == len(segments) or not math.isclose(segments[stop].rate, segments[first].rate, rel_tol=1e-3):
            yield _join(segments[first:stop], span)
            first = stop


def _join(segments: Sequence[Segment], span: Span) -> Stretch:
    starts, ends, rates, gains, sizes = map(
        np.array, zip(*((s.start, s.end, s.rate, s.gain, len(s.samples)) for s in segments), strict=True)
    )
    firsts = np.cumsum(sizes) - sizes
    gaps = np.rint((starts[1:] - ends[:-1]) * rates[1:] / SECOND)
    lost = np.r_[1, np.maximum(gaps, gains[1:] != gains[:-1])].astype(np.int64)
    seconds = np.arange(span[0], span[1] + 1, SECOND)
    owner = np.maximum(np.searchsorted(starts, seconds, side="right") - 1, 0)
    within = np.clip(_samples_before(seconds - starts[owner], rates[owner]), 0, sizes[owner])
    # Two types, so that the kernel is compiled at most twice.
    kind = np.int32 if all(np.can_cast(s.samples.dtype, np.int32) for s in segments) else np.float64
    samples = np.concatenate([segment.samples for segment in segments], dtype=kind)
    return Stretch(segments[0].rate, samples, firsts, lost, gains, firsts[owner] + within.astype(np.int64))


def _samples_before(elapsed: Any, rate: Any) -> Any:
    """Time stamps are good to a microsecond, so a sample that close to a boundary is on it."""
    return np.ceil((elapsed - 1000) / SECOND * rate)
