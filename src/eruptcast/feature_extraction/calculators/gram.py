"""Regress a window's steps on a constant, its level and its earlier steps, for a tile of windows at once.

One Cholesky factor of the lagged Gram matrix serves autoregression and the Dickey-Fuller test, at every lag order.
Its rows are the constant, the level, each earlier step, and last the step itself.
"""

import math
from typing import Any

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.tiles import dot
from eruptcast.simd import LANES, load, magnitude, root, spread, store, where

_LEAST_PIVOT = 1e-7
"""The share of a regressor's variation that the earlier ones must leave unexplained."""
_DIGITS_LOST, _RANK_LOST = 1e7, 1e12
"""The condition numbers past which statsmodels' rounding shows in its result, and in its choice of regressors."""


@kernel
def _fill_gram(level: np.ndarray, steps: np.ndarray, ones: np.ndarray, gram: np.ndarray) -> None:
    """The lower triangle, over the samples that have every earlier step."""
    end, last, lags = len(steps), len(gram) - 1, len(gram) - 3
    store(gram, (0, 0), end - lags)
    store(gram, (1, 0), dot(ones, lags, level, lags, end - lags))
    store(gram, (1, 1), dot(level, lags, level, lags, end - lags))
    for apart in range(lags + 1):
        place = apart + 1 if apart else last
        store(gram, (place, 0), dot(steps, lags - apart, ones, lags, end - lags))
        store(gram, (place, 1), dot(steps, lags - apart, level, lags, end - lags))
        # Pairs of lags the same distance apart share most terms. Nothing is subtracted, so a spike costs no digits.
        common, tail = dot(steps, lags, steps, lags - apart, end - 2 * lags + apart), spread(0.0)
        for near in range(lags - apart + 1):
            store(gram, (near + apart + 1, near + 1) if near else (last, place), common)
            if near < lags - apart:
                common += load(steps, lags - near - 1) * load(steps, lags - near - 1 - apart)
        for near in range(lags - apart - 1, -1, -1):
            tail += load(steps, end - near - 1) * load(steps, end - near - 1 - apart)
            entry = (near + apart + 1, near + 1) if near else (last, place)
            store(gram, entry, load(gram, entry) + tail)


@kernel
def _add_early_samples(level: np.ndarray, steps: np.ndarray, lags: Any, gram: np.ndarray, row: np.ndarray) -> None:
    """Add the samples that a window can use if it reads only ``lags`` earlier steps."""
    last = len(gram) - 1
    for t in range(last - 2):
        used = lags <= t
        store(row, 0, where(used, 1.0, 0.0))
        store(row, 1, where(used, load(level, t), 0.0))
        for lag in range(last - 1):
            store(row, lag + 1 if lag else last, where(used & (lags >= lag), load(steps, max(0, t - lag)), 0.0))
        for i in range(last + 1):
            if i <= t + 1 or i == last:
                for j in range(i + 1):
                    store(gram, (i, j), load(gram, (i, j)) + load(row, i) * load(row, j))


@kernel
def _factorise(gram: np.ndarray, lags: Any, mean: Any, factor: np.ndarray) -> Any:
    """Fill in the Cholesky factor for ``lags`` earlier steps. Returns the fit's condition: infinite if unsound."""
    last, count = len(gram) - 1, load(gram, (0, 0))
    least, sound = spread(np.inf), count > 0.0
    for i in range(last + 1):
        used = lags >= (i - 1 if i < last else 0)
        for j in range(i + 1):
            left = where(used & (lags >= (j - 1 if j < last else 0)), load(gram, (i, j)), 1.0 if i == j else 0.0)
            for k in range(j):
                left -= load(factor, (i, k)) * load(factor, (j, k))
            store(factor, (i, j), left / load(factor, (j, j)) if j < i else root(left))
        pivot = load(factor, (i, i))
        sound &= pivot * pivot > where(used, _LEAST_PIVOT * load(gram, (i, i)), 0.0)
        if i:
            least = where(used & (pivot < least), pivot, least)
    # statsmodels works on the values as they are, and drops what is tiny beside their offset or beside 1.
    least, offset = least / root(count), magnitude(mean)
    scale = least / where(offset > 1.0, offset, 1.0)
    condition = root((lags + 3.0) * (1.0 + mean * mean + load(gram, (1, 1)) / count)) / where(scale < 1.0, scale, 1.0)
    return where(sound & (offset * _LEAST_PIVOT < least), condition, np.inf)


