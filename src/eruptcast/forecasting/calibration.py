"""Turn a consensus into a probability: isotonic regression, then a moving average (Dempsey et al. 2022)."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import Settings

_SPANS_REMEMBERED = 2


class Isotonic(Settings):
    """A rising curve from a score to a probability, as the points that it joins."""

    scores: tuple[float, ...]
    probabilities: tuple[float, ...]

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(scores), np.nan, np.interp(scores, self.scores, self.probabilities))


def fit_isotonic(scores: np.ndarray, labels: np.ndarray, n_eruptions: int) -> Isotonic:
    """Fit to out-of-fold scores. The base rate counts as one more eruption, so no probability is 0 or 1."""
    from sklearn.isotonic import IsotonicRegression

    base_rate, known = float(labels.mean()), np.isfinite(scores)
    if len(np.unique(labels[known])) < 2:
        return Isotonic(scores=(0.0,), probabilities=(base_rate,))
    fitted = IsotonicRegression().fit(scores[known], labels[known])
    shrunk = (n_eruptions * fitted.y_thresholds_ + base_rate) / (n_eruptions + 1)
    return Isotonic(scores=fitted.X_thresholds_, probabilities=shrunk)


def smoothing_memory(span: timedelta, step: timedelta) -> timedelta:
    """How far back the moving average reaches."""
    return _SPANS_REMEMBERED * span // step * step if span > step else timedelta(0)


def smooth(values: np.ndarray, times: pd.DatetimeIndex, span: timedelta, step: timedelta) -> np.ndarray:
    """An exponential moving average that skips missing values.

    It is cut off after two spans, so that a forecast depends on a stated stretch of data and on no hidden state.
    """
    lags = smoothing_memory(span, step) // step
    keep = 1 - 2 / (span / step + 1)
    stamps, stride = times.asi8, pd.Timedelta(step).value
    known = np.isfinite(values)
    total, mass = values.copy(), np.ones(len(values))
    for lag in range(1, min(lags + 1, len(values))):
        steps_back = (stamps[lag:] - stamps[:-lag]) / stride
        weight = np.where(known[:-lag] & (steps_back <= lags), keep**steps_back, 0)
        total[lag:] += weight * np.where(known[:-lag], values[:-lag], 0)
        mass[lag:] += weight
    return total / mass
