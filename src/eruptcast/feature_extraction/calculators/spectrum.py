"""Calculators of a window's Fourier and wavelet transforms."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    INDEX,
    Array,
    Batch,
    Between,
    calculator,
    pick,
    total,
)
from eruptcast.feature_extraction.calculators.entropy import histogram_entropy
from eruptcast.simd import LANES, load, spread, store

_LONGEST_GROUPED = 10_000


def _transform(windows: Array) -> Array:
    """NumPy transforms rows in groups, and may round those left over in another way. So none is left over."""
    rows = windows.reshape(-1, windows.shape[-1])
    if rows.shape[1] > _LONGEST_GROUPED:
        spectra = np.array([np.fft.rfft(row) for row in rows])
    else:
        spare = -len(rows) % LANES
        spectra = np.fft.rfft(np.concatenate([rows, np.zeros((spare, rows.shape[1]))]) if spare else rows)[: len(rows)]
    return spectra.reshape(*windows.shape[:-1], -1)


def _fourier(batch: Batch) -> Array:
    return _transform(batch.values)


def _coefficients(batch: Batch, *places: int) -> tuple[Array, Array]:
    """The real and imaginary parts, as coefficients by windows."""
    chosen = batch.share(_fourier).T[list(places)]
    return chosen.real.copy(), chosen.imag.copy()


def _amplitude(real: Array, imaginary: Array) -> Array:
    squares = real * real + imaginary * imaginary
    return np.hypot(real, imaginary, out=np.sqrt(squares), where=(squares < 1e-290) | (squares == np.inf))


@calculator(attr=("real", "imag", "abs", "angle"), coeff=INDEX)
def fft_coefficient(batch: Batch, coeff: Array, *, attr: str) -> Array:
    """A part of a Fourier coefficient. An angle is in degrees."""
    held, result = coeff <= batch.length // 2, np.full((len(coeff), batch.count), np.nan)
    real, imaginary = batch.share(_coefficients, *coeff[held].tolist())
    if attr == "abs":
        values = _amplitude(real, imaginary)
    elif attr == "angle":
        values = np.arctan2(imaginary, real) * (180 / np.pi)
    else:
        values = real if attr == "real" else imaginary
    result[held] = values
    return result.T


@calculator(aggtype=("centroid", "variance", "skew", "kurtosis"))
def fft_aggregated(batch: Batch, aggtype: Array) -> Array:
    """A moment of the amplitude spectrum."""
    weighted = _amplitude(batch.share(_fourier).real, batch.share(_fourier).imag)
    mass, bins, moments = total(weighted), np.arange(weighted.shape[1], dtype=np.float64), []
    for _ in range(4):
        weighted *= bins
        moments.append(total(weighted) / mass)
    centre, second, third, fourth = moments
    variance = second - centre * centre
    wide = np.where(variance < 0.5, np.nan, variance)
    skew = (third - 3 * centre * wide - centre * centre * centre) / (wide * np.sqrt(wide))
    # The last term of a true kurtosis has the centre's fourth power; tsfresh's has the first.
    kurtosis = (fourth - 4 * centre * third + 6 * second * centre * centre - 3 * centre) / (wide * wide)
    return np.concatenate([centre, variance, skew, kurtosis], axis=1)[:, aggtype]


@lru_cache(maxsize=16)
def _taper(size: int) -> Array:
    """The periodic Hann window, with unit energy."""
    hann = 0.5 + 0.5 * np.cos(np.linspace(-np.pi, np.pi, size + 1)[:-1]) if size > 1 else np.ones(1)
    return hann * (1 / np.sqrt(sum(hann * hann)))


def _welch(batch: Batch) -> Array:
    """The one-sided power density, averaged over half-overlapping segments of up to 256 samples."""
    size = min(batch.length, 256)
    segments = sliding_window_view(batch.values, size, axis=1)[:, :: size - size // 2].copy()
    segments -= np.add.reduce(segments, axis=2, keepdims=True) / size
    segments *= _taper(size)
    spectra = _transform(segments)
    power = np.add.reduce(spectra.real * spectra.real + spectra.imag * spectra.imag, axis=1)
    power[:, 1 : (size + 1) // 2] *= 2
    return power / segments.shape[1]


@calculator(coeff=INDEX)
def spkt_welch_density(batch: Batch, coeff: Array) -> Array:
    """Welch's power density at a frequency bin."""
    return pick(batch.share(_welch), coeff)


@calculator(bins=COUNT)
def fourier_entropy(batch: Batch, bins: Array) -> Array:
    """The entropy of the histogram of Welch's power densities."""
    power = np.sort(batch.share(_welch), axis=1)
    return histogram_entropy(power / power[:, -1:], bins)


class _Widths:
    def __contains__(self, value: object) -> bool:
        return isinstance(value, tuple)


@calculator(coeff=INDEX, w=Between(1, 10_000), widths=_Widths())
def cwt_coefficients(batch: Batch, coeff: Array, *, w: float, widths: tuple[float, ...]) -> Array:
    """The Mexican hat transform of width ``w``, at sample ``coeff``."""
    return batch.untiled(_filter_at(batch.tiles("values"), _mexican_hat(w), coeff))


@lru_cache(maxsize=64)
def _mexican_hat(width: float) -> Array:
    """PyWavelets' transform of a centred impulse. The transform is linear, so this is its filter."""
    import pywt

    impulse = np.zeros(2 * int(8 * width + 2) + 1)
    impulse[len(impulse) // 2] = 1
    return pywt.cwt(impulse, [width], "mexh")[0][0]


@kernel
def _filter_at(tiles: Array, response: Array, places: Array) -> Array:
    result = np.empty((len(places), len(tiles) * LANES))
    reach, samples = len(response) // 2, tiles.shape[1]
    for tile in range(len(tiles)):
        for column in range(len(places)):
            place = places[column]
            summed = spread(0.0 if place < samples else np.nan)
            for i in range(max(0, place - reach), min(samples, place + reach + 1)):
                summed += load(tiles, (tile, i)) * response[np.uint64(reach + place - i)]
            store(result, (column, tile * LANES), summed)
    return result
