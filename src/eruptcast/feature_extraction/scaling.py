"""Put a stream on a common scale, fitted once on a baseline period and then frozen."""

import re
from typing import Literal

import numpy as np
import scipy

from eruptcast.config.base import Settings

_SEISMIC_NAME = re.compile(r"(?<![a-z])(rsam|mf|hf|dsar)", re.IGNORECASE)
_MAX_EXPONENT = 30.0


class StreamScale(Settings):
    """One stream's scaling: its method, and the baseline's mean and deviation."""

    method: Literal["zsc2", "standard", "none"]
    mean: float
    deviation: float
    floor: float
    """Below this, the logarithm of `zsc2` continues as a straight line, so that no later value is undefined."""

    def standardise(self, values: np.ndarray) -> np.ndarray:
        """Deviations from the baseline's mean; of the logarithm, for `zsc2`."""
        if self.method == "zsc2":
            low, logs = values < self.floor, np.log10(np.maximum(values, self.floor))
            logs[low] += (values[low] / self.floor - 1) / np.log(10)
            values = logs
        return (values - self.mean) / self.deviation

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The series that features are computed on."""
        if self.method == "none":
            return values
        scaled = self.standardise(values)
        if self.method == "standard":
            return scaled
        scaled = 10 ** scaled.clip(-_MAX_EXPONENT, _MAX_EXPONENT)
        previous = np.r_[np.nan, scaled[:-1]]
        return np.where(previous < scaled, previous, scaled)


def fit_scale(name: str, baseline: np.ndarray, method: Literal["auto", "zsc2", "standard", "none"]) -> StreamScale:
    """Fit on a stream's baseline. `zsc2` is the papers' scaling, and applies only to a positive stream."""
    values = baseline[np.isfinite(baseline)]
    positive = bool((values > 0).all())
    if method == "auto":
        method = "zsc2" if positive and _is_amplitude(name, values) else "standard"
    elif method == "zsc2" and not positive:
        method = "standard"
    floor = float(values.min()) / 10 if method == "zsc2" else 0.0
    if method == "zsc2":
        values = np.log10(values)
    deviation = float(values.std()) if np.ptp(values) > 0 else 1.0
    return StreamScale(method=method, mean=float(values.mean()), deviation=deviation, floor=floor)


def _is_amplitude(name: str, values: np.ndarray) -> bool:
    """Amplitudes are rough and skewed. Tilt or temperature can be positive for a month and still cross zero later."""
    if _SEISMIC_NAME.search(name):
        return True
    logs = np.log(values)
    return bool(
        np.ptp(logs) > 1
        and np.diff(logs).std() > 0.2 * logs.std()
        and abs(scipy.stats.skew(logs)) < scipy.stats.skew(values)
    )
