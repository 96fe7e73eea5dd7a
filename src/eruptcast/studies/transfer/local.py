"""A volcano's own models: tailored ones, and those that are blended in as its eruptions accrue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eruptcast.config.validation import ValidationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.evaluation.backtest import forecast_rows
from eruptcast.evaluation.splits import Fold, plan_folds, settled_times, walk_forward
from eruptcast.forecasting.predictor import Predictor
from eruptcast.studies.transfer.sampled import LocalFitter
from eruptcast.studies.transfer.volcano import Volcano

_REFITS_PER_DOUBLING = 4


@dataclass(frozen=True, eq=False)
class FoldModel:
    """A model, and the rows of a volcano that it forecasts."""

    predictor: Predictor
    rows: slice


def tailored_folds(fitter: LocalFitter) -> list[FoldModel]:
    """Leave one eruption out, as the paper does. Empty if some fold would have nothing to learn from."""
    volcano, data = fitter.volcano, fitter.volcano.data
    validation = ValidationSettings(name="leave_eruption_out")
    try:
        folds = plan_folds(Catalogue.of(volcano.onsets), data.history.clean.index[0], data.end, data.scales, validation)
    except UserError:
        return []
    fold_models = _folds(fitter, folds)
    return fold_models if len(fold_models) == len(folds) else []


def accruing_folds(fitter: LocalFitter) -> list[FoldModel]:
    """From one horizon after each eruption, a model of the record until then."""
    data = fitter.volcano.data
    settled = settled_times(fitter.volcano.onsets, data.scales, fitter.volcano.station.conditions.catalogue_delay)
    return _folds(fitter, walk_forward(settled, settled[0], data.end, data.scales.horizon, _REFITS_PER_DOUBLING))


def _folds(fitter: LocalFitter, folds: Sequence[Fold]) -> list[FoldModel]:
    data, first = fitter.volcano.data, fitter.volcano.tested.start
    fitted = ((fitter.fit(fold.training_rows(data)), fold.test_rows(data)) for fold in folds)
    return [
        FoldModel(predictor, slice(max(first, rows[0]), rows[-1] + 1))
        for predictor, rows in fitted
        if predictor is not None and len(rows)
    ]


def forecast_folds(volcano: Volcano, fold_models: Sequence[FoldModel], *, n_jobs: int) -> dict[FoldModel, pd.DataFrame]:
    """Each model's forecast, indexed by the volcano's rows, in one pass over the features that any of them reads."""
    columns = sorted(
        {name for one in fold_models for voter in one.predictor.expert.voters for name in voter.source_columns}
    )
    first = fold_models[0].predictor
    lead_in = (first.expert.needs.lookback + first.parameters.alerts.hold) // volcano.data.scales.step
    pieces: dict[FoldModel, list[pd.DataFrame]] = {}
    for data, rows in volcano.chunks(columns, lead_in, n_jobs):
        for fold_model in fold_models:
            if len(own := np.arange(max(rows.start, fold_model.rows.start), min(rows.stop, fold_model.rows.stop))):
                table = forecast_rows(volcano.station.host(fold_model.predictor), data, own)
                pieces.setdefault(fold_model, []).append(table.set_axis(own))
    return {fold_model: pd.concat(tables) for fold_model, tables in pieces.items()}