@kernel
def autoregressions(centred: np.ndarray, changes: np.ndarray, means: np.ndarray, order: int) -> np.ndarray:
    """The constant, NaN if in doubt, and the weights of earlier values: those of the level and steps, rearranged."""
    fits, last = np.empty((order + 1, len(centred) * LANES)), order + 1
    gram, factor = np.empty((last + 1, last + 1, LANES)), np.empty((last + 1, last + 1, LANES))
    ones, weights = np.ones(centred.shape[1:]), np.zeros((last + 1, LANES))
    for tile in range(len(centred)):
        mean, first = load(means, tile), tile * LANES
        _fill_gram(centred[tile], changes[tile], ones, gram)
        sure = _factorise(gram, spread(order - 1.0), mean, factor) < _DIGITS_LOST
        for i in range(last - 1, -1, -1):
            left = load(factor, (last, i))
            for j in range(i + 1, last):
                left -= load(factor, (j, i)) * load(weights, j)
            store(weights, i, left / load(factor, (i, i)))
        store(fits, (0, first), where(sure, load(weights, 0) - load(weights, 1) * mean, np.nan))
        store(fits, (1, first), 1.0 + load(weights, 1) + load(weights, 2))
        for lag in range(2, order + 1):
            store(fits, (lag, first), load(weights, lag + 1) - load(weights, lag))
    return fits


@kernel
def unit_root_tests(
    centred: np.ndarray, changes: np.ndarray, means: np.ndarray, shortest: int, longest: int, penalty: float
) -> np.ndarray:
    """The t statistic of the level, and the lag order with the best information criterion. NaN if in doubt."""
    tests, last = np.empty((3, len(centred) * LANES)), longest + 2
    gram, factor = np.empty((last + 1, last + 1, LANES)), np.empty((last + 1, last + 1, LANES))
    ones, unit = np.ones(centred.shape[1:]), np.empty((last + 1, LANES))
    for tile in range(len(centred)):
        mean, first = load(means, tile), tile * LANES
        _fill_gram(centred[tile], changes[tile], ones, gram)
        full_rank = _factorise(gram, spread(float(longest)), mean, factor) < _RANK_LOST
        for lane in range(LANES):
            best, best_lags, residual = np.inf, longest, 0.0
            for lags in range(longest, shortest - 1, -1):
                residual += factor[last, lags + 2, lane] * factor[last, lags + 2, lane]
                criterion = (changes.shape[1] - longest) * math.log(residual) + penalty * lags
                if criterion <= best:
                    best, best_lags = criterion, lags
            tests[1, first + lane] = best_lags
        chosen = load(tests, (1, first))
        _add_early_samples(centred[tile], changes[tile], chosen, gram, unit)
        sure = _factorise(gram, chosen, mean, factor) < _DIGITS_LOST
        weight = variance = spread(0.0)
        for i in range(1, last):  # the level's column of the factor's inverse
            left = spread(1.0 if i == 1 else 0.0)
            for j in range(1, i):
                left -= load(unit, j) * load(factor, (i, j))
            left /= load(factor, (i, i))
            store(unit, i, left)
            weight += left * load(factor, (last, i))
            variance += left * left
        error = load(factor, (last, last)) * root(variance / (changes.shape[1] - 2 - 2.0 * chosen))
        store(tests, (0, first), where(full_rank & sure, weight / error, np.nan))
        store(tests, (1, first), where(full_rank, chosen, np.nan))
    return tests
