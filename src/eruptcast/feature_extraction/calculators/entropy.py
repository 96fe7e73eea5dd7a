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
from eruptcast.feature_extraction.calculators.tiles import tiled
from eruptcast.simd import LANES, add_lanes, load, store, where

_MOST_PATTERNS = 50_000
_WHOLE = 1.5 * 2.0**52
"""Adding this rounds a number to a whole one."""


@calculator(max_bins=COUNT)
def binned_entropy(batch: Batch, max_bins: Array) -> Array:
    """The entropy of the histogram of the values."""
    return histogram_entropy(batch.sorted, max_bins)


@kernel
def histogram_entropy(ordered: Array, bins: Array) -> Array:
    """The entropy of each sorted row's histogram, with the edges of `np.histogram`."""
    result, terms = np.zeros((len(ordered), len(bins))), np.zeros(ordered.shape[1] + 1)
    for count in range(1, len(terms)):
        terms[count] = count / ordered.shape[1] * math.log(count / ordered.shape[1])
    for row in range(len(ordered)):
        x = ordered[row]
        for column in range(len(bins)):
            width, end, summed = (x[-1] - x[0]) / bins[column], 0, 0.0
            for place in range(1, bins[column] + 1):
                edge, start = place * width + x[0] if place < bins[column] else np.inf, end
                while end < len(x) and x[np.uint64(end)] < edge:
                    end += 1
                summed -= terms[np.uint64(end - start)]
            result[row, column] = summed if end == len(x) else np.nan
    return result


@calculator(bins=COUNT)
def lempel_ziv_complexity(batch: Batch, *, bins: int) -> Array:
    """The distinct phrases that it takes to spell the binned window, per sample."""
    edges = batch.share(_extremes)
    bits = max(batch.length.bit_length() + 1, min(17, (batch.length * bins).bit_length()))
    return batch.untiled(_count_phrases(batch.tiles("values"), edges, bins, bits)) / batch.length


def _extremes(batch: Batch) -> Array:
    return tiled(batch.sorted.take([0, -1], axis=1))


@kernel
def _count_phrases(tiles: Array, extremes: Array, bins: int, bits: int) -> Array:
    """The size of the LZ78 dictionary of the binned window.

    Phrases form a trie, kept in a hash table that is mostly so large that no two keys meet.
    """
    samples, mask = tiles.shape[1], np.uint64((1 << bits) - 1)
    result, symbols = np.empty((1, len(tiles) * LANES)), np.empty((samples, LANES))
    table, slots = np.zeros((1 << bits, 2), np.int64), np.empty(samples, np.uint64)  # a key, and its phrase
    for tile in range(len(tiles)):
        low = load(extremes, (tile, 0))
        width = (load(extremes, (tile, 1)) - low) / bins
        for i in range(samples):
            x = load(tiles, (tile, i))
            guess = (x - low) / width
            symbol = where(guess < bins, guess - 0.5 + _WHOLE - _WHOLE, where(width == 0.0, 0.0, bins - 1))
            while True:  # rounding can put the guess on the wrong side of an edge
                high = (symbol > 0.0) & (symbol * width + low >= x)
                short = (symbol < bins - 1) & ((symbol + 1.0) * width + low < x)
                if not add_lanes(high ^ short):
                    break
                symbol = where(high, symbol - 1.0, where(short, symbol + 1.0, symbol))
            store(symbols, i, symbol + 1.0)
        for lane in range(LANES):
            phrase = count = 0
            for i in range(samples):
                key = phrase + np.int64(symbols[i, lane])
                slot = np.uint64(key) & mask
                while min(np.uint64(table[slot, 0]), np.uint64(table[slot, 0] ^ key)):  # another key's
                    slot = (slot + np.uint64(7919)) & mask
                phrase, slots[np.uint64(count)] = table[slot, 1], slot
                new = (phrase - 1) >> 63
                count -= new
                table[slot, 0], table[slot, 1] = key, phrase | new & count * bins
            for i in range(count):
                table[slots[i], 0] = table[slots[i], 1] = 0
            result[0, tile * LANES + lane] = count
    return result


@calculator(dimension=range(2, 21), tau=COUNT)
def permutation_entropy(batch: Batch, *, dimension: int, tau: int) -> Array:
    """Ties are ranked by position. As in tsfresh, ``tau`` is the stride between patterns."""
    if batch.length < dimension:
        return batch.filled(np.nan)
    patterns = np.ascontiguousarray(batch.share(_patterns, dimension)[:, ::tau])
    if (kinds := math.factorial(dimension)) > _MOST_PATTERNS:  # number only those that occur
        patterns, kinds = np.unique(patterns, return_inverse=True)[1].reshape(patterns.shape), patterns.size
    return batch.untiled(_pattern_entropy(patterns, kinds, log_shares(patterns.shape[1]))) / patterns.shape[1]


@lru_cache(maxsize=16)
def log_shares(whole: int) -> Array:
    """The logarithm of each count's share of ``whole``."""
    return np.log(np.arange(whole + 1) / whole)


def _patterns(batch: Batch, dimension: int) -> Array:
    """As tiles: the Lehmer code of the order of each run of ``dimension`` samples."""
    tiles = batch.tiles("values")
    if dimension == 1:
        return np.zeros(tiles.shape, np.int64)
    return _lengthen_patterns(tiles, batch.share(_patterns, dimension - 1), dimension, math.factorial(dimension - 1))


@kernel
def _lengthen_patterns(values: Array, shorter: Array, dimension: int, weight: int) -> Array:
    codes = np.empty((len(values), values.shape[1] - dimension + 1, LANES), np.int64)
    for tile in range(len(values)):
        for i in range(codes.shape[1]):
            code, last = load(shorter, (tile, i)), load(values, (tile, i + dimension - 1))
            for earlier in range(dimension - 1):
                code = where(load(values, (tile, i + earlier)) > last, code + weight, code)
            store(codes, (tile, i), code)
    return codes


@kernel
def _pattern_entropy(patterns: Array, kinds: int, logs: Array) -> Array:
    result, counts = np.zeros((1, len(patterns) * LANES)), np.zeros((kinds, LANES), np.uint32)
    for tile in range(len(patterns)):
        for i in range(patterns.shape[1]):
            for lane in range(LANES):
                counts[np.uint64(patterns[tile, i, lane]), lane] += 1
        for i in range(patterns.shape[1]):
            for lane in range(LANES):
                result[0, tile * LANES + lane] -= logs[counts[np.uint64(patterns[tile, i, lane]), lane]]
        for i in range(patterns.shape[1]):
            for lane in range(LANES):
                counts[np.uint64(patterns[tile, i, lane]), lane] = 0
    return result
