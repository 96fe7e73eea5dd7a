"""Penalised logistic regression, as the hybrid needs it: with an offset, signs that can be fixed, and missing inputs.

Sums avoid BLAS, whose rounding depends on the batch and the thread count, so a forecast equals its replay exactly.
"""

import numpy as np
from scipy.special import expit

from eruptcast.config.base import Settings

_WIDEST_DEVIATIONS = 4.0


class Logistic(Settings):
    """Inputs are held within their training range and standardised. A missing one counts as its mean."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    mean: tuple[float, ...]
    slope: tuple[float, ...]
    intercept: float

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        terms = np.nan_to_num(inputs.clip(self.low, self.high) - self.mean) * self.slope
        return self.intercept + np.ascontiguousarray(terms).sum(axis=1)


def fit_logistic(
    inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, ridge: float, *, non_negative: bool = False
) -> Logistic:
    """Fit on times by inputs, which may hold NaN. ``ridge`` is in the units of ``weights``."""
    known = np.isfinite(inputs)
    mass = (known * weights[:, None]).sum(axis=0).clip(1e-300)
    mean = np.nansum(inputs * weights[:, None], axis=0) / mass
    deviation = np.sqrt(np.nansum((inputs - mean) ** 2 * weights[:, None], axis=0) / mass)
    low = np.fmax(np.fmin.reduce(inputs), mean - _WIDEST_DEVIATIONS * deviation)
    high = np.fmin(np.fmax.reduce(inputs), mean + _WIDEST_DEVIATIONS * deviation)
    deviation[deviation < 1e-9] = np.inf
    rate = np.average(labels, weights=weights).clip(1e-9, 1 - 1e-9)
    offset = float(np.log(rate / (1 - rate)))
    standard = np.nan_to_num(inputs.clip(low, high) - mean) / deviation
    shift, slope = solve(standard, labels, weights, offset, ridge=ridge, non_negative=non_negative)
    return Logistic(low=low, high=high, mean=mean, slope=slope / deviation, intercept=offset + shift)


def solve(
    inputs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    offset: float,
    *,
    ridge: float,
    non_negative: bool,
    lasso: float = 0.0,
    intercept_ridge: float = 1e-3,
) -> tuple[float, np.ndarray]:
    """The intercept, added to ``offset``, and the slopes. The lasso is for ``non_negative`` slopes."""
    from scipy.optimize import minimize

    design = np.vstack([np.ones(len(inputs)), inputs.T])
    squared, linear = (
        np.r_[first, np.full(inputs.shape[1], rest)] for first, rest in ((intercept_ridge, ridge), (0, lasso))
    )

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = offset + np.einsum("f,fn->n", coefficients, design)
        chance = expit(log_odds)
        value = -(weights * np.log(np.where(labels, chance, 1 - chance) + 1e-300)).sum()
        gradient = np.einsum("fn,n->f", design, weights * (chance - labels))
        penalty = (squared * coefficients / 2 + linear) * coefficients
        return value + penalty.sum(), gradient + squared * coefficients + linear

    bounds = [(None, None)] + [(0 if non_negative else None, None)] * inputs.shape[1]
    best = minimize(loss, np.zeros(len(design)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return float(best[0]), best[1:]
