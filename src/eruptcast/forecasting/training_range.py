"""The range of each stream in training, outside which its units or its sensor are not the same."""

from typing import Self

import numpy as np

from eruptcast.config.base import Settings
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.forecasting.history import History

RANGE_FACTOR = 20.0
NO_CEILING = 1e300


class TrainingRange(Settings):
    """The limits of each stream's level, and then of each stream's roughness: training's, widened twentyfold."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def of(cls, history: History, rows: np.ndarray) -> Self:
        """Fit on rows whose windows are covered."""
        level, rough = np.nan_to_num(history.levels[rows]), np.nan_to_num(roughness(history)[rows])
        margin, roughest = RANGE_FACTOR * np.ptp(level, axis=0).clip(1), rough.max(axis=0)
        return cls(
            low=np.r_[level.min(axis=0) - margin, np.quantile(rough, 0.02, axis=0) / RANGE_FACTOR],
            high=np.r_[level.max(axis=0) + margin, np.where(roughest > 0, roughest * RANGE_FACTOR, NO_CEILING)],
        )

    def is_outside(self, history: History, rows: np.ndarray) -> np.ndarray:
        """Rows by streams."""
        measured = np.hstack([history.levels[rows], roughness(history)[rows]])
        return np.logical_or(*np.hsplit((measured < self.low) | (measured > self.high), 2))


def roughness(history: History) -> np.ndarray:
    """Times by streams: the typical change from row to row within the window, in the stream's own units."""

    def compute() -> np.ndarray:
        changes = np.abs(np.diff(history.clean.to_numpy(), axis=0, prepend=np.nan))
        width = max(1, history.scales.window // history.scales.interval - 1)
        return trailing_level(changes, history.window_ends, width, least=0)

    return history.memo.get("roughness", compute)
