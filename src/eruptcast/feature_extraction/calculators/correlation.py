"""Calculators of how a window resembles itself at a lag."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    INDEX,
    Array,
    Batch,
    average,
    calculator,
    pick,
)
from eruptcast.feature_extraction.calculators.distribution import median
from eruptcast.feature_extraction.calculators.tiles import dot
from eruptcast.simd import LANES, load, spread, store


@kernel
def _mean_products(tiles: Array, lags: Array) -> Array:
    result = np.empty((len(lags), len(tiles) * LANES))
    for tile in range(len(tiles)):
        x = tiles[tile]
        for column in range(len(lags)):
            pairs = max(0, len(x) - lags[column])
            store(result, (column, tile * LANES), dot(x, 0, x, lags[column], pairs) / pairs)
    return result


def _autocovariances(batch: Batch, lags: Array) -> Array:
    """The mean product at each lag; NaN for a lag as long as the window."""
    return batch.untiled(_mean_products(batch.tiles("centred"), lags))


@calculator(lag=INDEX)
def autocorrelation(batch: Batch, lag: Array) -> Array:
    """The correlation of the window with itself, ``lag`` samples later."""
    return np.where(batch.variance <= 1e-8, np.nan, _autocovariances(batch, lag) / batch.variance)


def _correlogram(batch: Batch, lags: int) -> Batch:
    return Batch(np.divide(_autocovariances(batch, np.arange(1, lags + 1)), batch.variance, order="C"))


@calculator(f_agg=("mean", "median", "var", "std"), maxlag=COUNT)
def agg_autocorrelation(batch: Batch, *, f_agg: str, maxlag: int) -> Array:
    """A summary of the autocorrelations at the lags from 1 to ``maxlag``."""
    if batch.length == 1:
        return batch.filled(0)
    correlations = batch.share(_correlogram, min(maxlag, batch.length - 1))
    summary = (
        median(correlations) if f_agg == "median" else correlations.mean if f_agg == "mean" else correlations.variance
    )
    summary = np.where(np.isnan(correlations.mean), np.nan, np.sqrt(summary) if f_agg == "std" else summary)
    return np.where(batch.variance < 1e-10, 0.0, summary)


@calculator(lag=INDEX)
def partial_autocorrelation(batch: Batch, lag: Array) -> Array:
    """The autocorrelation at a lag that shorter lags do not explain."""
    longest = batch.length // 2 - 1
    if longest < 1:
        return batch.filled(np.nan)
    covariances = _mean_products(batch.tiles("centred"), np.arange(min(lag.max(), longest) + 1))
    return pick(batch.untiled(_levinson(covariances)), lag)


@kernel
def _levinson(covariances: Array) -> Array:
    """Partial autocorrelations by the Levinson-Durbin recursion."""
    partial = np.empty(covariances.shape)
    weights, earlier = np.empty((len(covariances), LANES)), np.empty((len(covariances), LANES))
    for first in range(0, covariances.shape[1], LANES):
        store(partial, (0, first), 1.0)
        error = load(covariances, (0, first))
        for order in range(1, len(covariances)):
            explained = spread(0.0)
            for j in range(1, order):
                explained += load(weights, j) * load(covariances, (order - j, first))
                store(earlier, j, load(weights, j))
            reflection = (load(covariances, (order, first)) - explained) / error
            for j in range(1, order):
                store(weights, j, load(weights, j) - reflection * load(earlier, order - j))
            store(weights, order, reflection)
            store(partial, (order, first), reflection)
            error *= 1.0 - reflection * reflection
    return partial


@calculator(lag=INDEX)
def c3(batch: Batch, *, lag: int) -> Array:
    """The mean product of three samples ``lag`` apart (Schreiber and Schmitz 1997)."""
    return average(_triple_products(batch.values, lag, False)) if 2 * lag < batch.length else batch.filled(0)


@calculator(lag=INDEX)
def time_reversal_asymmetry_statistic(batch: Batch, *, lag: int) -> Array:
    """How much the window differs from itself played backwards (Fulcher and Jones 2014)."""
    return average(_triple_products(batch.values, lag, True)) if 2 * lag < batch.length else batch.filled(0)


@kernel
def _triple_products(values: Array, lag: int, reversal: bool) -> Array:
    terms, apart = np.empty((len(values), values.shape[1] - 2 * lag)), np.uint64(lag)
    for row in range(len(values)):
        for i in range(np.uint64(terms.shape[1])):
            first, second, third = values[row, i], values[row, i + apart], values[row, i + apart + apart]
            terms[row, i] = third * third * second - second * first * first if reversal else third * second * first
    return terms
