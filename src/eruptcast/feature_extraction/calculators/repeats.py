"""Calculators of the values, and the leading digits, that recur in a window."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    Array,
    Batch,
    average,
    calculator,
    total,
)
from eruptcast.feature_extraction.calculators.distribution import maximum, minimum
from eruptcast.simd import LANES, load, spread, store, where

_BENFORD = np.log10(1 + 1 / np.arange(1, 10))
_BENFORD -= _BENFORD.mean()
# The smallest number that is written with each leading digit at each power of ten.
_DIGIT_EDGES = np.array([float(f"{digit}e{power}") for power in range(-323, 309) for digit in range(1, 10)])


@calculator()
def has_duplicate_min(batch: Batch) -> Array:
    """Whether the lowest value occurs twice."""
    return total(batch.sorted[:, :2] == minimum(batch)) > 1


@calculator()
def has_duplicate_max(batch: Batch) -> Array:
    """Whether the highest value occurs twice."""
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
    """Whether any value occurs twice."""
    return batch.share(_repeats)["values"] > 0


@calculator()
def ratio_value_number_to_time_series_length(batch: Batch) -> Array:
    """The number of distinct values over the number of samples."""
    return batch.share(_repeats)["distinct"] / batch.length


@calculator()
def percentage_of_reoccurring_values_to_all_values(batch: Batch) -> Array:
    """The share of distinct values that recur."""
    return batch.share(_repeats)["values"] / batch.share(_repeats)["distinct"]


@calculator()
def percentage_of_reoccurring_datapoints_to_all_datapoints(batch: Batch) -> Array:
    """The share of samples whose value recurs."""
    return batch.share(_repeats)["samples"] / batch.length


@calculator()
def sum_of_reoccurring_values(batch: Batch) -> Array:
    """The sum of the values that recur, each taken once."""
    return batch.share(_repeats)["sum of values"]


@calculator()
def sum_of_reoccurring_data_points(batch: Batch) -> Array:
    """The sum of the samples whose value recurs."""
    return batch.share(_repeats)["sum of samples"]


@kernel
def _leading_digits(ordered: Array, edges: Array) -> Array:
    """How often each digit leads. Neighbours in a sorted row mostly share one, so they are counted in runs."""
    counts = np.zeros((len(ordered), 9))
    for row in range(len(ordered)):
        i = 0
        while i < ordered.shape[1]:
            size, start = abs(ordered[row, i]), i
            i += 1
            if size < edges[0]:
                continue
            low, span = np.uint64(0), np.uint64(len(edges))
            while span > 1:
                half = span >> np.uint64(1)
                low, span = low + half * np.uint64(edges[low + half] <= size), span - half
            floor, ceiling = edges[low], edges[low + np.uint64(low < len(edges) - 1)]
            while i < ordered.shape[1] and floor <= abs(ordered[row, np.uint64(i)]) < ceiling:
                i += 1
            counts[row, np.int64(low) % 9] += i - start
    return counts


@calculator()
def benford_correlation(batch: Batch) -> Array:
    """The correlation of the leading digits' counts with Benford's law."""
    counts = _leading_digits(batch.sorted, _DIGIT_EDGES)
    counts -= average(counts)
    return total(counts * _BENFORD) / np.sqrt(total(counts * counts) * np.sum(_BENFORD * _BENFORD))
