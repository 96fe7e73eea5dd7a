"""Approximate and sample entropy, which count the templates in a window that match each other.

In a sorted window the samples within a tolerance of any one are a run, so their set is the difference of two
prefix bitsets. A template's matches are the intersection of its samples' sets, each shifted by its place.
"""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    Array,
    Batch,
    Between,
    calculator,
)
from eruptcast.feature_extraction.calculators.entropy import log_shares
from eruptcast.simd import LANE_NUMBERS, LANES, add_lanes, bits_set, load, spread, store, where

_WORDS = 32
"""A bitset covers this many words of the window at a time, which keeps memory linear in its length."""


@calculator(m=range(1, 65), r=Between(0))
def approximate_entropy(batch: Batch, r: Array, *, m: int) -> Array:
    """How much rarer matches get as templates grow past ``m`` samples, within ``r`` deviations (Pincus 1991)."""
    if batch.length <= m + 1:
        return batch.filled(0)
    short, long = _matches(batch, r, m)[:2]
    return np.abs(short - long)


@calculator()
def sample_entropy(batch: Batch) -> Array:
    """Minus the log chance that two matching pairs also match in the next sample (Richman and Moorman 2000)."""
    if batch.length < 3:
        return batch.filled(np.nan)
    short, long = _matches(batch, np.array([0.2]), 2)[2:]
    return -np.log(long / short)


def _order(batch: Batch) -> Array:
    return batch.values.argsort(axis=1)


def _matches(batch: Batch, r: Array, m: int) -> Array:
    """For templates of length m and of m + 1: the mean log share that match each; then the number of matching pairs."""
    tolerances = np.fmin(r * batch.deviation, np.inf)  # a deviation that overflowed may be NaN
    logs = log_shares(batch.length - m + 1), log_shares(batch.length - m)
    return _count_matches(batch.sorted, batch.share(_order), tolerances, m, *logs)


@kernel
def _count_matches(
    ordered: Array, order: Array, tolerances: Array, m: int, short_logs: Array, long_logs: Array
) -> Array:
    (count, samples), columns = ordered.shape, tolerances.shape[1]
    result = np.empty((4, count, columns))
    spare = (m + LANES - 1) // LANES * LANES
    words = max(spare, min(_WORDS, (samples + 64 * LANES - 1) // (64 * LANES) * LANES))
    stride = words + spare
    # Sample j of a block is bit j // words of word j % words, so that a shift by one sample is the next word.
    prefixes = np.zeros((samples + 1) * stride + LANES, np.int64)
    prefixes = prefixes[-np.int64(prefixes.ctypes.data) // 8 % LANES :]  # so that each starts on a cache line
    bounds, counts = np.zeros((columns, samples + 1, 2), np.int64), np.zeros((columns, samples), np.int64)
    padded, reached = np.full(samples + LANES, np.nan), np.empty((columns, 2), np.int64)
    for row in range(count):
        for i in range(samples):
            padded[i] = ordered[row, i]
        _bound_neighbours(padded, order[row], tolerances[row], stride, reached, bounds)
        for start in range(0, samples, 64 * words):
            _fill_prefixes(order[row], start, words, stride, prefixes)
            for column in range(columns):
                _intersect(prefixes, bounds[column], words, m, counts[column])
        for column in range(columns):
            short = long = 0.0
            short_pairs = long_pairs = 0
            for i in range(samples - m + 1):
                shorter, longer = counts[column, i] & 0xFFFFFFFF, counts[column, i] >> 32
                counts[column, i] = 0
                short, short_pairs = short + short_logs[np.uint64(shorter)], short_pairs + shorter - 1
                if i < samples - m:
                    long, long_pairs = long + long_logs[np.uint64(longer)], long_pairs + longer - 1
            result[0, row, column], result[1, row, column] = short / (samples - m + 1), long / (samples - m)
            result[2, row, column], result[3, row, column] = short_pairs, long_pairs
    return result


@kernel
def _bound_neighbours(x: Array, order: Array, tolerances: Array, stride: int, reached: Array, bounds: Array) -> None:
    """For each tolerance and sample, where the two prefixes start whose difference holds the samples near it."""
    for column in range(len(tolerances)):
        reached[column, 0] = reached[column, 1] = 0
    for rank in range(len(order)):
        sample, value = np.uint64(order[rank]), spread(x[rank])
        for column in range(len(tolerances)):
            low, high, tolerance = reached[column, 0], reached[column, 1], tolerances[column]
            while True:
                passed, near = (
                    add_lanes(value - load(x, low) > tolerance),
                    add_lanes(load(x, high) - value <= tolerance),
                )
                low, high = low + passed, high + near
                if passed | near < LANES:
                    break
            reached[column, 0], reached[column, 1] = low, high
            bounds[column, sample, 0], bounds[column, sample, 1] = low * stride, high * stride


@kernel
def _fill_prefixes(order: Array, start: int, words: int, stride: int, prefixes: Array) -> None:
    """For each rank, the samples of the block from ``start`` that lie below it."""
    for rank in range(len(order)):
        sample = order[rank] - start
        bit = np.int64((sample + 0.5) / words) if sample >= 0 else 65
        word = spread(sample - bit * words)
        # The words past the block's end repeat its first ones, one bit down.
        here, again, at = (bit < 64) << (bit & 63), (0 < bit <= 64) << (bit - 1 & 63), 0
        while at < stride:
            place = load(LANE_NUMBERS, 0) + at
            added = where(place == word, here, where(place == word + words, again, spread(0)))
            store(prefixes, (rank + 1) * stride + at, load(prefixes, rank * stride + at) ^ added)
            at += LANES


@kernel
def _intersect(prefixes: Array, bounds: Array, words: int, m: int, counts: Array) -> None:
    """Add each template's matches of length m to the low half of its count, and those of m + 1 to the high half."""
    for i in range(len(counts) - m + 1):
        middle, last = np.uint64(i + m - 1), np.uint64(i + m)
        a, b = bounds[i, 0], bounds[i, 1]
        c, d = bounds[middle, 0] + m - 1, bounds[middle, 1] + m - 1
        e, f = bounds[last, 0] + m, bounds[last, 1] + m
        found, w = spread(0), 0
        while w < words:
            both = (load(prefixes, a + w) ^ load(prefixes, b + w)) & (load(prefixes, c + w) ^ load(prefixes, d + w))
            for k in range(1, m - 1):
                both &= load(prefixes, bounds[i + k, 0] + k + w) ^ load(prefixes, bounds[i + k, 1] + k + w)
            found += bits_set(both) + (bits_set(both & (load(prefixes, e + w) ^ load(prefixes, f + w))) << 32)
            w += LANES
        counts[i] += add_lanes(found)
