"""The simple forecasts that a model must beat, fitted on the same rows as it is."""

from datetime import timedelta

import numpy as np
from scipy.special import expit

from eruptcast.evaluation.metrics import outranked
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.windows import window_ends
from eruptcast.forecasting.dataset import Dataset
from eruptcast.forecasting.logistic import fit_logistic
from eruptcast.forecasting.predictor import renewal_probability
from eruptcast.forecasting.training import fit_renewal

PREFIX = "baseline/"
CLIMATOLOGY = PREFIX + "climatology"
AMPLITUDE_SPAN = timedelta(hours=6)


def amplitudes(data: Dataset, span: timedelta = AMPLITUDE_SPAN) -> np.ndarray:
    """Each stream's trailing median, as times by streams."""
    interval = data.scales.interval
    ends = window_ends(data.clean.index, data.times, interval)
    return trailing_level(data.clean.to_numpy(), ends, max(1, span // interval), trim=0.5)


def percentile(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Where each value falls among the reference values, from 0 to 1; NaN stays NaN."""
    reference = np.sort(reference[np.isfinite(reference)])
    return np.where(np.isnan(values), np.nan, outranked(reference, values) / max(1, len(reference)))


def baseline_forecasts(data: Dataset, medians: np.ndarray, rows: np.ndarray, test: slice) -> dict[str, np.ndarray]:
    """Climatology, Fréchet renewal, each stream's amplitude, and the amplitude that did best in training."""
    labels, inputs = data.labels[rows], data.inputs[test]
    base_rate = float(labels.mean())
    forecasts = {
        CLIMATOLOGY: np.full(len(inputs.times), base_rate),
        PREFIX + "renewal": renewal_probability(fit_renewal(data, rows), inputs, data.scales, base_rate),
    }
    weights, best = np.full(len(rows), data.scales.step / data.scales.horizon), np.inf
    for stream, series in zip(data.preparation.streams, medians.T, strict=True):
        seen, unseen = (percentile(series[part], series[rows])[:, None] for part in (rows, test))
        fitted = fit_logistic(seen, labels, weights, ridge=0.1)
        forecasts[f"{PREFIX}amplitude/{stream}"] = expit(fitted.log_odds(unseen))
        if (brier := np.mean((expit(fitted.log_odds(seen)) - labels) ** 2)) < best:
            best, forecasts[PREFIX + "amplitude"] = brier, forecasts[f"{PREFIX}amplitude/{stream}"]
    return forecasts
