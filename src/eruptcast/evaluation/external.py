"""Give another tool's forecast the labels, baselines and evidence of a backtest."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from eruptcast.config.checking import with_values
from eruptcast.config.core import Config
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_span, format_time, infer_interval
from eruptcast.data.io.forecasts import read_forecast, refuse_assumed_zone
from eruptcast.data.io.options import Reading
from eruptcast.data.record import Record, load_record
from eruptcast.errors import UserError
from eruptcast.evaluation.backtest import scored_catalogue, with_outcomes
from eruptcast.evaluation.baselines import baseline_forecasts
from eruptcast.evaluation.evidence import Evidence, evaluate, find_warnings
from eruptcast.evaluation.rows import CLIMATOLOGY, is_issued
from eruptcast.evaluation.schedule import usual_step, with_gaps
from eruptcast.evaluation.splits import settled_times, walk_forward
from eruptcast.feature_extraction.preprocessing import fit_preparation, scales_for
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset, build_dataset
from eruptcast.forecasting.experts.climatology import Climatology
from eruptcast.forecasting.history import build_history
from eruptcast.forecasting.planning import FitPlan, plan_fit
from eruptcast.forecasting.table import OK
from eruptcast.words import counted

log = logging.getLogger(__name__)

NO_FORECAST = "no_forecast"
"""The status of a time at which the tool gave nothing."""
_MOST_TRAINING_TIMES = 250_000
_ALERT_CYCLES = 20


@dataclass(frozen=True, eq=False)
class ScoredForecast:
    """A forecast in the form of a backtest's, with its evidence."""

    forecast: pd.DataFrame
    catalogue: Catalogue
    scales: Scales
    evidence: Evidence
    notes: tuple[str, ...] = ()
    """Sentences on what was left out or added."""
    retrospective: bool = False


def score_forecast(
    forecast: str | Path | pd.DataFrame | pd.Series,
    config: Config,
    read_site: Callable[[Config], Record] = load_record,
    *,
    retrospective: bool = False,
) -> tuple[ScoredForecast, Record, Reading]:
    """Score each row of a table at its own time. Returns the site's record, and how the table was read, too."""
    horizon, validation = config.scales.horizon, config.validation
    if horizon is None:
        raise UserError("Say how far ahead the probabilities look, as in scales.horizon=6h (horizon= in Python).")
    given, reading = read_forecast(forecast, config.site)
    log.info("%s", reading)
    record = read_site(with_values(config, {"site.local_times": True}) if reading.zones.local else config)
    refuse_assumed_zone(reading, record.conditions)
    if record.catalogue is None:
        raise UserError("There are no eruptions to score against. Give site.eruptions=FILE (eruptions= in Python).")
    plan = _plan(record, config, usual_step(pd.DatetimeIndex(given["time"])))
    scales, native = scales_for(plan.streams, plan.settings)
    begins, end = plan.streams.index[0], plan.streams.index[-1] + native
    recorded = plan.catalogue.between(begins + scales.step + scales.window * bool(plan.streams.shape[1]), end)
    settled = settled_times(recorded.onsets, scales, plan.settings.site.catalogue_delay)
    kept, notes = _period(given, settled, validation.test_start, end - horizon)
    table, step = with_gaps(kept, horizon, config.scales.step)
    table = table.assign(score=table["probability"], status=np.where(table["probability"].isna(), NO_FORECAST, OK))
    table, data = _beside_baselines(table, plan, settled)
    if "alert" not in given:
        table["alert"] = _alerts(table, plan.catalogue, horizon, config.alerts.time_share)
        notes.append("The table has no alerts, so they follow a threshold set on its earlier probabilities.")
    catalogue, scales = scored_catalogue(data), scales.model_copy(update={"step": step})
    evidence = evaluate(
        table,
        catalogue,
        scales,
        n_bootstrap=validation.n_bootstrap,
        seed=config.seed,
        tolerance=validation.tolerance,
        delay=plan.settings.site.catalogue_delay,
        retrospective=retrospective,
        warnings=find_warnings(plan.streams, plan.catalogue, plan.settings.site.longest_repose),
    )
    return ScoredForecast(table, catalogue, scales, evidence, tuple(notes), retrospective), record, reading


def _plan(record: Record, config: Config, own_step: timedelta) -> FitPlan:
    """The baselines learn on a grid: that of the forecast's own step where it fits, as they would in `train`."""
    assert record.catalogue is not None and config.scales.horizon is not None
    step, site = config.scales.step or own_step, config.site
    times = record.catalogue.onsets if record.streams is None else record.streams.index
    row = config.scales.interval or (timedelta(minutes=1) if record.streams is None else infer_interval(times))
    fits = step <= config.scales.horizon and not step % row
    fits = fits and len(times) > 0 and times[-1] - times[0] <= _MOST_TRAINING_TIMES * step
    scales = config.scales.model_copy(update={"step": step if fits else None})
    settings = config.model_copy(update={"site": site.filled_from(record.conditions), "scales": scales})
    return plan_fit(Climatology(), settings, record.streams, record.catalogue, period=(site.start, site.end))


