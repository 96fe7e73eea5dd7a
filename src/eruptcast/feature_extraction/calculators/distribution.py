"""Calculators of a window's values, whatever their order."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    REAL,
    SHARE,
    Array,
    Batch,
    average,
    calculator,
    quantiles,
    total,
)
from eruptcast.feature_extraction.calculators.tiles import count_between
from eruptcast.simd import LANES, load, magnitude, spread, store, where


@calculator()
def length(batch: Batch) -> Array:
    """The number of samples."""
    return batch.filled(batch.length)


@calculator()
def sum_values(batch: Batch) -> Array:
    """The sum."""
    return total(batch.values)


@calculator()
def mean(batch: Batch) -> Array:
    """The mean."""
    return batch.mean


@calculator()
def median(batch: Batch) -> Array:
    """The median."""
    return average(batch.sorted[:, (batch.length - 1) // 2 : batch.length // 2 + 1])


@calculator()
def minimum(batch: Batch) -> Array:
    """The lowest value."""
    return batch.sorted[:, :1]


@calculator()
def maximum(batch: Batch) -> Array:
    """The highest value."""
    return batch.sorted[:, -1:]


@calculator()
def absolute_maximum(batch: Batch) -> Array:
    """The largest size of a value."""
    return np.maximum(np.abs(minimum(batch)), np.abs(maximum(batch)))


@calculator(number_of_maxima=COUNT)
def mean_n_absolute_max(batch: Batch, *, number_of_maxima: int) -> Array:
    """The mean of the largest sizes."""
    if batch.length <= number_of_maxima:
        return batch.filled(np.nan)
    ends = np.maximum(-batch.sorted[:, :number_of_maxima], batch.sorted[:, -number_of_maxima:])
    return average(np.abs(ends))


@calculator(q=SHARE)
def quantile(batch: Batch, q: Array) -> Array:
    """The value below which a share ``q`` of the samples lie."""
    return quantiles(batch.sorted, q)


@calculator()
def variance(batch: Batch) -> Array:
    """The mean squared distance from the mean."""
    return batch.variance


@calculator()
def standard_deviation(batch: Batch) -> Array:
    """The root of the variance."""
    return batch.deviation


@calculator()
def variation_coefficient(batch: Batch) -> Array:
    """The standard deviation over the mean."""
    return np.where(batch.mean == 0, np.nan, batch.deviation / batch.mean)


@calculator()
def variance_larger_than_standard_deviation(batch: Batch) -> Array:
    """Whether the variance is above 1."""
    return batch.variance > batch.deviation


@calculator(r=REAL)
def large_standard_deviation(batch: Batch, r: Array) -> Array:
    """Whether the standard deviation is above ``r`` times the range."""
    return batch.deviation > r * (maximum(batch) - minimum(batch))


@calculator(r=REAL)
def symmetry_looking(batch: Batch, r: Array) -> Array:
    """Whether the mean and the median are closer than ``r`` times the range."""
    return np.abs(batch.mean - median(batch)) < r * (maximum(batch) - minimum(batch))


@calculator()
def abs_energy(batch: Batch) -> Array:
    """The sum of squares."""
    return total(batch.values * batch.values)


@calculator()
def root_mean_square(batch: Batch) -> Array:
    """The root of the mean square."""
    return np.sqrt(batch.share(abs_energy) / batch.length)


def _central_sums(batch: Batch) -> tuple[Array, Array, Array]:
    """Of the deviations' second, third and fourth powers. Centring again leaves a constant window at exactly 0."""
    deviations = batch.centred - average(batch.centred)
    squares = deviations * deviations
    return total(squares), total(squares * deviations), total(squares * squares)


@calculator()
def skewness(batch: Batch) -> Array:
    """The skewness, corrected for the number of samples as in pandas."""
    n, (second, third, _) = batch.length, batch.share(_central_sums)
    if n < 3:
        return batch.filled(np.nan)
    return n * (n - 1) ** 0.5 / (n - 2) * (third / (second * np.sqrt(second)))


@calculator()
def kurtosis(batch: Batch) -> Array:
    """The excess kurtosis, corrected for the number of samples as in pandas."""
    n, (second, _, fourth) = batch.length, batch.share(_central_sums)
    if n < 4:
        return batch.filled(np.nan)
    divisor = float((n - 2) * (n - 3))
    return float(n * (n + 1) * (n - 1)) * fourth / (divisor * second * second) - 3 * (n - 1) ** 2 / divisor


def _count_between(batch: Batch, low: Array, high: Array) -> Array:
    return batch.untiled(count_between(batch.tiles("values"), low, high))


@calculator(min=REAL, max=REAL)
def range_count(batch: Batch, min: Array, max: Array) -> Array:
    """How many samples lie in [min, max)."""
    return _count_between(batch, min, max)


@calculator(value=REAL)
def value_count(batch: Batch, value: Array) -> Array:
    """How many samples equal ``value``."""
    return _count_between(batch, value, np.nextafter(value, np.inf))


@calculator(t=REAL)
def count_above(batch: Batch, t: Array) -> Array:
    """The share of samples at or above ``t``."""
    return _count_between(batch, t, np.full_like(t, np.inf)) / batch.length


@calculator(t=REAL)
def count_below(batch: Batch, t: Array) -> Array:
    """The share of samples at or below ``t``."""
    return _count_between(batch, np.full_like(t, -np.inf), np.nextafter(t, np.inf)) / batch.length


@calculator()
def count_above_mean(batch: Batch) -> Array:
    """How many samples lie above the mean."""
    return total(batch.centred > 0)


@calculator()
def count_below_mean(batch: Batch) -> Array:
    """How many samples lie below the mean."""
    return total(batch.centred < 0)


@calculator(r=REAL)
def ratio_beyond_r_sigma(batch: Batch, r: Array) -> Array:
    """The share of samples more than ``r`` standard deviations from the mean."""
    return batch.untiled(_count_beyond(batch.tiles("centred"), batch.tiles("deviation"), r)) / batch.length


@kernel
def _count_beyond(centred: Array, deviations: Array, r: Array) -> Array:
    counts = np.empty((len(r), len(centred) * LANES))
    for tile in range(len(centred)):
        for column in range(len(r)):
            count, bar = spread(0.0), r[column] * load(deviations, tile)
            for i in range(centred.shape[1]):
                count += where(magnitude(load(centred, (tile, i))) > bar, 1.0, 0.0)
            store(counts, (column, tile * LANES), count)
    return counts
