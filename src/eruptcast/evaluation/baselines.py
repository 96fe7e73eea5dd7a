"""The simple forecasts that a model must beat, fitted on the same period as it is."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from eruptcast.config.forecast import ForecastSettings
from eruptcast.errors import UserError
from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY
from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.dataset import Dataset
from eruptcast.forecasting.expert import fit_with, predict_with
from eruptcast.forecasting.experts.amplitude import Amplitude
from eruptcast.forecasting.experts.renewal import Renewal
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.predictor import Predictor, describe_training


def baseline_forecasts(data: Dataset, rows: np.ndarray, tested: Inputs, settings: ForecastSettings) -> dict[str, Any]:
    """Climatology, renewal with its quantiles, each stream's amplitude, and the amplitude that did best in training."""
    inputs, labels = data.inputs(rows), data.labels[rows]
    renewal = Renewal()
    fit_with(renewal, inputs, labels)
    never = AlertRule(threshold=1, release=1, hold=0)
    predictor = Predictor(renewal, describe_training(inputs, labels, never, settings))
    prediction = predict_with(renewal, tested, np.array(predictor.parameters.leads))
    timing = predictor.onset_columns(tested, prediction.probability, prediction.survival)
    forecasts = {CLIMATOLOGY: np.full(len(tested), labels.mean()), BASELINE + "renewal": prediction.probability}
    forecasts |= {f"renewal/{name}": column for name, column in timing.items() if name.startswith("onset_")}
    amplitudes = list(_amplitudes(inputs, labels))
    forecasts |= {f"{BASELINE}amplitude/{one.stream}": predict_with(one, tested).probability for one in amplitudes}
    if amplitudes:
        best = min(amplitudes, key=lambda one: one.model_.brier_ratio)
        forecasts[BASELINE + "amplitude"] = forecasts[f"{BASELINE}amplitude/{best.stream}"]
    return forecasts


def _amplitudes(inputs: Inputs, labels: np.ndarray) -> Iterator[Amplitude]:
    for stream in inputs.streams:
        with suppress(UserError):  # the stream was down before every training eruption
            fit_with(expert := Amplitude(stream), inputs, labels)
            yield expert
