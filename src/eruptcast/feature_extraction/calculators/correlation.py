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


@kernel
def dot(first: Array, second: Array) -> float:
    """Four running sums in a fixed order: fast, and unlike BLAS the same on every CPU."""
    a = b = c = d = 0.0
    blocks = len(first) >> 2
    for block in range(blocks):
        i = np.uint64(4 * block)
        a += first[i] * second[i]
        b += first[i + np.uint64(1)] * second[i + np.uint64(1)]
        c += first[i + np.uint64(2)] * second[i + np.uint64(2)]
        d += first[i + np.uint64(3)] * second[i + np.uint64(3)]
    for j in range(4 * blocks, len(first)):
        a += first[j] * second[j]
    return (a + b) + (c + d)


@kernel
def _autocovariances(centred: Array, lags: Array) -> Array:
    """The mean product at each lag; NaN for a lag as long as the window."""
    result = np.empty((len(centred), len(lags)))
    for row in range(len(centred)):
        for column in range(len(lags)):
            pairs = max(0, centred.shape[1] - lags[column])
            result[row, column] = dot(centred[row][:pairs], centred[row][lags[column] :]) / pairs
    return result


@calculator(lag=INDEX)
def autocorrelation(batch: Batch, lag: Array) -> Array:
    return np.where(batch.variance <= 1e-8, np.nan, _autocovariances(batch.centred, lag) / batch.variance)


def _correlogram(batch: Batch, lags: int) -> Array:
    return _autocovariances(batch.centred, np.arange(1, lags + 1)) / batch.variance


@calculator(f_agg=("mean", "median", "var", "std"), maxlag=COUNT)
def agg_autocorrelation(batch: Batch, *, f_agg: str, maxlag: int) -> Array:
    if batch.length == 1:
        return batch.filled(0)
    correlations = batch.share(_correlogram, min(maxlag, batch.length - 1))
    return np.where(batch.variance < 1e-10, 0.0, getattr(np, f_agg)(correlations, axis=1, keepdims=True))


@calculator(lag=INDEX)
def partial_autocorrelation(batch: Batch, lag: Array) -> Array:
    longest = batch.length // 2 - 1
    if longest < 1:
        return batch.filled(np.nan)
    return pick(_levinson(_autocovariances(batch.centred, np.arange(min(lag.max(), longest) + 1))), lag)


@kernel
def _levinson(covariances: Array) -> Array:
    """Partial autocorrelations by the Levinson-Durbin recursion."""
    partial = np.empty(covariances.shape)
    weights, earlier = np.empty(covariances.shape[1]), np.empty(covariances.shape[1])
    for row in range(len(covariances)):
        partial[row, 0], error = 1.0, covariances[row, 0]
        for order in range(1, covariances.shape[1]):
            explained = 0.0
            for j in range(1, order):
                explained += weights[j] * covariances[row, order - j]
                earlier[j] = weights[j]
            reflection = (covariances[row, order] - explained) / error
            for j in range(1, order):
                weights[j] -= reflection * earlier[order - j]
            partial[row, order] = weights[order] = reflection
            error *= 1 - reflection * reflection
    return partial


def _triples(batch: Batch, lag: int) -> list[Array]:
    count = batch.length - 2 * lag
    return [batch.values[:, start : start + count] for start in (0, lag, 2 * lag)]


@calculator(lag=INDEX)
def c3(batch: Batch, *, lag: int) -> Array:
    if 2 * lag >= batch.length:
        return batch.filled(0)
    first, second, third = _triples(batch, lag)
    return average(third * second * first)


@calculator(lag=INDEX)
def time_reversal_asymmetry_statistic(batch: Batch, *, lag: int) -> Array:
    if 2 * lag >= batch.length:
        return batch.filled(0)
    first, second, third = _triples(batch, lag)
    return average(third * third * second - second * first * first)
