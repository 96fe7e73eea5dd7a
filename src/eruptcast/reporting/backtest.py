"""All the figures and all the tables of an out-of-sample forecast."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from eruptcast.data.catalogue import Catalogue
from eruptcast.errors import UserError
from eruptcast.evaluation.evidence import Evidence, fold_metrics
from eruptcast.evaluation.metrics import reliability, threshold_table
from eruptcast.evaluation.rows import WEIGHT, columns_of, scored_rows
from eruptcast.feature_extraction.scales import Scales
from eruptcast.reporting.experts import expert_table, weights_figure
from eruptcast.reporting.forecasts import close_up_figure, eruption_panels, timeline_figure
from eruptcast.reporting.onsets import fan_figure
from eruptcast.reporting.scores import calibration_figure, folds_figure, ppv_figure, roc_figure
from eruptcast.words import listed


def backtest_figures(
    table: pd.DataFrame, catalogue: Catalogue, scales: Scales, evidence: Evidence
) -> dict[str, Figure]:
    """Every figure that the table has the columns for, by name."""
    return {name: draw() for name, draw in _drawings(table, catalogue, scales, evidence).items()}


def backtest_figure(
    table: pd.DataFrame, catalogue: Catalogue, scales: Scales, evidence: Evidence, name: str = "timeline"
) -> Figure:
    """One of `backtest_figures`."""
    drawings = _drawings(table, catalogue, scales, evidence)
    if name not in drawings:
        raise UserError(f"This forecast has no figure named {name!r}. It has {listed(drawings)}.")
    return drawings[name]()


def backtest_tables(table: pd.DataFrame, evidence: Evidence) -> dict[str, pd.DataFrame]:
    """The tables that a run keeps beside its forecast, by the names of their files."""
    scored = scored_rows(table)
    labels, probability = scored["label"].to_numpy(), scored["probability"].to_numpy()
    tables = {
        "tables/eruptions.csv": evidence.outcomes,
        "tables/reliability.csv": reliability(labels, probability),
        "tables/thresholds.csv": threshold_table(labels, probability.round(3)),
    }
    if "fold" in table:
        tables["tables/folds.csv"] = fold_metrics(table)
    if is_mixture(table):
        tables["tables/experts.csv"] = expert_table(table, evidence.metrics)
    return tables


def is_mixture(table: pd.DataFrame) -> bool:
    """Whether the table has the weights of several experts."""
    return len(columns_of(table, WEIGHT)) > 1


def _drawings(
    table: pd.DataFrame, catalogue: Catalogue, scales: Scales, evidence: Evidence
) -> dict[str, Callable[[], Figure]]:
    scored, tested = scored_rows(table), pd.DatetimeIndex(evidence.outcomes["onset"])
    drawings: dict[str, Callable[[], Figure]] = {
        "timeline": partial(timeline_figure, table, catalogue.onsets, tested, scales),
        "eruptions": partial(eruption_panels, table, evidence.outcomes, scales),
        "close_up": partial(close_up_figure, table, tested, scales),
        "roc": partial(roc_figure, scored, evidence.metrics),
        "calibration": partial(calibration_figure, scored),
        "ppv": partial(ppv_figure, scored),
    }
    if evidence.waits:
        drawings["fan"] = partial(fan_figure, evidence.waits)
    if is_mixture(table):
        drawings["weights"] = partial(weights_figure, table)
    if "fold" in scored and scored["fold"].nunique() > 1:
        drawings["folds"] = partial(folds_figure, table, evidence.metrics)
    return drawings
