"""Score a forecaster's settings on walk-forward folds that end before the test period.

The record is cut at the test start before a trial is given it, so a trial has no later row to see.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.grid import infer_interval
from eruptcast.errors import UserError
from eruptcast.evaluation import metrics
from eruptcast.evaluation.alerts import eruption_outcomes
from eruptcast.evaluation.backtest import Backtest, run_fold
from eruptcast.evaluation.onsets import onset_metrics
from eruptcast.evaluation.rows import BASELINE, is_issued, scored_rows
from eruptcast.evaluation.splits import Fold
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset
from eruptcast.forecasting.folds import eruptions_in
from eruptcast.forecasting.planning import FitPlan
from eruptcast.tuning.datasets import shared_dataset
from eruptcast.tuning.settings import SweepConfig, SweepSettings

TIME_IN_ALERT, PINBALL_SKILL = "time_in_alert", "pinball_skill"


def cut(plan: FitPlan, test_start: pd.Timestamp) -> FitPlan:
    """With only what is known at the test start: the rows that have ended, and the catalogue so far."""
    rows = plan.streams.iloc[: plan.streams.index.searchsorted(test_start)]
    rows = rows[rows.index + infer_interval(rows.index) <= test_start]
    past = plan.catalogue.between(end=test_start)
    unobserved = past.unobserved[past.unobserved[:, 0] < test_start.value].clip(max=test_start.value)
    ends = past.ends.where(~(past.ends > test_start), test_start)
    return replace(plan, streams=rows, catalogue=replace(past, ends=ends, unobserved=unobserved))


@dataclass(frozen=True, eq=False)
class InnerBacktest:
    """One trial, on a record that has been `cut`. Calling it yields the scores so far, after each fold."""

    plan: FitPlan
    folds: list[Fold]
    config: SweepConfig

    def __call__(self) -> Iterator[dict[str, float]]:
        data, plan, sweep = self.dataset(), self.plan, self.config.sweep
        first = self.folds[0].training_rows(data)
        first = first[data.inputs(first).faults.allow(plan.expert.required)]
        if len(eruptions_in(data.inputs(first), data.labels[first])) < FEWEST_ERUPTIONS:
            raise UserError(f"Under {FEWEST_ERUPTIONS} eruptions before the first fold have data before them.")
        results = []
        for fold in self.folds:
            results.append(run_fold(data, plan.expert, plan.settings, fold))
            if not len(results[0].table):
                raise UserError("The first fold holds none of its forecast times. Lower sweep.folds.")
            so_far = Backtest(plan, self.config.validation, data, results)
            scores = inner_scores(so_far.forecast, data.catalogue.onsets, data.scales.step, sweep)
            if sweep.objective == PINBALL_SKILL:
                timing = onset_metrics(so_far.forecast, so_far.catalogue, data.scales)
                scores[PINBALL_SKILL] = timing.get("onset_pinball_skill", np.nan)
            yield scores

    def dataset(self) -> Dataset:
        """The record with its features. On a cluster, a worker computes them on its own thread."""
        config = self.config
        n_jobs = 1 if config.cluster.scheduler else config.n_jobs
        return shared_dataset(self.plan, self.folds[0].start, n_jobs, config.cache)


def inner_scores(
    table: pd.DataFrame, onsets: pd.DatetimeIndex, step: timedelta, settings: SweepSettings
) -> dict[str, float]:
    """The scores of a forecast table. A time with no forecast is charged climatology, so silence earns nothing."""
    table = scored_rows(table)
    if not is_issued(table).any():
        raise UserError("It issues no forecast in the first fold. See `eruptcast inspect`.")
    labels, probability = table["label"].to_numpy(), table["probability"].to_numpy()
    baseline = table[BASELINE + settings.baseline].to_numpy()
    at_onsets = eruption_outcomes(table, onsets, step)["last_probability"]
    needed = np.sort(at_onsets)[::-1][: int(np.ceil(settings.catch_share * len(at_onsets) - 1e-9))]
    return {
        "brier_skill": metrics.brier_skill(labels, probability, baseline),
        "log_skill": 1 - metrics.log_score(labels, probability) / metrics.log_score(labels, baseline),
        "auc": metrics.auc(labels, probability),
        TIME_IN_ALERT: float(np.mean(probability >= needed[-1])) if len(needed) else 1.0,
        "base_rate": float(labels.mean()),
        "share_forecast": float(np.mean(is_issued(table))),
    }
