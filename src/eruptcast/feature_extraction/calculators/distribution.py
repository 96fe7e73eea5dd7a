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


@kernel
def _count_between(values: Array, low: Array, high: Array) -> Array:
    """How many of each row's values lie in each of the ranges [low, high)."""
    counts = np.empty((len(values), len(low)))
    for row in range(len(values)):
        for column in range(len(low)):
            count = 0
            for i in range(values.shape[1]):
                count += (values[row, i] >= low[column]) & (values[row, i] < high[column])
            counts[row, column] = count
    return counts


@calculator(min=REAL, max=REAL)
def range_count(batch: Batch, min: Array, max: Array) -> Array:
    return _count_between(batch.values, min, max)


@calculator(value=REAL)
def value_count(batch: Batch, value: Array) -> Array:
    return _count_between(batch.values, value, np.nextafter(value, np.inf))


@calculator(t=REAL)
def count_above(batch: Batch, t: Array) -> Array:
    return _count_between(batch.values, t, np.full_like(t, np.inf)) / batch.length


@calculator(t=REAL)
def count_below(batch: Batch, t: Array) -> Array:
    return _count_between(batch.values, np.full_like(t, -np.inf), np.nextafter(t, np.inf)) / batch.length


@calculator()
def count_above_mean(batch: Batch) -> Array:
    return total(batch.centred > 0)


@calculator()
def count_below_mean(batch: Batch) -> Array:
    return total(batch.centred < 0)


@calculator(r=REAL)
def ratio_beyond_r_sigma(batch: Batch, *, r: float) -> Array:
    return average(np.abs(batch.centred) > r * batch.deviation)


@calculator()
def has_duplicate_min(batch: Batch) -> Array:
    return total(batch.sorted[:, :2] == minimum(batch)) > 1


@calculator()
def has_duplicate_max(batch: Batch) -> Array:
    return total(batch.sorted[:, -2:] == maximum(batch)) > 1


@kernel
def _tally_repeats(ordered: Array) -> Array:
    """The number of distinct values; then the number and the sum of repeated values, and of their samples."""
    tally = np.zeros((len(ordered), 5))
    for row in range(len(ordered)):
        start = 0
        for end in range(1, ordered.shape[1] + 1):
            if end == ordered.shape[1] or ordered[row, end] != ordered[row, start]:
                tally[row, 0] += 1
                if end - start > 1:
                    tally[row, 1] += 1
                    tally[row, 2] += ordered[row, start]
                    tally[row, 3] += end - start
                    tally[row, 4] += (end - start) * ordered[row, start]
                start = end
    return tally


def _repeats(batch: Batch) -> dict[str, Array]:
    names = ("distinct", "values", "sum of values", "samples", "sum of samples")
    return dict(zip(names, _tally_repeats(batch.sorted).T[:, :, None], strict=True))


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
