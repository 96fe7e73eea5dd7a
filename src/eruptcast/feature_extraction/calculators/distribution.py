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

_BENFORD = np.log10(1 + 1 / np.arange(1, 10))
_BENFORD -= _BENFORD.mean()
# The smallest number that is written with each leading digit at each power of ten.
_DIGIT_EDGES = np.array([float(f"{digit}e{power}") for power in range(-323, 309) for digit in range(1, 10)])


@calculator()
def length(batch: Batch) -> Array:
    return batch.filled(batch.length)


@calculator()
def sum_values(batch: Batch) -> Array:
    return total(batch.values)


@calculator()
def mean(batch: Batch) -> Array:
    return batch.mean


@calculator()
def median(batch: Batch) -> Array:
    return average(batch.sorted[:, (batch.length - 1) // 2 : batch.length // 2 + 1])


@calculator()
def minimum(batch: Batch) -> Array:
    return batch.sorted[:, :1]


@calculator()
def maximum(batch: Batch) -> Array:
    return batch.sorted[:, -1:]


@calculator()
def absolute_maximum(batch: Batch) -> Array:
    return np.maximum(np.abs(minimum(batch)), np.abs(maximum(batch)))


@calculator(number_of_maxima=COUNT)
def mean_n_absolute_max(batch: Batch, *, number_of_maxima: int) -> Array:
    if batch.length <= number_of_maxima:
        return batch.filled(np.nan)
    ends = np.maximum(-batch.sorted[:, :number_of_maxima], batch.sorted[:, -number_of_maxima:])
    return average(np.abs(ends))


@calculator(q=SHARE)
def quantile(batch: Batch, q: Array) -> Array:
    return quantiles(batch.sorted, q)


@calculator()
def variance(batch: Batch) -> Array:
    return batch.variance


@calculator()
def standard_deviation(batch: Batch) -> Array:
    return batch.deviation


@calculator()
def variation_coefficient(batch: Batch) -> Array:
    return np.where(batch.mean == 0, np.nan, batch.deviation / batch.mean)


@calculator()
def variance_larger_than_standard_deviation(batch: Batch) -> Array:
    return batch.variance > batch.deviation


@calculator(r=REAL)
def large_standard_deviation(batch: Batch, r: Array) -> Array:
    return batch.deviation > r * (maximum(batch) - minimum(batch))


@calculator(r=REAL)
def symmetry_looking(batch: Batch, r: Array) -> Array:
    return np.abs(batch.mean - median(batch)) < r * (maximum(batch) - minimum(batch))


@calculator()
def abs_energy(batch: Batch) -> Array:
    return total(batch.values * batch.values)


@calculator()
def root_mean_square(batch: Batch) -> Array:
    return np.sqrt(batch.share(abs_energy) / batch.length)


def _central_sums(batch: Batch) -> tuple[Array, Array, Array]:
    """Of the deviations' second, third and fourth powers. Centring again leaves a constant window at exactly 0."""
    deviations = batch.centred - average(batch.centred)
    squares = deviations * deviations
    return total(squares), total(squares * deviations), total(squares * squares)


@calculator()
def skewness(batch: Batch) -> Array:
    n, (second, third, _) = batch.length, batch.share(_central_sums)
    if n < 3:
        return batch.filled(np.nan)
    return n * (n - 1) ** 0.5 / (n - 2) * (third / (second * np.sqrt(second)))


@calculator()
def kurtosis(batch: Batch) -> Array:
    n, (second, _, fourth) = batch.length, batch.share(_central_sums)
    if n < 4:
        return batch.filled(np.nan)
    divisor = float((n - 2) * (n - 3))
    return float(n * (n + 1) * (n - 1)) * fourth / (divisor * second * second) - 3 * (n - 1) ** 2 / divisor


def _count_between(batch: Batch, low: Array, high: Array) -> Array:
    return batch.untiled(count_between(batch.tiles("values"), low, high))


@calculator(min=REAL, max=REAL)
def range_count(batch: Batch, min: Array, max: Array) -> Array:
    return _count_between(batch, min, max)


@calculator(value=REAL)
def value_count(batch: Batch, value: Array) -> Array:
    return _count_between(batch, value, np.nextafter(value, np.inf))


@calculator(t=REAL)
def count_above(batch: Batch, t: Array) -> Array:
    return _count_between(batch, t, np.full_like(t, np.inf)) / batch.length


@calculator(t=REAL)
def count_below(batch: Batch, t: Array) -> Array:
    return _count_between(batch, np.full_like(t, -np.inf), np.nextafter(t, np.inf)) / batch.length


@calculator()
def count_above_mean(batch: Batch) -> Array:
    return total(batch.centred > 0)


@calculator()
def count_below_mean(batch: Batch) -> Array:
    return total(batch.centred < 0)


@calculator(r=REAL)
def ratio_beyond_r_sigma(batch: Batch, r: Array) -> Array:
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


@calculator()
def has_duplicate_min(batch: Batch) -> Array:
    return total(batch.sorted[:, :2] == minimum(batch)) > 1


@calculator()
def has_duplicate_max(batch: Batch) -> Array:
    return total(batch.sorted[:, -2:] == maximum(batch)) > 1


@kernel
def _tally_repeats(ordered: Array) -> Array:
    """The number of distinct values; then the number and the sum of repeated values, and of their samples."""
    tally, length = np.empty((5, len(ordered) * LANES)), ordered.shape[1]
    for tile in range(len(ordered)):
        distinct = values = value_sum = samples = sample_sum = run = spread(0.0)
        for i in range(length):
            x = load(ordered, (tile, i))
            goes_on = x == (load(ordered, (tile, i + 1)) if i + 1 < length else spread(np.nan))
            size, run = where(goes_on, 0.0, run + 1.0), where(goes_on, run + 1.0, 0.0)
            repeated = size > 1.0
            distinct += where(goes_on, 0.0, 1.0)
            values += where(repeated, 1.0, 0.0)
            value_sum += where(repeated, x, 0.0)
            samples += where(repeated, size, 0.0)
            sample_sum += where(repeated, size * x, 0.0)
        for kind, summed in enumerate((distinct, values, value_sum, samples, sample_sum)):
            store(tally, (kind, tile * LANES), summed)
    return tally


def _repeats(batch: Batch) -> dict[str, Array]:
    names = ("distinct", "values", "sum of values", "samples", "sum of samples")
    return dict(zip(names, _tally_repeats(batch.tiles("sorted"))[:, : batch.count, None], strict=True))


@calculator()
def has_duplicate(batch: Batch) -> Array:
    return batch.share(_repeats)["values"] > 0


@calculator()
def ratio_value_number_to_time_series_length(batch: Batch) -> Array:
    return batch.share(_repeats)["distinct"] / batch.length


@calculator()
def percentage_of_reoccurring_values_to_all_values(batch: Batch) -> Array:
    return batch.share(_repeats)["values"] / batch.share(_repeats)["distinct"]


@calculator()
def percentage_of_reoccurring_datapoints_to_all_datapoints(batch: Batch) -> Array:
    return batch.share(_repeats)["samples"] / batch.length


@calculator()
def sum_of_reoccurring_values(batch: Batch) -> Array:
    return batch.share(_repeats)["sum of values"]


@calculator()
def sum_of_reoccurring_data_points(batch: Batch) -> Array:
    return batch.share(_repeats)["sum of samples"]


@kernel
def _leading_digits(ordered: Array, edges: Array) -> Array:
    """How often each digit leads. Neighbours in a sorted row mostly share one, so searches are rare."""
    counts = np.zeros((len(ordered), 9))
    for row in range(len(ordered)):
        low = 0
        for i in range(ordered.shape[1]):
            size = abs(ordered[row, i])
            if size < edges[0]:
                continue
            if not edges[low] <= size < edges[low + 1]:
                low, high = 0, len(edges) - 1
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if edges[middle] <= size else (low, middle)
            counts[row, low % 9] += 1
    return counts


@calculator()
def benford_correlation(batch: Batch) -> Array:
    counts = _leading_digits(batch.sorted, _DIGIT_EDGES)
    counts -= average(counts)
    return total(counts * _BENFORD) / np.sqrt(total(counts * counts) * np.sum(_BENFORD * _BENFORD))
