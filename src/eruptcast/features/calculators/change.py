"""Calculators of the steps between neighbouring samples."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.features.calculators.batch import (
    FLAG,
    INDEX,
    SHARE,
    Array,
    Batch,
    calculator,
    pick,
    quantiles,
    total,
)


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
    distance = np.sqrt(total(batch.changes * batch.changes))
    return np.where(batch.variance == 0, 0.0, distance / batch.deviation) if normalize else distance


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


@calculator(coeff=INDEX, m=range(1, 20), r=range(2, 10_000))
def friedrich_coefficients(batch: Batch, coeff: Array, *, m: int, r: int) -> Array:
    return pick(batch.share(_drift, m, r), coeff)


@calculator(m=range(1, 20), r=range(2, 10_000))
def max_langevin_fixed_point(batch: Batch, *, m: int, r: int) -> Array:
    drift, points = batch.share(_drift, m, r), batch.filled(np.nan)
    companion = np.zeros((batch.count, m, m)) + np.eye(m, k=-1)
    companion[:, 0] = -drift[:, 1:] / drift[:, :1]
    regular = np.isfinite(companion[:, 0]).all(axis=1)
    points[regular, 0] = np.linalg.eigvals(companion[regular]).real.max(axis=1)
    for row in np.flatnonzero(drift[:, 0] == 0):  # a polynomial of lower degree
        points[row] = max(np.roots(drift[row]).real, default=np.nan)
    return points


def _drift(batch: Batch, degree: int, bins: int) -> Array:
    """The polynomial through the mean step against the mean level, in bins that hold equal shares."""
    drift = batch.filled(np.nan, degree + 1)
    if batch.length < 2:
        return drift
    shares = np.linspace(0, 1, bins + 1)
    shares = np.where(bins * shares == np.arange(bins + 1), shares, np.nextafter(shares, 1))  # as pandas.qcut
    edges = quantiles(np.sort(batch.values[:, :-1], axis=1), shares)
    means = _bin_means(batch.values, edges)
    top = np.abs(edges).max(axis=1) ** degree
    usable = (edges[:, 1:] > edges[:, :-1]).all(axis=1) & (top * top > 0) & (top < np.inf)
    # Where the level dwarfs its range the fit is ill-conditioned, and only NumPy's own steps give its digits.
    for row in np.flatnonzero(usable):
        level, step = means[row][:, ~np.isnan(means[row, 0])]
        drift[row] = np.polyfit(level, step, degree, full=True)[0]
    return drift


@kernel
def _bin_means(values: Array, edges: Array) -> Array:
    """The mean level and the mean step that follows, for each bin (low, high], by compensated sums."""
    bins = edges.shape[1] - 1
    means = np.zeros((len(values), 2, bins))
    for row in range(len(values)):
        x, counts, lost = values[row], np.zeros(bins), np.zeros((2, bins))
        for i in range(len(x) - 1):
            place, span = 0, bins
            while span > 1:
                half = span >> 1
                place += half * (edges[row, place + half] < x[i])
                span -= half
            counts[place] += 1
            for kind in range(2):
                term = (x[i + 1] - x[i] if kind else x[i]) - lost[kind, place]
                summed = means[row, kind, place] + term
                lost[kind, place] = summed - means[row, kind, place] - term
                means[row, kind, place] = summed
        for place in range(bins):
            means[row, 0, place] /= counts[place]
            means[row, 1, place] /= counts[place]
    return means
