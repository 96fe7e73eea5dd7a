"""Fit each fold and forecast its test period, beside the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.validation import ValidationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.baselines import amplitudes, baseline_forecasts
from eruptcast.evaluation.splits import Fold, plan_folds, recorded_onsets
from eruptcast.feature_extraction.preprocessing import fit_preparation, scales_for
from eruptcast.forecasting.dataset import Dataset, build_dataset
from eruptcast.forecasting.predictor import Predictor
from eruptcast.forecasting.training import fit_predictor
from eruptcast.parallel import map_tasks


@dataclass(frozen=True, eq=False)
class FoldResult:
    fold: Fold
    predictor: Predictor
    table: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Backtest:
    data: Dataset
    folds: list[FoldResult]
    final: Predictor | None = None
    """Refitted on all the data, where that was asked for."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """The out-of-sample forecast."""
        tables = [result.table.assign(fold=number) for number, result in enumerate(self.folds)]
        return pd.concat(tables, ignore_index=True)

    @property
    def retrospective(self) -> bool:
        return any(result.fold.learns_from != "past" for result in self.folds)


def prepare_backtest(
    streams: pd.DataFrame,
    catalogue: Catalogue,
    settings: ForecastSettings,
    validation: ValidationSettings,
    *,
    keep_junk: bool = False,
    n_jobs: int,
    cache: CacheSettings | None = None,
) -> tuple[Dataset, list[Fold]]:
    """Plan the folds, fit the scaling before the first of them, and compute the features."""
    folds = folds_for(streams, catalogue, settings, validation)
    before = folds[0].start if folds[0].learns_from == "past" else None
    preparation = fit_preparation(streams, settings, before=before, keep_junk=keep_junk)
    return build_dataset(streams, catalogue, preparation, settings, n_jobs=n_jobs, cache=cache), folds


def folds_for(
    streams: pd.DataFrame, catalogue: Catalogue, settings: ForecastSettings, validation: ValidationSettings
) -> list[Fold]:
    scales, native = scales_for(streams, settings)
    planned = scales if streams.shape[1] else scales.model_copy(update={"window": scales.step * 0})
    recorded = None
    if streams.shape[1] and validation.test_start is None:
        rows = settings.features.min_coverage * (scales.window / native)
        recorded = recorded_onsets(streams, catalogue.onsets, scales, rows)
    return plan_folds(catalogue, streams.index[0], streams.index[-1] + native, planned, validation, recorded)


def run_backtest(
    data: Dataset, folds: Sequence[Fold], settings: ForecastSettings, *, n_jobs: int, final: bool = False
) -> Backtest:
    data.ranked  # noqa: B018 - rank once here, not once in each thread
    task = partial(run_fold, data, amplitudes(data), settings)
    if not final:
        return Backtest(data, list(map_tasks(task, folds, n_jobs=n_jobs, label="folds")))
    *results, last = map_tasks(task, [*folds, Fold(data.end, data.end)], n_jobs=n_jobs, label="folds")
    return Backtest(data, results, last.predictor)


def run_fold(data: Dataset, medians: np.ndarray, settings: ForecastSettings, fold: Fold) -> FoldResult:
    rows = fold.training_rows(data, need_streams=settings.model.name != "renewal")
    predictor = fit_predictor(data, rows, settings)
    if fold.start == fold.end:
        return FoldResult(fold, predictor, pd.DataFrame())
    test = fold.test_rows(data)
    table = forecast_rows(predictor, data, test).assign(**baseline_forecasts(data, medians, rows, test))
    return FoldResult(fold, predictor, table)


def forecast_rows(predictor: Predictor, data: Dataset, rows: slice) -> pd.DataFrame:
    """The forecast table of some rows, with their labels. Times inside an eruption are not scored."""
    first = max(0, rows.start - predictor.lead_in // data.scales.step)
    table = predictor.forecast(data.inputs[first : rows.stop]).iloc[rows.start - first :].drop(columns="in_sample")
    erupting = data.catalogue.erupting(data.times[rows])
    table.loc[erupting, ["probability", "score", "status", "alert"]] = (np.nan, np.nan, "erupting", False)
    return table.assign(label=data.labels[rows]).reset_index(drop=True)
