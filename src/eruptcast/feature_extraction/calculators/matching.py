"""Approximate and sample entropy, which count the templates in a window that match each other.

In a sorted window the samples within a tolerance of any one are a run, so their set is the difference of two
prefix bitsets. A template's matches are the intersection of its samples' sets, each shifted by its place.
"""

import numpy as np

from eruptcast.bits import count_bits
from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    Array,
    Batch,
    Between,
    calculator,
)
from eruptcast.feature_extraction.calculators.entropy import log_shares

_WORDS = 32
"""A bitset covers this many words of the window at a time, which keeps memory linear in its length."""


@calculator(m=range(1, 65), r=Between(0))
def approximate_entropy(batch: Batch, r: Array, *, m: int) -> Array:
    if batch.length <= m + 1:
        return batch.filled(0)
    short, long = (np.add.reduce(log_shares(c.shape[2]).take(c), axis=2) / c.shape[2] for c in _matches(batch, r, m))
    return np.abs(short - long)


@calculator()
def sample_entropy(batch: Batch) -> Array:
    if batch.length < 3:
        return batch.filled(np.nan)
    short, long = (counts.sum(axis=2) - counts.shape[2] for counts in _matches(batch, np.array([0.2]), 2))
    return -np.log(long / short)


def _order(batch: Batch) -> Array:
    return batch.values.argsort(axis=1)


def _matches(batch: Batch, r: Array, m: int) -> tuple[Array, Array]:
    """By window, tolerance and template: the number of matches of length m, and of length m + 1."""
    tolerances = np.fmin(r * batch.deviation, np.inf)  # a deviation that overflowed may be NaN
    counts = _count_matches(batch.sorted, batch.share(_order), tolerances, m)
    return counts[0, :, :, : batch.length - m + 1], counts[1, :, :, : batch.length - m]


@kernel
def _count_matches(ordered: Array, order: Array, tolerances: Array, m: int) -> Array:
    count, samples = ordered.shape
    counts = np.zeros((2, count, tolerances.shape[1], samples), np.int64)
    words = min(_WORDS, (samples + 255) // 256 * 4)  # whole vector registers
    stride = words + m
    # Sample j of a block is bit j // words of word j % words, so that a shift by one sample is the next word.
    prefixes = np.zeros((samples + 1) * stride, np.uint64)
    bounds = np.zeros((tolerances.shape[1], samples + 1, 2), np.int64)
    for row in range(count):
        for column in range(tolerances.shape[1]):
            _bound_neighbours(ordered[row], order[row], tolerances[row, column], stride, bounds[column])
        for start in range(0, samples, 64 * words):
            for rank in range(samples):
                before, after = np.uint64(rank * stride), np.uint64((rank + 1) * stride)
                for w in range(np.uint64(stride)):
                    prefixes[after + w] = prefixes[before + w]
                sample = order[row, rank] - start
                if 0 <= sample < 64 * words + m:
                    bit, word = divmod(sample, words)
                    while bit >= 0 and word < stride:
                        if bit < 64:
                            prefixes[(rank + 1) * stride + word] |= np.uint64(1) << np.uint64(bit)
                        bit, word = bit - 1, word + words
            for column in range(tolerances.shape[1]):
                _intersect(prefixes, bounds[column], words, m, counts[0, row, column], counts[1, row, column])
    return counts


@kernel
def _bound_neighbours(x: Array, order: Array, tolerance: float, stride: int, bounds: Array) -> None:
    """For each sample, where the two prefixes start whose difference holds the samples near it."""
    rank = reach = 0
    while rank < len(x):  # a merge with no branch on the data; the last write to each entry stands
        near = (reach < len(x)) & (x[min(reach, len(x) - 1)] - x[rank] <= tolerance)
        bounds[order[rank], 1] = reach * stride
        bounds[order[reach] if reach < len(x) else len(x), 0] = rank * stride
        reach += near
        rank += not near
    bounds[len(x), 0] = 0


@kernel
def _intersect(prefixes: Array, bounds: Array, words: int, m: int, short: Array, long: Array) -> None:
    inner = np.empty(words, np.uint64)
    for i in range(len(short) - m + 1):
        a, b = np.uint64(bounds[i, 0]), np.uint64(bounds[i, 1])
        c, d = np.uint64(bounds[i + m - 1, 0] + m - 1), np.uint64(bounds[i + m - 1, 1] + m - 1)
        e, f = np.uint64(bounds[i + m, 0] + m), np.uint64(bounds[i + m, 1] + m)
        if i == 0 or m > 2:
            for w in range(words):
                inner[w] = ~np.uint64(0)
                for k in range(1, m - 1):
                    inner[w] &= prefixes[bounds[i + k, 0] + k + w] ^ prefixes[bounds[i + k, 1] + k + w]
        shorter = longer = 0
        for u in range(np.uint64(words)):
            both = (prefixes[a + u] ^ prefixes[b + u]) & (prefixes[c + u] ^ prefixes[d + u]) & inner[u]
            shorter += count_bits(both)
            longer += count_bits(both & (prefixes[e + u] ^ prefixes[f + u]))
        short[i] += shorter
        long[i] += longer