def _period(
    given: pd.DataFrame, settled: pd.DatetimeIndex, test_start: pd.Timestamp | None, last: pd.Timestamp
) -> tuple[pd.DataFrame, list[str]]:
    """The forecasts that have baselines and known outcomes, and notes on the others."""
    if len(settled) <= FEWEST_ERUPTIONS:
        raise UserError(
            f"The record has {counted(len(settled), 'usable eruption')}. The baselines need {FEWEST_ERUPTIONS} to "
            "learn from, and the forecast one to be tested on."
        )
    first = settled[FEWEST_ERUPTIONS - 1]
    asked = given if test_start is None else given[given["time"] >= test_start]
    seen = asked.get("in_sample", pd.Series(False, asked.index))
    if seen.any() and (seen | (asked["time"] > last)).all():
        raise UserError(
            "Every forecast is marked in_sample, or has no outcome yet. Its model learnt from that period, so a score "
            "would be no evidence. Forecast a later period, or see the backtest that `eruptcast train` makes."
        )
    asked = asked[~seen].drop(columns="in_sample", errors="ignore")
    kept = asked[asked["time"].between(first, last)]
    if kept["probability"].count() < 2:
        raise UserError(
            f"The forecast runs {format_span(pd.DatetimeIndex(given['time']))}, but only times from "
            f"{format_time(max(first, pd.Timestamp(test_start or first)))} to {format_time(last)} can be scored. "
            "Check that it is of this site and period."
        )
    reasons = {
        "marked in_sample, from the period that the model learnt from": seen,
        f"before {format_time(first)}, when the baselines had too few eruptions to learn from": asked["time"] < first,
        f"after {format_time(last)}, whose horizon runs past the end of the record": asked["time"] > last,
    }
    notes = [
        f"The score leaves out {counted(rows.sum(), 'forecast')} {why}." for why, rows in reasons.items() if rows.any()
    ]
    for note in notes:
        log.warning("%s", note)
    return kept, notes


def _beside_baselines(table: pd.DataFrame, plan: FitPlan, settled: pd.DatetimeIndex) -> tuple[pd.DataFrame, Dataset]:
    times = pd.DatetimeIndex(table["time"])
    preparation = fit_preparation(plan.streams, plan.settings, before=times[0], providers=False)
    data = build_dataset(plan.streams, plan.catalogue, preparation, plan.settings, features=False)
    cycles, horizon = data.history.cycles, data.scales.horizon
    if not times.equals(times.floor(cycles.resolution)):  # an onset moved to the start of its row would be known early
        cycles = replace(cycles, resolution=timedelta(seconds=1))
    tested = Dataset(build_history(data.history.clean, cycles, preparation, times=times.asi8), 0)
    parts: list[pd.DataFrame] = []
    for fold in walk_forward(settled, times[0], times[-1] + 2 * horizon, horizon):
        if len(rows := np.arange(*times.searchsorted([fold.start, fold.end]))):
            found = baseline_forecasts(data, fold.training_rows(data), tested.inputs(rows), plan.settings)
            parts.append(pd.DataFrame(found).assign(fold=len(parts)))
    table = table.assign(reason="", alert=table["alert"].eq(True) if "alert" in table else False)
    table = with_outcomes(table, tested, np.arange(len(table)))
    return pd.concat([table, pd.concat(parts, ignore_index=True)], axis=1), data


def _alerts(table: pd.DataFrame, catalogue: Catalogue, horizon: timedelta, time_share: float) -> np.ndarray:
    """Each fold's threshold is set on the forecasts of the cycles before it."""
    times, probability = pd.DatetimeIndex(table["time"]).asi8, table["probability"].to_numpy()
    cycle, issued, alerts = catalogue.onsets.asi8.searchsorted(times), is_issued(table), np.zeros(len(table), bool)
    for rows in table.groupby("fold").indices.values():
        first, base_rate = rows[0], table[CLIMATOLOGY].iloc[rows[0]]
        oldest = cycle.searchsorted(cycle[first] - _ALERT_CYCLES)
        rule = AlertRule.at(0, base_rate, horizon)
        if len(earlier := oldest + np.flatnonzero(issued[oldest:first])):
            options = {"base_rate": base_rate, "time_share": time_share, "hold": horizon}
            rule = AlertRule.fit(times[earlier], probability[earlier], np.ones(len(earlier)), **options)
        alerts[rows] = rule.alerts(times[oldest : rows[-1] + 1], probability[oldest : rows[-1] + 1])[first - oldest :]
    return alerts
