"""Autoregression and the augmented Dickey-Fuller test.

Both regress a window's steps on a constant, its level and its earlier steps, so one Cholesky factor of a
lagged Gram matrix serves both, at every lag order. A window whose regressors are nearly dependent has no
single answer; it gets statsmodels' answer, from the pseudo-inverse.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    INDEX,
    Array,
    Batch,
    calculator,
    pick,
)
from eruptcast.feature_extraction.calculators.correlation import dot

_LEAST_PIVOT = 1e-7
"""The share of a regressor's variation that the earlier ones must leave unexplained."""
_DIGITS_LOST, _RANK_LOST = 1e7, 1e12
"""The condition numbers past which statsmodels' rounding shows in its result, and in its choice of regressors."""


@calculator(coeff=INDEX, k=COUNT)
def ar_coefficient(batch: Batch, coeff: Array, *, k: int) -> Array:
    if batch.length < 2 * k + 1:
        return batch.filled(0) + np.where(coeff == k, 0, np.nan)
    fits = _autoregressions(batch.centred, batch.changes, batch.mean[:, 0].copy(), k)
    for row in np.isnan(fits[:, 0]).nonzero()[0]:
        lagged = sliding_window_view(batch.values[row], k + 1)[:, ::-1]
        design = np.column_stack([np.ones(len(lagged)), lagged[:, 1:]])
        fits[row] = _pseudo_fit(design, lagged[:, 0].copy())[0]
    return pick(fits, coeff)


