"""All that an out-of-sample forecast says about a model's skill."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.errors import UserError
from eruptcast.evaluation import metrics as scores
from eruptcast.evaluation.alerts import alert_metrics, eruption_outcomes
from eruptcast.evaluation.baselines import CLIMATOLOGY, PREFIX
from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.null import latched_null, shift_p_value
from eruptcast.evaluation.verdict import verdict
from eruptcast.forecasting.table import OK


@dataclass(frozen=True, eq=False)
class Evidence:
    metrics: dict[str, float]
    """Flat, and finite: a score that is not defined is left out."""
    outcomes: pd.DataFrame
    verdict: str


def scored_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["status"] == OK]


def quick_metrics(table: pd.DataFrame) -> dict[str, float]:
    """The scores that need no resampling, for a fold, a trial or one case of a study."""
    scored = scored_rows(table)
    found = {"n_forecasts": len(scored), "share_forecast": len(scored) / max(1, len(table))}
    if len(scored):
        found |= _scores(scored, "probability")
        found["auc_score"] = scores.auc(scored["label"].to_numpy(), scored["score"].to_numpy())
    return _finite(found)


def weigh(
    table: pd.DataFrame,
    onsets: pd.DatetimeIndex,
    step: timedelta,
    *,
    n_bootstrap: int,
    seed: int,
    retrospective: bool = False,
) -> Evidence:
    """Score a table that has a forecast's columns, `label`, and a `baseline/...` column for each baseline."""
    scored = scored_rows(table)
    labels, probability, score = (scored[name].to_numpy() for name in ("label", "probability", "score"))
    if len(np.unique(labels)) < 2:
        counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items())
        raise UserError(
            f"The test period has no forecast of a {'quiet' if labels.any() else 'pre-eruptive'} time to score "
            f"(forecasts: {counts or 'none'}). Move validation.test_start earlier, or see `eruptcast inspect`."
        )
    cycles = onsets.searchsorted(pd.DatetimeIndex(scored["time"]))
    climatology = scored[CLIMATOLOGY].to_numpy()
    draws = CycleBootstrap(labels, cycles, n_bootstrap, seed)
    skill = draws.brier_skill(probability, climatology)
    outcomes = eruption_outcomes(table, onsets, step)
    found = {
        **quick_metrics(table),
        **interval("auc", draws.auc(probability)),
        **interval("brier_skill", skill),
        **alert_metrics(table, outcomes, step),
        "n_test_eruptions": len(np.unique(cycles[labels == 1])),
        "base_rate": labels.mean(),
        "mean_probability": probability.mean(),
        "calibration_error": scores.calibration_error(labels, probability),
        "auc_gain": scores.auc(labels, probability / climatology),
        "p_value": shift_p_value(labels, probability),
        "auc_latched": scores.latched_auc(labels, score, cycles),
        "auc_latched_null": latched_null(labels, score, cycles),
    }
    for column in (name for name in scored.columns if name.startswith(PREFIX)):
        found |= {f"{column}/{name}": value for name, value in _scores(scored, column).items()}
        lead = skill - draws.brier_skill(scored[column].to_numpy(), climatology)
        found |= interval(f"{column}/model_lead", lead)
    metrics = _finite(found)
    return Evidence(metrics, outcomes, verdict(metrics, retrospective=retrospective))


def _scores(scored: pd.DataFrame, column: str) -> dict[str, float]:
    labels, forecast = scored["label"].to_numpy(), scored[column].to_numpy()
    return {
        "auc": scores.auc(labels, forecast),
        "average_precision": scores.average_precision(labels, forecast),
        "brier": scores.brier(labels, forecast),
        "brier_skill": scores.brier_skill(labels, forecast, scored[CLIMATOLOGY].to_numpy()),
        "log_score": scores.log_score(labels, forecast),
    }


def _finite(metrics: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
