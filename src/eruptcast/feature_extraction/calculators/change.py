"""Calculators of the steps between neighbouring samples."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import FLAG, SHARE, Array, Batch, calculator, quantiles, total


@calculator()
def absolute_sum_of_changes(batch: Batch) -> Array:
    return total(np.abs(batch.changes))


@calculator()
def mean_abs_change(batch: Batch) -> Array:
    return batch.share(absolute_sum_of_changes) / (batch.length - 1)


@calculator()
def mean_change(batch: Batch) -> Array:
    return (batch.values[:, -1:] - batch.values[:, :1]) / (batch.length - 1)


@calculator()
def mean_second_derivative_central(batch: Batch) -> Array:
    if batch.length < 3:
        return batch.filled(np.nan)
    x = batch.values
    return (x[:, -1:] - x[:, -2:-1] - x[:, 1:2] + x[:, :1]) / (2 * (batch.length - 2))


@calculator(normalize=FLAG)
def cid_ce(batch: Batch, *, normalize: bool) -> Array:
    steps = batch.changes / np.where(batch.variance == 0, np.inf, batch.deviation) if normalize else batch.changes
    return np.sqrt(total(steps * steps))


@calculator(ql=SHARE, qh=SHARE, isabs=FLAG, f_agg=("mean", "var"))
def change_quantiles(batch: Batch, ql: Array, qh: Array, isabs: Array, f_agg: Array) -> Array:
    low, high = quantiles(batch.sorted, ql), quantiles(batch.sorted, qh)
    return np.where(ql < qh, _corridor_changes(batch.values, low, high, 2 * isabs + f_agg), 0.0)


@kernel
def _corridor_changes(values: Array, low: Array, high: Array, statistic: Array) -> Array:
    """Of the steps that start and end in [low, high]: the mean and variance (0, 1), and their sizes' (2, 3)."""
    result = np.empty(low.shape)
    steps, found = np.empty(values.shape[1]), np.empty(4)
    for row in range(len(values)):
        x, floor, ceiling = values[row], np.nan, np.nan
        for column in range(len(statistic)):
            if low[row, column] != floor or high[row, column] != ceiling:
                floor, ceiling = low[row, column], high[row, column]
                count, before, was_inside = np.uint64(0), 0.0, False
                for i in range(len(x)):
                    inside = (floor <= x[i]) & (x[i] <= ceiling)
                    steps[count] = x[i] - before
                    count += np.uint64(inside & was_inside)
                    before, was_inside = x[i], inside
                mean = size = spread = size_spread = 0.0
                for j in range(count):
                    mean += steps[j]
                    size += abs(steps[j])
                divisor = max(1.0, float(count))
                mean, size = mean / divisor, size / divisor
                for j in range(count):
                    spread += (steps[j] - mean) * (steps[j] - mean)
                    size_spread += (abs(steps[j]) - size) * (abs(steps[j]) - size)
                found[0], found[1], found[2], found[3] = mean, spread / divisor, size, size_spread / divisor
            result[row, column] = found[statistic[column]]
    return result
