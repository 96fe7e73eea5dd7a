"""Autoregression and the augmented Dickey-Fuller test.

A window whose regressors are nearly dependent has no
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
from eruptcast.feature_extraction.calculators.gram import autoregressions, unit_root_tests


@calculator(coeff=INDEX, k=COUNT)
def ar_coefficient(batch: Batch, coeff: Array, *, k: int) -> Array:
    """The constant (0) and the weights of an autoregression on ``k`` earlier values."""
    if batch.length < 2 * k + 1:
        return batch.filled(0) + np.where(coeff == k, 0, np.nan)
    fits = batch.untiled(autoregressions(*_tiles(batch), k))
    for row in np.isnan(fits[:, 0]).nonzero()[0]:
        lagged = sliding_window_view(batch.values[row], k + 1)[:, ::-1]
        design = np.column_stack([np.ones(len(lagged)), lagged[:, 1:]])
        fits[row] = _pseudo_fit(design, lagged[:, 0].copy())[0]
    return pick(fits, coeff)


@calculator(attr=("teststat", "usedlag", "pvalue"), autolag=("AIC", "BIC", "None"))
def augmented_dickey_fuller(batch: Batch, attr: Array, *, autolag: str) -> Array:
    """The test of whether the window wanders like a random walk, as in statsmodels."""
    longest = min(math.ceil(12 * (batch.length / 100) ** 0.25), batch.length // 2 - 2)
    if longest < 0:
        return batch.filled(np.nan)
    shortest = longest if autolag == "None" else 0
    penalty = math.log(batch.length - 1 - longest) if autolag == "BIC" else 2.0
    tests = batch.untiled(unit_root_tests(*_tiles(batch), shortest, longest, penalty))
    for row in np.isnan(tests[:, 0]).nonzero()[0]:
        if batch.changes[row].any():
            if np.isnan(tests[row, 1]):
                tests[row, 1] = _pseudo_lags(batch.values[row], shortest, longest, penalty)
            tests[row, 0] = _pseudo_statistic(batch.values[row], int(tests[row, 1]))
    tests[:, 2] = _mackinnon(tests[:, 0].copy())
    return tests[:, attr]


def _tiles(batch: Batch) -> tuple[Array, Array, Array]:
    return batch.tiles("centred"), batch.tiles("changes"), batch.tiles("mean")


@kernel
def _mackinnon(statistics: Array) -> Array:
    """The p-value of each statistic, by MacKinnon's (1994) surface for one series and a constant."""
    p = np.empty(len(statistics))
    for i, t in enumerate(statistics):
        z = (
            2.1659 + t * (1.4412 + t * 0.038269)
            if t <= -1.61
            else 1.7339 + t * (0.93202 + t * (-0.12745 - t * 0.010368))
        )
        p[i] = 0.0 if t < -18.83 else 1.0 if t > 2.74 else math.erfc(-z / math.sqrt(2)) / 2
    return p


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