@calculator(attr=("teststat", "usedlag", "pvalue"), autolag=("AIC", "BIC", "None"))
def augmented_dickey_fuller(batch: Batch, attr: Array, *, autolag: str) -> Array:
    longest = min(math.ceil(12 * (batch.length / 100) ** 0.25), batch.length // 2 - 2)
    if longest < 0:
        return batch.filled(np.nan)
    shortest = longest if autolag == "None" else 0
    penalty = math.log(batch.length - 1 - longest) if autolag == "BIC" else 2.0
    tests = _unit_root_tests(batch.centred, batch.changes, batch.mean[:, 0].copy(), shortest, longest, penalty)
    for row in np.isnan(tests[:, 0]).nonzero()[0]:
        if batch.changes[row].any():
            if np.isnan(tests[row, 1]):
                tests[row, 1] = _pseudo_lags(batch.values[row], shortest, longest, penalty)
            tests[row, 0] = _pseudo_statistic(batch.values[row], int(tests[row, 1]))
    tests[:, 2] = [_mackinnon(statistic) for statistic in tests[:, 0].tolist()]
    return tests[:, attr]


def _mackinnon(t: float) -> float:
    """The p-value of the statistic, by MacKinnon's (1994) surface for one series and a constant."""
    if t < -18.83 or t > 2.74:
        return float(t > 0)
    z = 2.1659 + t * (1.4412 + t * 0.038269) if t <= -1.61 else 1.7339 + t * (0.93202 + t * (-0.12745 - t * 0.010368))
    return math.erfc(-z / math.sqrt(2)) / 2


@kernel
def _factor(level: Array, steps: Array, mean: float, lags: int) -> tuple[Array, float]:
    """The Cholesky factor for (1, level, earlier steps, step), and the condition of the fit: infinite if unsound."""
    end, size = len(steps), lags + 3
    gram = np.zeros((size, size))
    ones, levels = np.empty(end - lags), level[lags:end]
    for t in range(len(ones)):
        ones[t] = 1.0
    gram[0, 0], gram[1, 0], gram[1, 1] = len(ones), dot(ones, levels), dot(levels, levels)
    for apart in range(lags + 1):
        place, shifted = apart + 1 if apart else size - 1, steps[lags - apart : end - apart]
        gram[place, 0], gram[place, 1] = dot(shifted, ones), dot(shifted, levels)
        # Pairs of lags the same distance apart share most terms. Nothing is subtracted, so a spike costs no digits.
        stop = end - lags + apart
        common = dot(steps[lags:stop], steps[lags - apart : stop - apart])
        for near in range(lags - apart + 1):
            head = dot(steps[lags - near : lags], steps[lags - near - apart :])
            tail = dot(steps[stop : end - near], steps[stop - apart :])
            a, b = near + 1 if near else size - 1, near + apart + 1 if near + apart else size - 1
            gram[max(a, b), min(a, b)] = common + head + tail
    spread, least, sound = gram[1, 1] / len(ones), np.inf, True
    for i in range(size):
        whole = gram[i, i]
        for j in range(i + 1):
            left = gram[i, j] - dot(gram[i][:j], gram[j][:j])
            gram[i, j] = left / gram[j, j] if j < i else math.sqrt(left)
        sound &= gram[i, i] * gram[i, i] > _LEAST_PIVOT * whole
        least = min(least, gram[i, i] / math.sqrt(len(ones))) if i else least
    # statsmodels works on the values as they are, and drops what is tiny beside their offset or beside 1.
    condition = math.sqrt(size * (1 + mean * mean + spread)) / min(1.0, least / max(1.0, abs(mean)))
    return gram, condition if sound and abs(mean) * _LEAST_PIVOT < least else np.inf


@kernel
def _solve(factor: Array, target: Array) -> Array:
    """The weights of the regressors, from the factor and the target's coordinates in it."""
    weights = np.zeros(len(factor))
    for i in range(len(factor) - 2, -1, -1):
        left = target[i]
        for j in range(i + 1, len(factor) - 1):
            left -= factor[j, i] * weights[j]
        weights[i] = left / factor[i, i]
    return weights


@kernel
def _autoregressions(centred: Array, changes: Array, means: Array, order: int) -> Array:
    """The constant and the weights of earlier values, rearranged from those of the level and earlier steps."""
    fits = np.empty((len(centred), order + 1))
    for row in range(len(centred)):
        factor, condition = _factor(centred[row], changes[row], means[row], order - 1)
        weights = _solve(factor, factor[-1])
        fits[row, 0] = weights[0] - weights[1] * means[row] if condition < _DIGITS_LOST else np.nan
        fits[row, 1] = 1 + weights[1] + weights[2]
        for lag in range(2, order + 1):
            fits[row, lag] = weights[lag + 1] - weights[lag]
    return fits


@kernel
def _unit_root_tests(
    centred: Array, changes: Array, means: Array, shortest: int, longest: int, penalty: float
) -> Array:
    """The t statistic of the level, and the lag order with the best information criterion. NaN if in doubt."""
    tests = np.empty((len(centred), 3))
    for row in range(len(centred)):
        tests[row, 0] = tests[row, 1] = np.nan
        factor, condition = _factor(centred[row], changes[row], means[row], longest)
        if not condition < _RANK_LOST:
            continue
        best, chosen, residual = np.inf, longest, 0.0
        for lags in range(longest, shortest - 1, -1):
            residual += factor[-1, lags + 2] * factor[-1, lags + 2]
            criterion = (changes.shape[1] - longest) * math.log(residual) + penalty * lags
            if criterion <= best:
                best, chosen = criterion, lags
        factor, condition = _factor(centred[row], changes[row], means[row], chosen)
        unit = np.zeros(chosen + 2)  # the level's column of the factor's inverse
        for i in range(1, chosen + 2):
            unit[i] = ((i == 1) - dot(unit[:i], factor[i][:i])) / factor[i, i]
        error = factor[-1, -1] * math.sqrt(dot(unit, unit) / (changes.shape[1] - 2 * chosen - 2))
        tests[row, 0], tests[row, 1] = dot(unit, factor[-1]) / error if condition < _DIGITS_LOST else np.nan, chosen
    return tests


def _pseudo_fit(design: Array, target: Array) -> tuple[Array, Array, Any, int]:
    """Least squares of least norm: the weights, the pseudo-inverse, the residual sum of squares, the rank."""
    if not np.isfinite(design).all():
        return np.full(design.shape[1], np.nan), design.T, np.nan, 0
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    inverse = np.dot(right.T, np.where(singular > 1e-15 * singular[0], 1 / singular, 0)[:, None] * left.T)
    weights = np.dot(inverse, target)
    residuals = target - np.dot(design, weights)
    rank = np.count_nonzero(singular > singular[0] * len(singular) * np.finfo(np.float64).eps)
    return weights, inverse, np.dot(residuals, residuals), int(rank)


def _regressors(window: Array, lags: int) -> tuple[Array, list[Array], Array]:
    """The level and earlier steps, a column of ones unless one of those is constant, and the step."""
    lagged = sliding_window_view(np.diff(window), lags + 1)[:, ::-1]
    design = np.column_stack([window[lags:-1], lagged[:, 1:]])
    has_constant = ((design == design[0]).all(axis=0) & (design[0] != 0)).any()
    return design, [] if has_constant else [np.ones(len(design))], lagged[:, 0].copy()


def _pseudo_lags(window: Array, shortest: int, longest: int, penalty: float) -> int:
    design, constant, target = _regressors(window, longest)
    design = np.column_stack([*constant, design])
    criteria = []
    for lags in range(shortest, longest + 1):
        *_, residual, rank = _pseudo_fit(design[:, : len(constant) + 1 + lags], target)
        half = len(target) / 2  # orders of equal rank may tie, so this rounds as statsmodels rounds
        likelihood = -half * np.log(2 * np.pi) - half * np.log(residual / len(target)) - half
        criteria.append((-2 * likelihood + penalty * rank, lags))
    return min(criteria)[1]


def _pseudo_statistic(window: Array, lags: int) -> float:
    design, constant, target = _regressors(window, lags)
    weights, inverse, residual, rank = _pseudo_fit(np.column_stack([design, *constant]), target)
    return weights[0] / np.sqrt(np.dot(inverse[0], inverse[0]) * residual / (len(target) - rank))
