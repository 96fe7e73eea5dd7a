"""Tell values that no instrument measured from the real extremes of an eruption.

The limits are fitted once, on the start of a record, and then judge each row by itself. They are wide on
purpose: an eruption can be tens of millions of times the quiet level, and dropping it is the worse mistake.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

_NINES = [999, 999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99_999, 999_999, 9_999_999]
_CAMPBELL = [-6999, -7999]
_SENTINELS = np.array([*np.negative(_NINES), *_CAMPBELL, -(2**15), -(2**31), 9999, 99_999, 999_999, 2**31 - 1])
_DIGITISER_RANGE = 2.0**24  # Also above what a broadband sensor records unclipped, in nm/s.
_FEWEST_WITHOUT_ZERO = 100
"""In fewer rows, such as a month of daily sums, it is no surprise to see no zero."""
_NO_LEVEL = (0.0, 1e8)
_AMPLITUDE = re.compile(r"(?P<station>.*\.)?(?P<band>rsam|ssam|vlf|lf|mf|hf|dsar)(f|_f\d.*)?", re.IGNORECASE)


def fit_junk_limits(baseline: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """The smallest and largest believable magnitude of each stream. The first is 0 if zero is a reading."""
    return {name: _limits(str(name), baseline[name].to_numpy(np.float64)) for name in baseline.columns}


def mask_junk(streams: pd.DataFrame, limits: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """The streams with NaN for infinities, no-data codes, and values outside their limits."""
    values = streams.to_numpy(np.float64).T
    junk = np.zeros(values.shape, bool)
    amplitudes = [_AMPLITUDE.fullmatch(str(name)) for name in streams.columns]
    for row, name in enumerate(streams.columns):
        low, high = limits.get(name, (0.0, np.finfo(float).max))
        size = np.abs(values[row])
        junk[row] = (size > high) | _is_sentinel(values[row])
        junk[row] |= (values[row] if low and amplitudes[row] else size) < low
    if not junk.any():
        return streams
    for row, ratio in enumerate(amplitudes):
        if ratio and ratio["band"].lower() == "dsar":  # A ratio of two junk amplitudes looks ordinary.
            station = [bool(other and other["station"] == ratio["station"]) for other in amplitudes]
            junk[row] = junk[station].any(axis=0)
    return streams.mask(junk.T)


def _is_sentinel(values: np.ndarray) -> np.ndarray:
    found = (values <= -999) | (values >= 9999)
    found[found] = np.isin(values[found], _SENTINELS)
    return found


def _limits(name: str, values: np.ndarray) -> tuple[float, float]:
    values = values[(np.abs(values) < 1e200) & ~_is_sentinel(values)]
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return _NO_LEVEL
    quiet, loud = np.quantile(sizes, [0.1, 0.9], method="nearest")
    high = min(max(_DIGITISER_RANGE, 1e5 * quiet), 1e10 * loud)
    values, level = values[np.abs(values) <= high], np.median(sizes[sizes <= high])
    if _AMPLITUDE.fullmatch(name):
        never_zero = (values < 0).mean() < 0.01
    else:  # Counts reach zero, and so do smooth streams, such as tilt and temperature, however they start.
        counts = (values == values.round()).all()
        smooth = len(values) < 10 or np.median(np.abs(np.diff(values))) < 0.02 * level
        rarely_zero = len(values) >= _FEWEST_WITHOUT_ZERO and (values <= 0).mean() < 0.01
        never_zero = rarely_zero and not counts and not smooth
    return float(1e-6 * level if never_zero else 0), float(high)
