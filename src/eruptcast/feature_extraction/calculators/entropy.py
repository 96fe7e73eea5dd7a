"""Calculators of how varied a window's values and patterns are."""

import math
from functools import lru_cache

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    Array,
    Batch,
    calculator,
)


@calculator(max_bins=COUNT)
def binned_entropy(batch: Batch, max_bins: Array) -> Array:
    return histogram_entropy(batch.sorted, max_bins)


@kernel
def histogram_entropy(ordered: Array, bins: Array) -> Array:
    """The entropy of each sorted row's histogram, with the edges of `np.histogram`."""
    result = np.zeros((len(ordered), len(bins)))
    for row in range(len(ordered)):
        x = ordered[row]
        for column in range(len(bins)):
            width, start, end = (x[-1] - x[0]) / bins[column], 0, 0
            for place in range(1, bins[column] + 1):
                edge = place * width + x[0] if place < bins[column] else np.inf
                while end < len(x) and x[end] < edge:
                    end += 1
                if end > start:
                    result[row, column] -= (end - start) / len(x) * math.log((end - start) / len(x))
                start = end
            if end < len(x):
                result[row, column] = np.nan
    return result


@calculator(bins=COUNT)
def lempel_ziv_complexity(batch: Batch, *, bins: int) -> Array:
    low, high = batch.sorted[:, 0].copy(), batch.sorted[:, -1].copy()
    return _count_phrases(batch.values, low, high, bins, batch.length.bit_length() + 1) / batch.length


@kernel
def _count_phrases(values: Array, low: Array, high: Array, bins: int, bits: int) -> Array:
    """The size of the LZ78 dictionary of the binned window. Phrases form a trie, kept in a hash table."""
    result = np.zeros((len(values), 1))
    symbols = np.empty(values.shape[1], np.int64)
    for row in range(len(values)):
        x, width = values[row], (high[row] - low[row]) / bins
        for i in range(len(x)):
            guess = (x[i] - low[row]) / width
            symbol = int(guess) if guess < bins else 0 if width == 0 else bins - 1
            while symbol > 0 and symbol * width + low[row] >= x[i]:
                symbol -= 1
            while symbol < bins - 1 and (symbol + 1) * width + low[row] < x[i]:
                symbol += 1
            symbols[i] = symbol
        table, phrase, mask = np.zeros(1 << bits, np.int64), 0, (1 << bits) - 1
        for i in range(len(x)):
            key = phrase * bins + symbols[i] + 1
            slot = (key * 0x2545F4914F6CDD1D >> 32) & mask
            while table[slot] != key and table[slot] != 0:
                slot = (slot + 1) & mask
            known = table[slot] == key
            table[slot] = key
            phrase = (slot + 1) * known
            result[row, 0] += not known
    return result


@calculator(dimension=range(2, 21), tau=COUNT)
def permutation_entropy(batch: Batch, *, dimension: int, tau: int) -> Array:
    """Ties are ranked by position. As in tsfresh, ``tau`` is the stride between patterns."""
    if batch.length < dimension:
        return batch.filled(np.nan)
    patterns = _patterns(batch.values, dimension)[:, ::tau]
    patterns = patterns.astype(np.int32 if dimension <= 12 else np.int64, order="C")  # narrower sorts faster
    patterns.sort(axis=1)
    return _run_entropy(patterns, log_shares(patterns.shape[1]))


@lru_cache(maxsize=16)
def log_shares(whole: int) -> Array:
    """The logarithm of each count's share of ``whole``."""
    return np.log(np.arange(whole + 1) / whole)


@kernel
def _patterns(values: Array, dimension: int) -> Array:
    """The Lehmer code of the order of each run of ``dimension`` samples."""
    count = values.shape[1] - dimension + 1
    codes = np.zeros((len(values), count), np.int64)
    for row in range(len(values)):
        code, weight = codes[row], 1
        for later in range(1, dimension):
            weight *= later
            for earlier in range(later):
                first, second = values[row][earlier:], values[row][later:]
                for i in range(count):
                    code[i] += weight if first[i] > second[i] else 0
    return codes


@kernel
def _run_entropy(ordered: Array, logs: Array) -> Array:
    result = np.empty((len(ordered), 1))
    count = ordered.shape[1]
    ends = np.zeros(count + 1, np.int64)
    for row in range(len(ordered)):
        runs, summed = 1, 0.0
        for i in range(1, count):
            ends[runs] = i
            runs += ordered[row, i] != ordered[row, i - 1]
        ends[runs] = count
        for run in range(runs):
            size = ends[run + 1] - ends[run]
            summed -= size * logs[size]
        result[row, 0] = summed / count
    return result
