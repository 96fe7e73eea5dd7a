"""What the streams did in training, against which a stuck sensor, a new gain or other units show."""

from datetime import timedelta
from typing import Self

import numpy as np

from eruptcast.config.base import Settings
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.cycles import span
from eruptcast.forecasting.faults import Fault
from eruptcast.forecasting.history import History
from eruptcast.forecasting.stream_limits import StreamLimits, reach_rows
from eruptcast.forecasting.stream_measures import StreamMeasures, measure_stream


class TrainingRange(Settings):
    """Each stream's limits; None for one that training never covered."""

    limits: tuple[StreamLimits | None, ...]
    lookback: timedelta
    """How far before a window its verdict reads."""
    holds_unrest: bool = True
    """False for a range that comes from a quiet period. A stream that leaves it is unusual, and is still read."""

    @classmethod
    def fit(cls, history: History, rows: np.ndarray) -> Self:
        """Learn from these rows, as far as their windows are covered."""
        covered = history.coverage[rows] >= history.preparation.min_coverage
        limits = [
            StreamLimits.fit(measures, rows[kept]) if kept.any() else None
            for measures, kept in zip(_measures(history), covered.T, strict=True)
        ]
        scales = history.scales
        runs = [max(one.zero_run, one.flat_run) for one in limits if one]
        return cls(limits=limits, lookback=max([reach_rows(_window(scales)), *runs]) * scales.interval)

    def faults(self, history: History, rows: np.ndarray) -> np.ndarray:
        """A `Fault` for each row and stream."""
        found = np.zeros((len(rows), len(self.limits)), np.int8)
        for limits, measures, fault in zip(self.limits, _measures(history), found.T, strict=True):
            if limits is None:
                continue
            outside = limits.is_outside(measures, rows, history.times, span(history.scales.window))
            fault[outside] = Fault.OUT_OF_RANGE if self.holds_unrest else Fault.UNUSUAL
            fault[limits.is_far_outside(measures, rows)] = Fault.OTHER_UNITS
            # A feed that is flat from its first row may have been so for any time.
            fault[np.fmax(measures.zero_run[rows], measures.flat_run[rows]) >= history.window_ends[rows]] = (
                Fault.FLAT_FEED
            )
            fault[limits.is_stuck(measures, rows)] = Fault.STUCK
        return found


class Format1Range(Settings):
    """What release 0.1.0 stored: the limits of each stream's level, and then of each stream's roughness."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def lookback(self) -> timedelta:
        """It reads the window alone."""
        return timedelta(0)

    def faults(self, history: History, rows: np.ndarray) -> np.ndarray:
        """A `Fault` for each row and stream."""

        def roughness() -> np.ndarray:
            changes = np.abs(np.diff(history.clean.to_numpy(), axis=0, prepend=np.nan))
            return trailing_level(changes, history.window_ends, max(1, _window(history.scales) - 1), least=0)

        measured = np.hstack([history.levels[rows], history.memo.get("roughness", roughness)[rows]])
        outside = np.logical_or(*np.hsplit((measured < self.low) | (measured > self.high), 2))
        return np.asarray(outside * np.int8(Fault.OUT_OF_RANGE))


def _measures(history: History) -> list[StreamMeasures]:
    def compute() -> list[StreamMeasures]:
        ends, window = history.window_ends, _window(history.scales)
        return [measure_stream(history.clean[name].to_numpy(np.float64), ends, window) for name in history.streams]

    return history.memo.get("stream measures", compute)


def _window(scales: Scales) -> int:
    return scales.window // scales.interval
