"""Fit each fold and forecast its test period, beside the baselines."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.validation import ValidationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.evaluation.baselines import baseline_forecasts
from eruptcast.evaluation.evidence import Evidence, evaluate, find_warnings
from eruptcast.evaluation.splits import Fold, folds_for
from eruptcast.feature_extraction.preprocessing import fit_preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.cycles import NEVER, span
from eruptcast.forecasting.dataset import Dataset, build_dataset
from eruptcast.forecasting.expert import Expert, predict_with
from eruptcast.forecasting.fitted import Fitted
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.planning import FitPlan, forecast_settings
from eruptcast.forecasting.predictor import Predictor
from eruptcast.forecasting.table import ERUPTING, REASONS, UNOBSERVED, withhold
from eruptcast.parallel import map_tasks

_ROWS_CHECKED = 200


@dataclass(frozen=True, eq=False)
class FoldResult:
    """One fold's model, and its forecast of the fold's test period."""

    fold: Fold
    predictor: Predictor
    table: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """The out-of-sample forecast of a record, and its scores."""

    plan: FitPlan
    validation: ValidationSettings
    data: Dataset
    folds: list[FoldResult]
    final: Forecaster | None = None
    """Fitted on all the data, where that was asked for."""

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """The forecast table of the test period, with `label`, `fold`, and a column for each baseline and expert."""
        tables = [result.table.assign(fold=number) for number, result in enumerate(self.folds) if len(result.table)]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def evidence(self) -> Evidence:
        """The metrics, the verdict, and the outcome of each test eruption."""
        site = self.plan.settings.site
        return evaluate(
            self.forecast,
            self.catalogue,
            self.scales,
            n_bootstrap=self.validation.n_bootstrap,
            seed=self.plan.settings.seed,
            tolerance=self.validation.tolerance,
            delay=site.catalogue_delay,
            retrospective=self.retrospective,
            warnings=find_warnings(self.plan.streams, self.plan.catalogue, site.longest_repose),
        )

    @property
    def metrics(self) -> dict[str, float]:
        """Every score by name, as `train --json` prints them."""
        return self.evidence.metrics

    @property
    def verdict(self) -> str:
        """Whether the model has skill, in a sentence."""
        return self.evidence.verdict

    @cached_property
    def catalogue(self) -> Catalogue:
        """The record's eruptions. Each repose past `site.longest_repose` is among its unobserved periods."""
        return scored_catalogue(self.data)

    @property
    def scales(self) -> Scales:
        """The time scales, with those that followed from the record."""
        return self.data.scales

    @property
    def retrospective(self) -> bool:
        """Whether its models saw eruptions later than those that they forecast."""
        return any(result.fold.learns_from != "past" for result in self.folds)

    def forecaster_of(self, result: FoldResult, **about: Any) -> Forecaster:
        """A fold's model, as a deployment would hold it."""
        settings = forecast_settings(self.plan.settings)
        return Forecaster.from_fitted(Fitted.of(self.data.history, result.predictor, settings), about)


def prepare_backtest(
    plan: FitPlan, validation: ValidationSettings, *, n_jobs: int, cache: CacheSettings | None = None
) -> tuple[Dataset, list[Fold]]:
    """Plan the folds, fit the scaling before the first of them, and compute the features."""
    folds = folds_for(plan.streams, plan.catalogue, plan.settings, validation)
    before = folds[0].start if folds[0].learns_from == "past" else None
    return prepare_dataset(plan, before, n_jobs=n_jobs, cache=cache), folds


def prepare_dataset(plan: FitPlan, before: pd.Timestamp | None, *, n_jobs: int, cache: CacheSettings | None) -> Dataset:
    """Fit the scaling on the streams ``before`` a time, and compute the features that the plan's expert reads."""
    features = plan.expert.needs.features
    preparation = fit_preparation(plan.streams, plan.settings, before=before, providers=features)
    return build_dataset(
        plan.streams, plan.catalogue, preparation, plan.settings, features=features, n_jobs=n_jobs, cache=cache
    )


def run_backtest(
    plan: FitPlan,
    validation: ValidationSettings,
    *,
    n_jobs: int,
    cache: CacheSettings | None = None,
    final: Forecaster | None = None,
) -> Backtest:
    """Test a plan's expert. ``final`` is fitted on all the data, and first, as a mixture's folds reuse its refits."""
    data, folds = prepare_backtest(plan, validation, n_jobs=n_jobs, cache=cache)
    if final is not None:
        final.fit_dataset(data, plan.settings)
    elif plan.expert.shares_fits and n_jobs != 1:
        data.fit(plan.expert, folds[-1].training_rows(data), plan.settings, n_jobs)
    results = list(map_tasks(partial(run_fold, data, plan.expert, plan.settings), folds, n_jobs=n_jobs, label="folds"))
    _refuse_looking_ahead(data, max(results, key=lambda result: len(result.table)))
    return Backtest(plan, validation, data, results, final)


def run_fold(data: Dataset, expert: Expert, settings: ForecastSettings, fold: Fold) -> FoldResult:
    """Fit on a fold's training rows, and forecast its test rows."""
    rows, tested = fold.training_rows(data), fold.test_rows(data)
    predictor = data.fit(expert, rows, settings)
    if not len(tested):
        return FoldResult(fold, predictor, pd.DataFrame())
    baselines = baseline_forecasts(data, rows, data.inputs(tested), settings)
    return FoldResult(
        fold, predictor, pd.concat([forecast_rows(predictor, data, tested), pd.DataFrame(baselines)], axis=1)
    )


def forecast_rows(predictor: Predictor, data: Dataset, rows: np.ndarray) -> pd.DataFrame:
    """The forecast table of some rows, with what came of them. Hindsight marks the times that cannot be scored."""
    return with_outcomes(predictor.forecast(data.history, rows, details=True).drop(columns="in_sample"), data, rows)


def with_outcomes(table: pd.DataFrame, data: Dataset, rows: np.ndarray) -> pd.DataFrame:
    """Add `label` to a forecast of some rows, and blank those that cannot be scored."""
    table = withhold(table, data.doubted_from[rows] < NEVER, UNOBSERVED, REASONS[UNOBSERVED])
    table = withhold(table, data.erupting[rows], ERUPTING, REASONS[ERUPTING])
    return table.assign(label=data.labels[rows])


def scored_catalogue(data: Dataset) -> Catalogue:
    """The catalogue, with each repose past `site.longest_repose` among its unobserved periods."""
    catalogue, longest = data.catalogue, span(data.history.cycles.conditions.longest_repose) or NEVER
    edges = np.r_[catalogue.onsets.asi8, data.end.value]
    holes = np.column_stack([edges[:-1] + 1, edges[1:]])[np.diff(edges) > longest]
    return replace(catalogue, unobserved=np.vstack([catalogue.unobserved, holes]))


def _refuse_looking_ahead(data: Dataset, result: FoldResult) -> None:
    """An expert is given many times at once, and could let the later ones move its forecast of the earlier."""
    inputs = data.inputs(result.fold.test_rows(data)[:_ROWS_CHECKED])
    half, expert = inputs[: len(inputs) // 2], result.predictor.expert
    if len(half) and not np.allclose(
        predict_with(expert, half).probability,
        predict_with(expert, inputs).probability[: len(half)],
        atol=1e-5,
        equal_nan=True,
    ):
        raise UserError(
            f"The forecast of {type(expert).__name__} for a time changes with the later times that it is given, so it "
            "sees the future, or draws random numbers. Learn means and scales in `fit`, and forecast row by row."
        )
