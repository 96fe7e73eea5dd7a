"""Peaks that show as ridges across the widths of a wavelet transform."""

from functools import lru_cache

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    Array,
    Batch,
    calculator,
)
from eruptcast.simd import LANE_NUMBERS, LANES, add_lanes, load, magnitude, spread, store, where

_BLOCK = 4 * LANES
"""Samples that are convolved at once. A transform has this many spare entries at its end."""


@calculator(n=range(1, 101))
def number_cwt_peaks(batch: Batch, *, n: int) -> Array:
    """The peaks of `scipy.signal.find_peaks_cwt` (Du, Kibbe and Lin 2006) for the widths 1 to n."""
    transforms = np.empty((n, batch.count, batch.length + _BLOCK))
    for width, transform in enumerate(transforms, 1):
        wavelet = _ricker(min(10 * width, batch.length), width)
        # Rounding decides which of two all but equal neighbours is a peak, so such a window gets SciPy's own sums.
        for row in _convolve(batch.values, wavelet, transform).nonzero()[0]:
            transform[row, : batch.length] = np.correlate(batch.values[row].copy(), wavelet, "same")  # it is symmetric
    return _count_ridges(transforms, batch.length)


@lru_cache(maxsize=256)
def _ricker(points: int, width: int) -> Array:
    squares = (np.arange(points) - (points - 1) / 2) ** 2
    height = 2 / (np.sqrt(3 * width) * np.pi**0.25)
    return height * (1 - squares / width**2) * np.exp(-squares / (2 * width**2))


@kernel
def _convolve(values: Array, wavelet: Array, result: Array) -> Array:
    """Fill in each row's centred convolution. Returns whether two neighbours are within rounding of each other."""
    samples, points = values.shape[1], len(wavelet)
    padded, close = np.zeros(samples + points + _BLOCK), np.empty(len(values), np.bool_)
    sizes, lanes = np.empty(LANES), load(LANE_NUMBERS, 0)
    for row in range(len(values)):
        for i in range(samples):
            padded[np.uint64(i + points // 2)] = values[row, i]
        top = spread(0.0)
        for i in range(0, samples, _BLOCK):
            a = b = c = d = spread(0.0)
            for k in range(points):
                weight = wavelet[np.uint64(points - 1 - k)]
                a += load(padded, i + k) * weight
                b += load(padded, i + k + LANES) * weight
                c += load(padded, i + k + 2 * LANES) * weight
                d += load(padded, i + k + 3 * LANES) * weight
            for part, summed in enumerate((a, b, c, d)):
                store(result, (row, i + part * LANES), summed)
                size = magnitude(load(padded, i + part * LANES + points // 2))
                top = where(size > top, size, top)
        store(sizes, 0, top)
        largest, distinct = 0.0, 0
        for lane in range(LANES):
            largest = max(largest, sizes[lane])
        for i in range(0, samples - 1, LANES):
            change = magnitude(load(result, (row, i + 1)) - load(result, (row, i)))
            distinct += add_lanes((change > 1e-15 * points * largest) & (lanes < samples - 1 - i))
        close[row] = distinct < samples - 1
    return close


@kernel
def _count_ridges(transforms: Array, samples: int) -> Array:
    """Follow maxima from the widest wavelet to the narrowest, and count the long ridges that end above noise."""
    widths, count = transforms.shape[:2]
    result, span, unowned = np.zeros((count, 1)), (samples + 19) // 20, widths * samples
    ridges = np.empty((unowned, 3), np.int64)  # the last sample, the last width, the length
    owner, maxima, smallest = np.empty(samples + 1, np.int64), np.empty(samples, np.int64), np.empty(span + 3)
    for row in range(count):
        known = 0
        for width in range(widths - 1, -1, -1):
            found = 0
            for i in range(samples - 2):
                maxima[np.uint64(found)], top = i + 1, transforms[width, row, i + 1]
                found += (top > transforms[width, row, i]) & (top > transforms[width, row, i + 2])
            for i in range(samples):
                owner[i] = unowned
            for ridge in range(known - 1, -1, -1):  # a ridge may skip one width
                owner[np.uint64(ridges[ridge, 0] if ridges[ridge, 1] - width <= 2 else samples)] = ridge
            for k in range(found):
                i, ridge = maxima[k], unowned
                for distance in range((width + 1) // 4, -1, -1):  # the nearest, and of two the older
                    near = min(owner[np.uint64(max(i - distance, 0))], owner[np.uint64(min(i + distance, samples - 1))])
                    ridge = near if near < unowned else ridge
                at, ridges[np.uint64(known), 2] = np.uint64(min(ridge, known)), 0
                known += ridge == unowned
                ridges[at, 0], ridges[at, 1] = i, width
                ridges[at, 2] += 1
        kept = 0
        for ridge in range(known):
            ridges[np.uint64(kept), 0], ridges[np.uint64(kept), 1] = ridges[ridge, 0], ridges[ridge, 1]
            kept += 4 * ridges[ridge, 2] >= widths
        for ridge in range(kept):
            i = ridges[ridge, 0]
            start, stop = max(0, i - span // 2), min(samples, i + (span + 1) // 2)
            height = abs(transforms[np.uint64(ridges[ridge, 1]), row, np.uint64(i)])
            # Whether the height is at least the size of the tenth percentile. Counting mostly settles it.
            rank, low, high, first = int(0.1 * (stop - start - 1)), spread(0), spread(0), start
            while first < stop:  # each count has half of an integer
                x = where(load(LANE_NUMBERS, 0) < stop - first, load(transforms, (0, row, first)), np.nan)
                low = where(x < -height, low + (1 << 32 | 1), where(x <= -height, low + 1, low))
                high = where(x < height, high + (1 << 32 | 1), where(x <= height, high + 1, high))
                first += LANES
            under_low, to_low = add_lanes(low) >> 32, add_lanes(low) & 0xFFFFFFFF
            under_high, to_high = add_lanes(high) >> 32, add_lanes(high) & 0xFFFFFFFF
            tops = (to_low <= rank) & (under_high > rank + 1)
            if not (tops | (under_low > rank + 1) | (to_high <= rank)):
                tops = not height / abs(_tenth_percentile(transforms, row, start, stop, smallest)) < 1
            result[row, 0] += tops
    return result


@kernel
def _tenth_percentile(transforms: Array, row: int, start: int, stop: int, smallest: Array) -> float:
    position = 0.1 * (stop - start - 1)
    rank = int(position)
    for i in range(stop - start):
        place, x = min(i, rank + 2), transforms[0, row, start + i]
        while place > 0 and smallest[place - 1] > x:
            smallest[place] = smallest[place - 1]
            place -= 1
        smallest[place] = x
    low, high = rank + 1 - position, position - rank
    return (smallest[rank] * low + smallest[rank + 1] * high) / (low + high) if high else smallest[rank]
