"""Band amplitudes, spectra and earthquake detection, on the steps and ages that cleaning gives."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.fft

from eruptcast.compiled import kernel
from eruptcast.config.waveforms import Band, settling_s
from eruptcast.data.sources.waveforms.simd import WIDTH, lane, magnitude, pack

_FRAME_S = 2.56
ENTROPY_BINS = np.arange(3, 41)  # 1 to 16 Hz
_FRAMES_AT_ONCE = 1024
_LONG_TERM_S, _TRIGGER_ON, _TRIGGER_OFF, _CALM_S, _LONGEST_QUAKE_S = 60, 3.5, 1.5, 3, 150


def band_sums(
    steps: np.ndarray, ages: np.ndarray, edges: np.ndarray, rate: float, bands: Sequence[Band]
) -> tuple[np.ndarray, dict[Band, np.ndarray]]:
    """For each cell between two edges, the seconds of usable samples, and three rows for each band: the
    seconds measured, and the integrals of absolute velocity and of absolute displacement over them.

    Each filter is a 4-corner Butterworth band-pass, run forward once. It is not read until it has settled.
    """
    counts, youngest = np.zeros((2, len(edges) - 1), np.int64)
    found = {}
    for first in range(0, len(bands), WIDTH):
        group = bands[first : first + WIDTH]
        feedback, sums = np.zeros((8, WIDTH)), np.zeros((WIDTH, 2, len(counts)))
        feedback[:, : len(group)] = np.transpose([_design(band, rate)[0] for band in group])
        _band_pass(steps, ages, edges, feedback, counts, youngest, sums)
        for band, (velocity, displacement) in zip(group, sums, strict=False):
            gain, settled = _design(band, rate)[1], youngest > settling_s(band) * rate
            found[band] = np.array([counts, velocity * gain, displacement * gain / rate / 2]) * settled / rate
    return counts / rate, found


@functools.lru_cache(maxsize=256)
def _design(band: Band, rate: float) -> tuple[np.ndarray, float]:
    """Each section's feedback, and the gain, by the bilinear transform. scipy.signal is slow to import."""
    low, high = np.tan(np.pi * np.array(band) / rate)
    centres = np.exp(1j * np.pi * np.array([5, 7, 9, 11]) / 8) * (high - low) / 2
    spread = np.sqrt(centres**2 - low * high)
    analog = np.r_[centres + spread, centres - spread]
    poles, gain = (1 + analog) / (1 - analog), (high - low) ** 4 / np.prod(1 - analog).real
    upper = np.sort(poles[poles.imag > 0])
    return np.column_stack([2 * upper.real, np.abs(upper) ** 2]).ravel(), gain


@kernel
def _row(table: np.ndarray, row: int) -> Any:
    return pack(table[row, 0], table[row, 1], table[row, 2], table[row, 3])


@kernel
def _band_pass(
    steps: np.ndarray,
    ages: np.ndarray,
    edges: np.ndarray,
    feedback: np.ndarray,
    counts: np.ndarray,
    youngest: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Run four band-passes at once. Each has four zeros at 0 Hz and four at Nyquist.

    Taking steps has applied one of the first kind, and the sections a to d apply all but one of the rest.
    The difference of their output is then the filtered velocity, and its two-point sum is the filtered
    trapezoidal integral, so that one filter serves both.
    """
    pa, qa, pb, qb = _row(feedback, 0), _row(feedback, 1), _row(feedback, 2), _row(feedback, 3)
    pc, qc, pd, qd = _row(feedback, 4), _row(feedback, 5), _row(feedback, 6), _row(feedback, 7)
    x1 = x2 = a1 = a2 = b1 = b2 = c1 = c2 = d1 = d2 = zero = pack(0.0, 0.0, 0.0, 0.0)
    for cell in range(len(edges) - 1):
        count, least, velocity, displacement = 0, 2**62, zero, zero
        cell_steps, cell_ages = steps[edges[cell] : edges[cell + 1]], ages[edges[cell] : edges[cell + 1]]
        for i in range(len(cell_steps)):
            step, age = np.float64(cell_steps[i]), cell_ages[i]
            if age == 0:
                continue
            count, least = count + 1, min(least, age)
            if age == 1:
                x1 = x2 = a1 = a2 = b1 = b2 = c1 = c2 = d1 = d2 = zero
                continue
            x = pack(step, step, step, step)
            a = x - x2 - qa * a2 + pa * a1
            b = a - a2 - qb * b2 + pb * b1
            c = b + b1 - qc * c2 + pc * c1
            d = c + c1 - qd * d2 + pd * d1
            velocity = velocity + magnitude(d - d1)
            displacement = displacement + magnitude(d + d1)
            x2, a2, b2, c2, d2 = x1, a1, b1, c1, d1
            x1, a1, b1, c1, d1 = x, a, b, c, d
        counts[cell], youngest[cell] = count, least
        for band in range(WIDTH):
            sums[band, 0, cell], sums[band, 1, cell] = lane(velocity, band), lane(displacement, band)


def power_spectra(steps: np.ndarray, ages: np.ndarray, edges: np.ndarray, rate: float) -> np.ndarray:
    """The velocity power in `ENTROPY_BINS`, summed over the unbroken Hann frames between each two edges."""
    size = round(_FRAME_S * rate)
    counts = np.diff(edges) // size
    rows = np.repeat(np.arange(len(counts)), counts)
    starts = edges[rows] + size * (np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows])
    whole = (ages[starts] > 0) & (ages[starts + size - 1] - ages[starts] == size - 1)
    rows, starts = rows[whole], starts[whole]
    taper = np.hanning(size + 1)[:-1].astype(np.float32)
    power = np.zeros((len(counts), len(ENTROPY_BINS)))
    for first in range(0, len(rows), _FRAMES_AT_ONCE):
        chunk = slice(first, first + _FRAMES_AT_ONCE)
        frames = np.lib.stride_tricks.sliding_window_view(steps, size)[starts[chunk]]
        frames *= taper
        _add_power(scipy.fft.rfft(frames), rows[chunk], power)
    return power / (size * np.sin(np.pi * ENTROPY_BINS / size)) ** 2  # from steps back to velocity


@kernel
def _add_power(spectra: np.ndarray, rows: np.ndarray, power: np.ndarray) -> None:
    for frame in range(len(rows)):
        for column in range(len(ENTROPY_BINS)):
            value = spectra[frame, ENTROPY_BINS[column]]
            power[rows[frame], column] += np.float64(value.real) ** 2 + np.float64(value.imag) ** 2


@kernel
def earthquake_seconds(amplitudes: np.ndarray) -> np.ndarray:
    """Which seconds lie in an earthquake, by an STA/LTA trigger on each second's mean amplitude.

    The long-term average is held during an event, so that the coda is measured against the noise before it.
    What outlasts any local earthquake is tremor, and becomes the new background.
    """
    shaking = np.zeros(len(amplitudes), np.bool_)
    background, seen, elapsed, calm = 0.0, 0, 0, 0
    for second, amplitude in enumerate(amplitudes):
        if elapsed or (seen >= 10 and amplitude > _TRIGGER_ON * background):
            shaking[second] = True
            elapsed += 1
            calm = calm + 1 if amplitude < _TRIGGER_OFF * background else 0
            if elapsed == _LONGEST_QUAKE_S:
                elapsed = seen = 0
            elif calm == _CALM_S:
                elapsed = 0
        elif not np.isnan(amplitude):
            seen = min(seen + 1, _LONG_TERM_S)
            background += (amplitude - background) / seen
    return shaking
