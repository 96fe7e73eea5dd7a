"""All that an out-of-sample forecast says about a model's skill."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.holes import find_holes
from eruptcast.data.leaks import find_leak
from eruptcast.errors import UserError
from eruptcast.evaluation.alerts import alert_metrics, eruption_outcomes
from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.horizons import horizon_metrics
from eruptcast.evaluation.metrics import all_scores, auc, brier_skill, calibration_error, finite
from eruptcast.evaluation.null import latched_auc, latched_null, shift_p_value
from eruptcast.evaluation.onsets import Waits, onset_waits, wait_metrics
from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY, EXPERT, columns_of, is_issued, issued_rows, scored_rows
from eruptcast.evaluation.verdict import FEWEST_TO_JUDGE, verdict
from eruptcast.feature_extraction.scales import Scales

_SAME_FORECAST = 0.01  # the mean difference, as a share of the mean probability


@dataclass(frozen=True, eq=False)
class Evidence:
    """The scores of an out-of-sample forecast, and what they mean."""

    metrics: dict[str, float]
    """Flat, and finite: a score that is not defined is left out."""
    outcomes: pd.DataFrame
    """A row for each test eruption."""
    verdict: str
    warnings: Mapping[str, str] = field(default_factory=dict)
    """Sentences on why the scores cannot be trusted, under the keys `leak` and `holes`."""
    waits: Waits | None = None
    """The forecast and true waits for the next onset, if the forecast has quantiles."""
    tolerance: timedelta | None = None
    """What `onset_hit_rate` counts as a hit."""


def evaluate(
    table: pd.DataFrame,
    catalogue: Catalogue,
    scales: Scales,
    *,
    n_bootstrap: int = 1000,
    seed: int = 0,
    tolerance: timedelta | None = None,
    delay: timedelta | None = None,
    retrospective: bool = False,
    warnings: Mapping[str, str] | None = None,
) -> Evidence:
    """Score a table that has a forecast's columns, `label`, and a `baseline/...` column for each baseline.

    ``tolerance`` adds `onset_hit_rate`, and ``delay`` is how late the catalogue lists an eruption. ``retrospective``
    says that the models saw later eruptions, and ``warnings`` come from `find_warnings`.
    """
    scored = scored_rows(table)
    labels, probability, climatology = _arrays(scored)
    _refuse_empty(table, labels)
    cycles = catalogue.onsets.searchsorted(pd.DatetimeIndex(scored["time"]))
    draws = CycleBootstrap(labels, cycles, n_bootstrap, seed)
    skill = draws.brier_skill(probability, climatology)
    outcomes = eruption_outcomes(table, catalogue.onsets, scales.step, scales.horizon)
    issued = is_issued(scored)
    raw = labels[issued], scored["score"].to_numpy()[issued], cycles[issued]
    waits = onset_waits(table, catalogue, scales, delay)
    found = {
        **quick_metrics(table),
        **interval("auc", draws.auc(probability)),
        **interval("brier_skill", skill),
        **alert_metrics(table, outcomes, scales.step, scales.horizon),
        **wait_metrics(waits, tolerance, n_bootstrap, seed),
        **horizon_metrics(table, catalogue, scales),
        "n_test_eruptions": len(outcomes),
        "base_rate": labels.mean(),
        "mean_probability": probability.mean(),
        "calibration_error": calibration_error(labels, probability),
        "auc_gain": auc(labels, probability / climatology),
        "p_value": shift_p_value(labels, probability),
        "auc_latched": latched_auc(*raw),
        "auc_latched_null": latched_null(*raw),
    }
    for column in columns_of(scored, BASELINE):
        rival = scored[column].to_numpy()
        found |= {f"{column}/{name}": value for name, value in all_scores(labels, rival, climatology).items()}
        found |= interval(f"{column}/model_lead", skill - draws.brier_skill(rival, climatology))
        if column != CLIMATOLOGY and np.abs(rival - probability)[issued].mean() <= _SAME_FORECAST * rival.mean():
            found[f"{column}/is_model"] = 1
    for column in columns_of(scored, EXPERT):
        found[f"{column}/brier_skill"] = brier_skill(labels, scored[column].to_numpy(), climatology)
    if len(outcomes) < FEWEST_TO_JUDGE:  # Resampling a few cycles gives a narrow interval, whatever the uncertainty.
        found = {key: value for key, value in found.items() if not key.endswith(("_low", "_high"))}
    metrics, warnings = finite(found), dict(warnings or {})
    finding = verdict(metrics, retrospective=retrospective, warnings=warnings)
    return Evidence(metrics, outcomes, finding, warnings, waits, tolerance)


def find_warnings(
    streams: pd.DataFrame | None, catalogue: Catalogue, longest_repose: timedelta | None = None
) -> dict[str, str]:
    """Why no score on this record could be trusted: a `leak` of the future into the raw streams, or `holes`."""
    found = {
        "leak": find_leak(streams, catalogue) if streams is not None and streams.shape[1] else None,
        "holes": find_holes(catalogue, longest_repose),
    }
    return {kind: sentence for kind, sentence in found.items() if sentence}


def quick_metrics(table: pd.DataFrame) -> dict[str, float]:
    """The scores that need no resampling, for a fold, a trial or one case of a study."""
    scored, issued = scored_rows(table), issued_rows(table)
    found = {"n_forecasts": len(issued), "share_forecast": len(issued) / max(1, len(scored))}
    if len(scored):
        found |= all_scores(*_arrays(scored))
    if "score" in issued:
        found["auc_score"] = auc(issued["label"].to_numpy(), issued["score"].to_numpy())
    return finite(found)


def fold_metrics(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each fold of a backtest: `fold`, `start`, `end` and its `quick_metrics`."""
    rows = []
    for fold, part in table[["fold", "time", "status", "label", "probability", "score", CLIMATOLOGY]].groupby("fold"):
        rows.append({"fold": fold, "start": part["time"].iloc[0], "end": part["time"].iloc[-1], **quick_metrics(part)})
    return pd.DataFrame(rows)


def _arrays(scored: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return scored["label"].to_numpy(), scored["probability"].to_numpy(float), scored[CLIMATOLOGY].to_numpy(float)


def _refuse_empty(table: pd.DataFrame, labels: np.ndarray) -> None:
    if len(np.unique(labels)) == 2 and is_issued(table).any():
        return
    lacking = "forecast" if len(np.unique(labels)) == 2 else "quiet time" if labels.any() else "pre-eruptive time"
    counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items())
    raise UserError(
        f"The test period has no {lacking} to score (forecasts: {counts or 'none'}). "
        "Move validation.test_start earlier, or see `eruptcast inspect`."
    )
