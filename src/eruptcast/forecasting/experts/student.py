"""Student's t with four degrees of freedom, and its weighted fit, which one odd cycle does not move.

Each row of a matrix is fitted on its own, so a cycle's fit is the same whatever else is in the batch.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_DEGREES = 4
_ITERATIONS = 6
_TINY = 1e-12


def tail(z: np.ndarray) -> np.ndarray:
    """The chance of exceeding ``z``, in a closed form that stays exact far out."""
    squared = _DEGREES + z * z
    u = z / np.sqrt(squared)
    rest = np.where(z > 0, _DEGREES / (squared * (1 + np.abs(u))), 1 - u)
    return rest * rest * (2 + u) / 4


def preceding(values: np.ndarray, count: int) -> np.ndarray:
    """A view whose row ``k`` holds the ``count`` values before ``values[k]``, oldest first, padded with NaN."""
    return sliding_window_view(np.r_[np.full(count, np.nan), values], count)


def recency(count: int, half_life: float) -> np.ndarray:
    """Weights for ``count`` values, oldest first, that halve every ``half_life`` values."""
    return 0.5 ** (np.arange(count)[::-1] / half_life)


def effective_count(weights: np.ndarray) -> np.ndarray:
    """How many equally weighted values each row of weights is worth."""
    return weights.sum(axis=1) ** 2 / (weights * weights).sum(axis=1).clip(1e-300)


def fit_student(
    values: np.ndarray, weights: np.ndarray, prior_spread: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the centre and spread of the next value. The prior spread counts as one more value.

    NaN values are left out. The centre needs one value and the spread two, and they are NaN otherwise.
    """
    weights = np.isfinite(values) * weights
    values = np.where(weights > 0, values, 0.0)
    total, trust = weights.sum(axis=1), weights
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(_ITERATIONS):
            centre = (trust * values).sum(axis=1) / trust.sum(axis=1)
            squares = (values - centre[:, None]) ** 2
            variance = (trust * squares).sum(axis=1) / total + _TINY
            trust = _trust(weights, squares, variance)
        count = effective_count(weights)
        spread = np.sqrt((variance + prior_spread**2 / count) * (1 + 1 / count))
    return centre, np.where(np.count_nonzero(weights, axis=1) >= 2, spread, np.nan)


def error_spread(errors: np.ndarray, weights: np.ndarray, prior_spread: float) -> np.ndarray:
    """For each row, the spread of the next error about zero. Weights of NaN errors must be zero."""
    squares, trust = np.nan_to_num(errors) ** 2, weights
    for _ in range(_ITERATIONS):
        variance = ((trust * squares).sum(axis=1) + prior_spread**2) / (weights.sum(axis=1) + 1)
        trust = _trust(weights, squares, variance)
    return np.sqrt(variance * (1 + 1 / effective_count(weights).clip(1)))


def _trust(weights: np.ndarray, squares: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return weights * (_DEGREES + 1) / (_DEGREES + squares / variance[:, None])
