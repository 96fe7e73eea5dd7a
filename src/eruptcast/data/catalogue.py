"""A site's eruptions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

_RENAMED = {"duration": "listed_duration"}
"""To a model, `duration` is the hours from onset to end. A column in an unknown unit must not pass for that."""


def utc_index(times: Iterable[Any]) -> pd.DatetimeIndex:
    """Times as the package holds them: UTC, in nanoseconds. Naive times are taken as UTC."""
    return pd.DatetimeIndex(pd.to_datetime(times, utc=True)).as_unit("ns")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Onsets in order, each with the time until which it was erupting (NaT where that is not known).

    An onset known only to the day is that day's first instant, and its end is no earlier than the next
    midnight, so that no part of the eruption can pass for a time before it.
    """

    onsets: pd.DatetimeIndex
    ends: pd.DatetimeIndex
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Numbers that describe each eruption, such as its volume or height; NaN where one is not known."""
    unobserved: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """The start and end, in nanoseconds since 1970, of each period in which an onset would have been missed."""
    local: bool = False
    """Whether it was written in a zone other than UTC, so that streams with no zone may be too."""
    credit: str | None = None
    """The attribution that the catalogue's licence asks for."""

    @classmethod
    def of(
        cls, onsets: Iterable[Any], ends: Iterable[Any] | None = None, columns: Mapping[str, Any] | None = None
    ) -> Self:
        """Sort the onsets, and merge repeats."""
        starts = utc_index(onsets)
        stops = utc_index([pd.NaT] * len(starts) if ends is None else ends)
        latest = pd.Series(stops, index=starts).groupby(level=0).max()
        numbers = {
            _RENAMED.get(name, name): pd.Series(np.asarray(values, float), index=starts)
            .groupby(level=0)
            .max()
            .to_numpy()
            for name, values in (columns or {}).items()
        }
        return cls(utc_index(latest.index), utc_index(latest.array), numbers)

    def __len__(self) -> int:
        return len(self.onsets)

    def take(self, kept: slice | np.ndarray) -> Self:
        """Some of the eruptions, by position or by a mask."""
        columns = {name: values[kept] for name, values in self.columns.items()}
        return replace(self, onsets=self.onsets[kept], ends=self.ends[kept], columns=columns)

    def between(self, start: pd.Timestamp | None = None, end: pd.Timestamp | None = None) -> Self:
        """The eruptions whose onset is in ``[start, end)``."""
        first = None if start is None else self.onsets.searchsorted(start)
        last = None if end is None else self.onsets.searchsorted(end)
        return self.take(slice(first, last))

    def erupting(self, times: pd.DatetimeIndex) -> np.ndarray:
        """Whether each time lies after an onset and before that eruption's end."""
        latest_end = np.maximum.accumulate(np.r_[pd.NaT.value, self.ends.asi8])
        return times.as_unit("ns").asi8 < latest_end[self.onsets.searchsorted(times)]
