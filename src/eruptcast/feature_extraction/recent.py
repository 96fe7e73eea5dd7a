"""Student fits to what a quantity read at the last few onsets, and the chance of an onset that follows from one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtr

REMEMBERED_CYCLES = 15
_HALF_LIFE_CYCLES = 3.5
_TAIL_DEGREES = 4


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
