"""Renewal models: the chance that a cycle ends within the horizon, given that it has lasted this long.

The Fréchet fit is the Steamboat paper's baseline. The recent one follows drift, and can run on any quantity
that grows through a cycle, of which time is only one.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp, softmax, stdtr

from eruptcast.config.base import Settings

REMEMBERED_CYCLES = 15
_HALF_LIFE_CYCLES = 3.5
_TAIL_DEGREES = 4
_SHAPES = (0.1, 25.0)
_SUREST = 1e-4


class Frechet(Settings):
    shape: float
    scale_hours: float

    def probability(self, elapsed_hours: np.ndarray, horizon_hours: float) -> np.ndarray:
        """``1 - S(elapsed + horizon) / S(elapsed)``."""
        with np.errstate(divide="ignore", over="ignore"):
            now, later = (
                -np.expm1(-((hours / self.scale_hours) ** -self.shape))
                for hours in (elapsed_hours, elapsed_hours + horizon_hours)
            )
        return (1 - later / now).clip(_SUREST, 1 - _SUREST)


def fit_frechet(reposes_hours: np.ndarray) -> Frechet | None:
    """The maximum-likelihood fit, or None for fewer than two reposes."""
    from scipy.optimize import brentq

    logs = -np.log(reposes_hours[reposes_hours > 0])
    if len(logs) < 2:
        return None

    def slope(shape: float) -> float:
        return float(1 / shape + logs.mean() - (softmax(shape * logs) * logs).sum())

    low, high = _SHAPES
    shape = high if slope(high) > 0 else low if slope(low) < 0 else brentq(slope, low, high)
    return Frechet(shape=shape, scale_hours=np.exp((np.log(len(logs)) - logsumexp(shape * logs)) / shape))


def recent(values: np.ndarray, count: int) -> np.ndarray:
    """For each cycle, the values at the ``count`` onsets before it, oldest first, on a new last axis."""
    padding = np.full((count, *values.shape[1:]), np.nan)
    return np.ascontiguousarray(sliding_window_view(np.concatenate([padding, values]), count, axis=0))


def recent_fit(values: np.ndarray) -> np.ndarray:
    """For each cycle, the centre, variance and effective count of a Student fit to the onsets before it."""
    past = recent(values, REMEMBERED_CYCLES)
    weights = np.isfinite(past) * 0.5 ** (np.arange(REMEMBERED_CYCLES)[::-1] / _HALF_LIFE_CYCLES)
    past, total, trust = np.nan_to_num(past), weights.sum(-1, keepdims=True), weights
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(8):
            centre = (trust * past).sum(-1, keepdims=True) / trust.sum(-1, keepdims=True)
            squares = (past - centre) ** 2
            variance = np.maximum((trust * squares).sum(-1, keepdims=True) / total, 1e-12)
            trust = weights * (_TAIL_DEGREES + 1) / (_TAIL_DEGREES + squares / variance)
        return np.stack([centre, variance, total**2 / (weights**2).sum(-1, keepdims=True)])[..., 0]


def recent_hazard(now: np.ndarray, later: np.ndarray, fit: np.ndarray, prior_spread: np.ndarray | float) -> np.ndarray:
    """The chance that the onset comes between two readings of a clock. The prior counts as one more cycle."""
    centre, variance, count = fit
    spread = np.sqrt((variance + prior_spread**2 / count) * (1 + 1 / count))
    survived, will_survive = (stdtr(_TAIL_DEGREES, (centre - reading) / spread) for reading in (now, later))
    return 1 - will_survive / np.maximum(survived, 1e-300)
