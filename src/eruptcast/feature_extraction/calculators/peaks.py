"""Calculators that count peaks, crossings and runs."""

from functools import lru_cache

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    REAL,
    Array,
    Batch,
    calculator,
    total,
)


@calculator(m=REAL)
def number_crossing_m(batch: Batch, *, m: float) -> Array:
    above = batch.values > m
    return total(above[:, 1:] != above[:, :-1])


@calculator()
def longest_strike_above_mean(batch: Batch) -> Array:
    return _longest_runs(batch.centred > 0)


@calculator()
def longest_strike_below_mean(batch: Batch) -> Array:
    return _longest_runs(batch.centred < 0)


@kernel
def _longest_runs(flags: Array) -> Array:
    result = np.empty((len(flags), 1))
    for row in range(len(flags)):
        run = longest = 0
        for i in range(flags.shape[1]):
            run = (run + 1) * flags[row, i]
            longest = max(longest, run)
        result[row, 0] = longest
    return result


@calculator(n=COUNT)
def number_peaks(batch: Batch, n: Array) -> Array:
    return _count_peaks(batch.values, n, n.max())


@kernel
def _count_peaks(values: Array, supports: Array, widest: int) -> Array:
    """Samples that top their neighbours on both sides. Each distance thins out the survivors of the last."""
    counts = np.zeros((len(values), len(supports)))
    samples = values.shape[1]
    peaks = np.empty(samples, np.int64)
    for row in range(len(values)):
        x, count = values[row], samples
        for i in range(samples):
            peaks[i] = i
        for distance in range(1, min(widest, samples) + 1):
            kept = 0
            for k in range(count):
                i = peaks[k]
                if distance <= i < samples - distance:
                    peaks[kept] = i
                    kept += (x[i] > x[i - distance]) & (x[i] > x[i + distance])
            count = kept
            for column in range(len(supports)):
                if supports[column] == distance:
                    counts[row, column] = count
    return counts


@calculator(n=range(1, 101))
def number_cwt_peaks(batch: Batch, *, n: int) -> Array:
    """The peaks of `scipy.signal.find_peaks_cwt` (Du, Kibbe and Lin 2006) for the widths 1 to n."""
    return _count_ridges(np.stack([batch.share(_ricker_transform, width + 1) for width in range(n)], axis=1))


@lru_cache(maxsize=256)
def _ricker(points: int, width: int) -> Array:
    squares = (np.arange(points) - (points - 1) / 2) ** 2
    height = 2 / (np.sqrt(3 * width) * np.pi**0.25)
    return height * (1 - squares / width**2) * np.exp(-squares / (2 * width**2))


def _ricker_transform(batch: Batch, width: int) -> Array:
    wavelet = _ricker(min(10 * width, batch.length), width)
    transform = _convolve(batch.values, wavelet)
    # Rounding decides which of two all but equal neighbours is a peak, so such a window gets SciPy's own sums.
    for row in np.isnan(transform[:, 0]).nonzero()[0]:
        transform[row] = np.convolve(batch.values[row].copy(), wavelet, "same")
    return transform


@kernel
def _convolve(values: Array, wavelet: Array) -> Array:
    """Each row's centred convolution. Its first entry is NaN if two neighbours are within rounding of each other."""
    samples, points = values.shape[1], len(wavelet)
    result, padded = np.zeros(values.shape), np.zeros(samples + points)
    for row in range(len(values)):
        summed, largest = result[row], 0.0
        for i in range(samples):
            padded[i + points // 2] = values[row, i]
            largest = max(largest, abs(values[row, i]))
        for k in range(points):
            shifted, weight = padded[k:], wavelet[points - 1 - k]
            for i in range(samples):
                summed[i] += shifted[i] * weight
        distinct, later = 0, summed[1:]
        for i in range(samples - 1):
            distinct += abs(later[i] - summed[i]) > 1e-15 * points * largest
        if distinct < samples - 1:
            summed[0] = np.nan
    return result


@kernel
def _count_ridges(transforms: Array) -> Array:
    """Follow maxima from the widest wavelet to the narrowest, and count the long ridges that end above noise."""
    count, widths, samples = transforms.shape
    result = np.zeros((count, 1))
    ridges = np.empty((widths * samples, 3), np.int64)  # the last sample, the last width, the length
    owner, maxima = np.empty(samples, np.int64), np.empty(samples, np.int64)
    for row in range(count):
        known = 0
        for width in range(widths - 1, -1, -1):
            x, found = transforms[row, width], 0
            for i in range(1, samples - 1):
                maxima[found] = i
                found += (x[i] > x[i - 1]) & (x[i] > x[i + 1])
            unowned = len(ridges)
            for i in range(samples):
                owner[i] = unowned
            for ridge in range(known - 1, -1, -1):
                if ridges[ridge, 1] - width <= 2:  # a ridge may skip one width
                    owner[ridges[ridge, 0]] = ridge
            for k in range(found):
                i, ridge = maxima[k], unowned
                for distance in range((width + 1) // 4 + 1):
                    if ridge == unowned:  # the nearest, and of two the older
                        ridge = min(owner[max(i - distance, 0)], owner[min(i + distance, samples - 1)])
                if ridge == unowned:
                    ridge, known = known, known + 1
                    ridges[ridge, 2] = 0
                ridges[ridge, 0], ridges[ridge, 1] = i, width
                ridges[ridge, 2] += 1
        span = (samples + 19) // 20
        for ridge in range(known):
            if 4 * ridges[ridge, 2] >= widths:
                i = ridges[ridge, 0]
                around = transforms[row, 0][max(0, i - span // 2) : i + (span + 1) // 2]
                result[row, 0] += _tops_noise(abs(transforms[row, ridges[ridge, 1], i]), around)
    return result


@kernel
def _tops_noise(height: float, around: Array) -> bool:
    """Whether a height is at least the size of the tenth percentile. Counting nearly always settles it."""
    position = 0.1 * (len(around) - 1)
    rank = int(position)
    under_low = to_low = under_high = to_high = 0
    for i in range(len(around)):
        under_low += around[i] < -height
        to_low += around[i] <= -height
        under_high += around[i] < height
        to_high += around[i] <= height
    if to_low <= rank and under_high > rank + 1:
        return True
    if under_low > rank + 1 or to_high <= rank:
        return False
    smallest = np.empty(rank + 3)
    for i in range(len(around)):
        place = min(i, rank + 2)
        while place > 0 and smallest[place - 1] > around[i]:
            smallest[place] = smallest[place - 1]
            place -= 1
        smallest[place] = around[i]
    noise = smallest[rank]
    if position > rank:
        low, high = rank + 1 - position, position - rank
        noise = (noise * low + smallest[rank + 1] * high) / (low + high)
    return not height / abs(noise) < 1
