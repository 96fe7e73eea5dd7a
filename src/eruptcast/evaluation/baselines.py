"""The simple forecasts that a model must beat, fitted on the same period as it is."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import nanoseconds
from eruptcast.errors import UserError
from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY
from eruptcast.evaluation.splits import settled_times, walk_forward
from eruptcast.feature_extraction.preprocessing import fit_preparation
from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset, build_dataset
from eruptcast.forecasting.expert import fit_with, predict_with
from eruptcast.forecasting.experts.amplitude import Amplitude
from eruptcast.forecasting.experts.renewal import Renewal
from eruptcast.forecasting.history import build_history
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


def baselines_at(
    times: pd.DatetimeIndex, streams: pd.DataFrame, catalogue: Catalogue, settings: ForecastSettings
) -> pd.DataFrame:
    """The baselines at any sorted times, each fitted on what came before. Empty until there is enough to fit on.

    ``streams`` and ``settings`` are those of a `FitPlan`.
    """
    scales = fit_preparation(streams[[]], settings).scales
    recorded = catalogue.between(streams.index[0] + (scales.window if streams.shape[1] else scales.step))
    settled = settled_times(recorded.onsets, scales, settings.site.catalogue_delay)
    if len(settled) < FEWEST_ERUPTIONS or settled[FEWEST_ERUPTIONS - 1] > times[-1]:
        raise UserError(
            f"The baselines need {FEWEST_ERUPTIONS} eruptions of the record before a forecast, to be fitted on."
        )
    start = max(times[0], settled[FEWEST_ERUPTIONS - 1])
    preparation = fit_preparation(streams, settings, before=start, providers=False)
    data = build_dataset(streams, catalogue, preparation, settings, features=False)
    history = build_history(
        data.history.clean, replace(data.history.cycles, catalogue=catalogue), preparation, times=nanoseconds(times)
    )
    tables = []
    for fold in walk_forward(settled, start, times[-1] + 2 * scales.horizon, scales.horizon):
        if len(rows := np.arange(*times.searchsorted([fold.start, fold.end]))):
            found = baseline_forecasts(data, fold.training_rows(data), Inputs(history, rows), settings)
            tables.append(pd.DataFrame(found).set_axis(rows))
    return pd.concat(tables).reindex(np.arange(len(times))).set_axis(times)


def _amplitudes(inputs: Inputs, labels: np.ndarray) -> Iterator[Amplitude]:
    for stream in inputs.streams:
        with suppress(UserError):  # the stream was down before every training eruption
            fit_with(expert := Amplitude(stream), inputs, labels)
            yield expert
