"""A volcano's own models: tailored ones, and those that are blended in as its eruptions accrue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eruptcast.config.validation import ValidationSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.evaluation.backtest import forecast_rows
from eruptcast.evaluation.splits import Fold, plan_folds
from eruptcast.forecasting.predictor import Predictor
from eruptcast.studies.transfer.sampled import LocalFitter
from eruptcast.studies.transfer.volcano import Volcano

_REFITS_PER_DOUBLING = 4


@dataclass(frozen=True, eq=False)
class Stint:
    """A model, and the rows of a volcano that it forecasts."""

    predictor: Predictor
    rows: slice


def tailored_stints(fitter: LocalFitter) -> list[Stint]:
    """Leave one eruption out, as the paper does. Empty if some fold would have nothing to learn from."""
    volcano, data = fitter.volcano, fitter.volcano.data
    validation = ValidationSettings(name="leave_eruption_out")
    try:
        folds = plan_folds(Catalogue.of(volcano.onsets), data.clean.index[0], data.end, data.scales, validation)
    except UserError:
        return []
    stints = _stints(fitter, folds)
    return stints if len(stints) == len(folds) else []


def accruing_stints(fitter: LocalFitter) -> list[Stint]:
    """From one horizon after each eruption, a model of the record until then."""
    volcano, scales = fitter.volcano, fitter.volcano.data.scales
    settled = (volcano.onsets.floor(scales.step) + scales.horizon).ceil(scales.step)
    starts, count = [], 1
    while count <= len(settled):
        starts.append(settled[count - 1])
        count += max(1, count // _REFITS_PER_DOUBLING)
    return _stints(fitter, [Fold(*span) for span in zip(starts, [*starts[1:], volcano.data.end], strict=True)])


def _stints(fitter: LocalFitter, folds: Sequence[Fold]) -> list[Stint]:
    data, first = fitter.volcano.data, fitter.volcano.tested.start
    fitted = ((fitter.fit(fold.training_rows(data, need_streams=True)), fold.test_rows(data)) for fold in folds)
    return [
        Stint(predictor, slice(max(first, rows.start), rows.stop))
        for predictor, rows in fitted
        if predictor is not None
    ]


def forecast_stints(volcano: Volcano, stints: Sequence[Stint], *, n_jobs: int) -> dict[Stint, pd.DataFrame]:
    """Each stint's forecast, indexed by the volcano's rows, in one pass over the features that any of them reads."""
    columns = sorted({name for stint in stints for name in stint.predictor.columns})
    lead_in = stints[0].predictor.lead_in // volcano.data.scales.step
    pieces: dict[Stint, list[pd.DataFrame]] = {}
    for data, first, rows in volcano.chunks(columns, lead_in, n_jobs):
        for stint in stints:
            start, stop = max(rows.start, stint.rows.start), min(rows.stop, stint.rows.stop)
            if start < stop:
                table = forecast_rows(volcano.station.host(stint.predictor), data, slice(start - first, stop - first))
                pieces.setdefault(stint, []).append(table.set_axis(np.arange(start, stop)))
    return {stint: pd.concat(tables) for stint, tables in pieces.items()}
