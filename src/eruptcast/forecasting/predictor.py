"""A fitted expert with its alert rule and input checks, and the one function through which every forecast is made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from eruptcast.config.base import Moment, Settings, format_duration, parse_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.grid import time_index
from eruptcast.errors import UserError
from eruptcast.feature_extraction.cycle import CYCLES_READ
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.forecasting import curves
from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.cycles import span
from eruptcast.forecasting.expert import Driver, Expert, fit_with, predict_with
from eruptcast.forecasting.folds import age_in_cycles, eruptions_in, next_eruption
from eruptcast.forecasting.history import History
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.table import QUANTILES, WITH_PROBABILITY

_ALERT_HALF_LIFE_CYCLES, _ALERT_CYCLES = 6, 40
_ROWS_AT_ONCE = 50_000
_MINUTE = 60 * 10**9
_LAST_SECOND = pd.Timestamp.max.value // 10**9


class Parameters(Settings):
    """What a fit learns beside its expert."""

    trained_until: Moment
    n_eruptions: int
    base_rate: float
    alerts: AlertRule
    checks: Checks
    horizons: tuple[str, ...] = ()
    """As they were typed, which names their columns."""
    leads: tuple[float, ...]
    """In hours: where survival curves are evaluated."""
    usual_survival: tuple[float, ...]
    """The curve of an expert that gives none, where the time since the last onset is not known."""
    whole_minutes: bool = False
    """Whether the catalogue gives onsets to the minute, so that a forecast onset is the minute in which it falls."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Turns a history into a forecast table."""

    expert: Expert
    parameters: Parameters

    def forecast(self, history: History, rows: np.ndarray, *, details: bool = False) -> pd.DataFrame:
        """The forecast table of some rows. ``details`` adds the expert's own columns, such as a mixture's weights."""
        parts = np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))
        return pd.concat([self._table(history, part, details) for part in parts], ignore_index=True)

    def explain(self, history: History) -> pd.DataFrame:
        """The `driver`, `effect` and `unit` behind the last forecast; none if it has no probability."""
        inputs = Inputs(history, np.array([len(history.times) - 1]), self.parameters.checks)
        made = self.forecast(history, inputs.rows)["status"].iloc[0] in WITH_PROBABILITY
        drivers = self.expert.explain(inputs, self.parameters.base_rate) if made else []
        return pd.DataFrame(drivers, columns=list(Driver._fields))

    def _table(self, history: History, rows: np.ndarray, details: bool) -> pd.DataFrame:
        fitted, needs = self.parameters, self.expert.needs
        inputs, wanted = Inputs(history, rows, fitted.checks).reaching_back(fitted.alerts.hold)
        prediction = predict_with(self.expert, inputs, np.array(fitted.leads))
        made = np.isfinite(prediction.probability)
        status, reason = inputs.faults.describe(needs, made, span(fitted.alerts.hold))
        made = pd.Index(status).isin(WITH_PROBABILITY)
        probability = np.where(made, prediction.probability, np.nan)
        times = history.times[inputs.rows]
        columns: dict[str, Any] = {
            "time": inputs.times,
            "probability": probability,
            "score": probability if prediction.score is None else np.where(made, prediction.score, np.nan),
            "coverage": history.coverage[inputs.rows].min(axis=1, initial=1.0) if needs.reads_streams else 1.0,
            "status": status,
            "alert": fitted.alerts.alerts(times, probability),
            "in_sample": inputs.times < fitted.trained_until,
            "reason": reason,
            **self.onset_columns(inputs, probability, prediction.survival),
            **(prediction.details if details else {}),
        }
        return pd.DataFrame(columns).iloc[wanted]

    def onset_columns(self, inputs: Inputs, probability: np.ndarray, survival: np.ndarray | None) -> dict[str, Any]:
        """The further horizons and the quantiles. They come from one curve, so they cannot disagree."""
        fitted, leads, horizon = self.parameters, np.array(self.parameters.leads), inputs.scales.horizon
        if survival is None:
            survival = np.full((len(inputs), len(leads)), np.nan)
            if self.expert.needs.onsets >= CYCLES_READ:
                survival = curves.recent_survival(inputs, leads)
        survival = np.where(np.isnan(survival).any(axis=1, keepdims=True), fitted.usual_survival, survival)
        hazard = curves.cumulative_hazard(survival, leads, horizon / HOUR, np.nan_to_num(probability))
        columns: dict[str, Any] = {}
        for label in fitted.horizons:
            other = parse_duration(label)
            chance = -np.expm1(-hazard[:, np.searchsorted(leads, other / HOUR)])
            column = probability if other == horizon else np.where(np.isnan(probability), np.nan, chance)
            columns[f"probability_{label}"] = column
        for name, level in QUANTILES.items():
            wait = np.round(3600 * curves.quantile_hours(hazard, leads, level)).astype(np.int64)
            seconds = np.minimum(inputs.history.times[inputs.rows] // 10**9 + wait, _LAST_SECOND)
            if fitted.whole_minutes:
                seconds -= seconds % 60
            columns[name] = time_index(np.where(np.isnan(probability), pd.NaT.value, seconds * 10**9))
        return columns


def fit_predictor(template: Expert, inputs: Inputs, labels: np.ndarray, settings: ForecastSettings) -> Predictor:
    """Fit a copy of an expert on training times, and set its alert threshold on the latest of them."""
    scales = inputs.scales
    if len(labels) and labels.all():
        raise UserError(
            f"Every training time is within scales.horizon={format_duration(scales.horizon)} of an eruption, "
            "so there is nothing to tell apart. Shorten the horizon."
        )
    expert = clone(template)
    usable = fit_with(expert, inputs, labels)
    age = age_in_cycles(inputs[usable], labels[usable])
    recent = inputs[usable][age < _ALERT_CYCLES]
    held_out, expert.held_out = expert.held_out, None
    probability = predict_with(expert, recent).probability if held_out is None else held_out[age < _ALERT_CYCLES]
    alerts = AlertRule.fit(
        inputs.history.times[recent.rows],
        probability,
        0.5 ** (age[age < _ALERT_CYCLES] / _ALERT_HALF_LIFE_CYCLES),
        base_rate=float(labels.mean()),
        time_share=settings.alerts.time_share,
        hold=scales.horizon,
    )
    parameters = describe_training(inputs, labels, alerts, settings)
    checks = Checks.fit(inputs.history, inputs.rows, expert.needs, expert.facts)
    count = len(eruptions_in(inputs[usable], labels[usable]))
    return Predictor(expert, parameters.model_copy(update={"checks": checks, "n_eruptions": count}))


def describe_training(inputs: Inputs, labels: np.ndarray, alerts: AlertRule, settings: ForecastSettings) -> Parameters:
    """The base rate and the usual wait for an onset, with no input checks."""
    eruptions, following = eruptions_in(inputs, labels), next_eruption(inputs)
    ended = np.isin(following, eruptions)
    onsets = inputs.history.cycles.catalogue.onsets
    waits = ((onsets[following[ended]] - inputs.times[ended]) / HOUR).to_numpy()
    leads = curves.choose_leads(waits, inputs.scales, settings.scales.horizons)
    return Parameters(
        trained_until=(inputs.times[-1] + inputs.scales.horizon).to_pydatetime(),
        n_eruptions=len(eruptions),
        base_rate=float(labels.mean()),
        alerts=alerts,
        checks=Checks(),
        horizons=settings.scales.horizons,
        leads=leads,
        usual_survival=curves.usual_survival(waits, leads, len(eruptions)),
        whole_minutes=not (np.r_[onsets[eruptions].asi8, span(inputs.history.cycles.resolution)] % _MINUTE).any(),
    )


def memoryless(
    parameters: dict[str, Any], base_rate: float, scales: Scales, horizons: tuple[str, ...] = ()
) -> Parameters:
    """Parameters for a site whose waits for an onset are not known: they are taken to be exponential."""
    waits = scales.horizon / HOUR * np.log(np.linspace(1, 0, 100, endpoint=False)) / np.log1p(-base_rate)
    leads = curves.choose_leads(waits, scales, horizons)
    survival = (1 - base_rate) ** (leads / (scales.horizon / HOUR))
    return Parameters(**parameters, base_rate=base_rate, horizons=horizons, leads=leads, usual_survival=survival)
