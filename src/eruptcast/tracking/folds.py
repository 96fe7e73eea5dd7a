"""Log each fold of a backtest as a nested run with its model, and the skill by fold as series on the parent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.forecasting.kinds import Model
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.runs import Run

_SERIES = ("brier_skill", "auc")


@dataclass(frozen=True, eq=False)
class FoldLog:
    """What is kept of one fold."""

    start: pd.Timestamp
    end: pd.Timestamp
    metrics: Mapping[str, float]
    model: Model
    selected: pd.DataFrame | None = None
    """The features that its forest kept."""


def log_fold(parent: Run, number: int, fold: FoldLog) -> None:
    """Its metrics go under `fold/`: a few days with one eruption in them can score far above any whole test."""
    name = f"fold {number:02d}"
    with parent.child(name, {"fold": number}) as run:
        if fold.selected is not None:
            run.table("selected_features.csv", fold.selected)
        model_id = log_model(run, fold.model, name=name).removeprefix("models:/")
        params = {"test_start": format_time(fold.start), "test_end": format_time(fold.end), "fold": number}
        run.batch(params, {f"fold/{key}": value for key, value in fold.metrics.items()}, model_id=model_id)


def log_fold_series(parent: Run, folds: Sequence[FoldLog]) -> None:
    """`by_fold/brier_skill` and `by_fold/auc`, whose step is the fold's number."""
    for key in _SERIES:
        parent.series(f"by_fold/{key}", [fold.metrics.get(key, float("nan")) for fold in folds])
