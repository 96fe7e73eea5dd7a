"""Penalised logistic regression, as the hybrid needs it: with an offset, signs that can be fixed, and missing inputs.

Sums avoid BLAS, whose rounding depends on the batch and the thread count, so a forecast equals its replay exactly.
"""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.config.base import Settings

_WIDEST_DEVIATIONS = 4.0
_MOST_STEPS, _MOST_SWEEPS, _TOLERANCE = 50, 500, 1e-9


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
    low, high, mean, deviation, standard = _standardise(np.ascontiguousarray(inputs.T, float), weights.astype(float))
    rate = np.average(labels, weights=weights).clip(1e-9, 1 - 1e-9)
    offset = float(np.log(rate / (1 - rate)))
    shift, slope = solve(standard.T, labels, weights, offset, ridge=ridge, non_negative=non_negative)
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
    design = np.ones((1 + inputs.shape[1], len(inputs)))
    design[1:] = inputs.T
    squared, linear, least = np.empty((3, len(design)))
    squared[0], linear[0], least[0] = intercept_ridge, 0, -np.inf
    squared[1:], linear[1:], least[1:] = ridge, lasso, 0 if non_negative else -np.inf
    best = _newton(design, labels.astype(float), weights.astype(float), float(offset), squared, linear, least)
    return float(best[0]), best[1:]


@kernel
def _standardise(inputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """For inputs by times: each one's limits, weighted mean and deviation, and the inputs in those deviations."""
    count, times = inputs.shape
    low, high, mean, deviation = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    standard = np.zeros((count, times))
    for f in range(count):
        mass, total, squares, lowest, highest = 1e-300, 0.0, 0.0, np.inf, -np.inf
        for n in range(times):
            value = inputs[f, n]
            if np.isfinite(value):
                mass, total = mass + weights[n], total + weights[n] * value
                lowest, highest = min(lowest, value), max(highest, value)
        mean[f] = total / mass
        for n in range(times):
            if np.isfinite(inputs[f, n]):
                squares += weights[n] * (inputs[f, n] - mean[f]) ** 2
        spread = np.sqrt(squares / mass)
        low[f] = min(max(lowest, mean[f] - _WIDEST_DEVIATIONS * spread), mean[f])
        high[f] = max(min(highest, mean[f] + _WIDEST_DEVIATIONS * spread), mean[f])
        deviation[f] = np.inf if spread < 1e-9 else spread
        for n in range(times):
            if not np.isnan(inputs[f, n]):
                standard[f, n] = (min(max(inputs[f, n], low[f]), high[f]) - mean[f]) / deviation[f]
    return low, high, mean, deviation, standard


@kernel
def _newton(
    design: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    offset: float,
    squared: np.ndarray,
    linear: np.ndarray,
    least: np.ndarray,
) -> np.ndarray:
    """Minimise the penalised log loss, with no coefficient below its least. A step that overshoots is halved."""
    count, times = design.shape
    best, trial, step, lowest = np.zeros(count), np.zeros(count), np.zeros(count), np.inf
    gradient, hessian = np.empty(count), np.empty((count, count))
    error, curvature, weighted = np.empty(times), np.empty(times), np.empty(times)
    for _ in range(_MOST_STEPS):
        loss = 0.0
        for f in range(count):
            trial[f] = best[f] + step[f]
            loss += (squared[f] * trial[f] / 2 + linear[f]) * trial[f]
        for n in range(times):
            log_odds = offset
            for f in range(count):
                log_odds += trial[f] * design[f, n]
            small = np.exp(-abs(log_odds))
            chance = (1 if log_odds > 0 else small) / (1 + small)
            loss += weights[n] * (np.log1p(small) + max(log_odds, 0.0) - labels[n] * log_odds)
            error[n], curvature[n] = weights[n] * (chance - labels[n]), weights[n] * chance * (1 - chance)
        if not loss <= lowest:
            for f in range(count):
                step[f] /= 2
            continue
        lowest = loss
        for f in range(count):
            best[f], gradient[f] = trial[f], _dot(design[f], error) + squared[f] * trial[f] + linear[f]
            for n in range(times):
                weighted[n] = design[f, n] * curvature[n]
            for g in range(f + 1):
                hessian[f, g] = hessian[g, f] = _dot(weighted, design[g])
            hessian[f, f] += squared[f] + 1e-12
        _bounded_step(gradient, hessian, best, least, step)
        if -_dot(gradient, step) < _TOLERANCE:
            break
    return best


@kernel
def _bounded_step(
    gradient: np.ndarray, hessian: np.ndarray, start: np.ndarray, least: np.ndarray, step: np.ndarray
) -> None:
    """Fill ``step`` with the minimum of the quadratic within the bounds, by coordinate descent."""
    for f in range(len(step)):
        step[f] = 0
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for f in range(len(step)):
            new = max(least[f] - start[f], step[f] - (gradient[f] + _dot(hessian[f], step)) / hessian[f, f])
            moved, step[f] = max(moved, abs(new - step[f])), new
        if moved < 1e-8:
            break


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for n in range(len(a)):
        total += a[n] * b[n]
    return total
