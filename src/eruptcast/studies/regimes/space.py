"""The space in which windows are compared: each feature's scale and weight, and the range that training saw."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from eruptcast.config.base import Settings
from eruptcast.errors import UserError
from eruptcast.feature_extraction.vocabulary import split_column

# These count repeated values, which come from rounding and from filled gaps, not from the volcano.
ARTEFACTS = re.compile(r"duplicate|reoccurring|ratio_value_number")
_STANDARD_ERRORS = 5.0
_MARGIN, _SHARE_OUTSIDE = 0.25, 0.05


class FeatureSpace(Settings):
    """The features that vary in training, with the centre, spread and weight of each."""

    columns: tuple[str, ...]
    centre: tuple[float, ...]
    spread: tuple[float, ...]
    weights: tuple[float, ...]
    """Their squares sum to 1."""
    low: tuple[float, ...]
    high: tuple[float, ...]
    """With `low`, the scaled range of training."""

    @classmethod
    def fit(cls, values: np.ndarray, columns: Sequence[str], slots: np.ndarray, lags: int | None) -> Self:
        """Fit on windows by features. ``slots`` numbers the windows in time; no ``lags`` gives equal weights."""
        finite = np.isfinite(values)
        ordered, counts = np.sort(np.where(finite, values, np.nan).T, axis=1), finite.sum(axis=0)
        places = (np.array([[0], [0.25], [0.5], [0.75], [1]]) * (counts - 1).clip(0)).round().astype(int)
        least, lower, centre, upper, most = ordered[np.arange(len(columns)), places].astype(float)
        rounding = 1e-6 * np.abs(centre) + 1e-12
        kept = np.flatnonzero((counts > len(values) / 2) & (most - least > rounding))
        if not len(kept):
            raise UserError("No feature varies from window to window, so the streams are constant. See `inspect`.")
        spread = np.where(upper - lower > rounding, (upper - lower) / 1.349, (most - least) / 2)[kept]
        names, scaled = [columns[place] for place in kept.tolist()], _compress(values[:, kept], centre[kept], spread)
        weights = np.ones(len(kept)) if lags is None else _lasting(scaled, slots, lags) * np.sqrt(_balance(names))
        return cls(
            columns=names,
            centre=centre[kept].tolist(),
            spread=spread.tolist(),
            weights=(weights / np.linalg.norm(weights)).tolist(),
            low=scaled.min(axis=0).tolist(),
            high=scaled.max(axis=0).tolist(),
        )

    def scale(self, values: np.ndarray) -> np.ndarray:
        """Windows by features, in robust deviations from training."""
        return _compress(values, np.array(self.centre), np.array(self.spread))

    def points(self, scaled: np.ndarray) -> np.ndarray:
        """Coordinates along the features that have a weight."""
        weights = np.array(self.weights)
        return np.ascontiguousarray(scaled[:, weights > 0] * weights[weights > 0])

    def excess(self, scaled: np.ndarray) -> np.ndarray:
        """How far each value lies above (or, if negative, below) the range of training, in widths of that range."""
        low, high = np.array(self.low), np.array(self.high)
        return (scaled - scaled.clip(low, high)) / (high - low)

    def outside_range(self, scaled: np.ndarray) -> np.ndarray:
        """Above 1 where over 5% of the calculators lie outside the range of training by a quarter of its width."""
        outside = (np.abs(self.excess(scaled)) > _MARGIN) * _balance(self.columns)
        return np.ascontiguousarray(outside).sum(axis=1) / _SHARE_OUTSIDE


def persistence(scaled: np.ndarray, slots: np.ndarray, lags: int) -> tuple[np.ndarray, int]:
    """Each feature's correlation between windows up to ``lags`` apart, and the number of such pairs."""
    centred = scaled - scaled.mean(axis=0)
    running, later = centred.cumsum(axis=0), slots.searchsorted(slots + lags, side="right") - 1
    pairs = max(1, int((later - np.arange(len(slots))).sum()))
    covariance = np.einsum("ij,ij->j", centred, running[later] - running) / pairs
    return covariance / centred.var(axis=0), pairs


def _lasting(scaled: np.ndarray, slots: np.ndarray, lags: int) -> np.ndarray:
    """Persistence beyond what the luckiest of many noisy features would show. If none has any, all count alike."""
    correlation, pairs = persistence(scaled, slots, lags)
    beyond_chance = (correlation - _STANDARD_ERRORS / np.sqrt(pairs)).clip(0)
    return beyond_chance if np.count_nonzero(beyond_chance) >= 2 else np.ones(len(correlation))


def _balance(columns: Sequence[str]) -> np.ndarray:
    """Shares by which a calculator of 400 columns counts no more than a calculator of one."""
    calculators = [(stream, feature.partition("__")[0]) for stream, feature in map(split_column, columns)]
    sizes = Counter(calculators)
    return np.array([1 / sizes[calculator] for calculator in calculators]) / len(sizes)


def _compress(values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Robust deviations, logarithmic far out, so that one wild window does not take a map to itself."""
    return np.nan_to_num(np.arcsinh((values - centre) / spread), nan=0.0, posinf=0.0, neginf=0.0)
