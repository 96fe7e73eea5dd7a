"""Scores of probabilities against labels, as pure functions on arrays, and the table of those that are reported."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

_RELIABILITY_EDGES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0])


def threshold_table(labels: np.ndarray, forecast: np.ndarray) -> pd.DataFrame:
    """For each distinct forecast, from the highest down, what alerting at or above it would give."""
    thresholds, group = np.unique(-forecast, return_inverse=True)
    hits, alerts = np.bincount(group, labels).cumsum(), np.bincount(group).cumsum()
    with np.errstate(invalid="ignore", divide="ignore"):
        return pd.DataFrame(
            {
                "threshold": -thresholds,
                "true_positive_rate": hits / labels.sum(),
                "false_positive_rate": (alerts - hits) / (len(labels) - labels.sum()),
                "ppv": hits / alerts,
                "time_in_alert": alerts / len(labels),
            }
        )


def auc(labels: np.ndarray, forecast: np.ndarray) -> float:
    """The plain area under the ROC curve; NaN without both kinds of label."""
    quiet = np.sort(forecast[labels == 0])
    pairs = len(quiet) * (len(labels) - len(quiet))
    return float(outranked(quiet, forecast[labels == 1]).sum() / pairs) if pairs else np.nan


def outranked(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many of the sorted ``ordered`` lie below each value, a tie counting half."""
    return (np.searchsorted(ordered, values, side="left") + np.searchsorted(ordered, values, side="right")) / 2


def average_precision(labels: np.ndarray, forecast: np.ndarray) -> float:
    """The mean precision at the pre-eruptive times."""
    table = threshold_table(labels, forecast)
    return float(np.sum(np.diff(table["true_positive_rate"], prepend=0) * table["ppv"].to_numpy()))


def brier(labels: np.ndarray, probability: np.ndarray) -> float:
    """The mean squared error. Lower is better."""
    return float(np.mean((probability - labels) ** 2))


def brier_skill(labels: np.ndarray, probability: np.ndarray, reference: np.ndarray) -> float:
    """The share of the reference's Brier score that the forecast removes; NaN if the reference is perfect."""
    to_beat = brier(labels, reference)
    return 1 - brier(labels, probability) / to_beat if to_beat else np.nan


def log_score(labels: np.ndarray, probability: np.ndarray) -> float:
    """The mean negative log likelihood. Lower is better."""
    return float(-np.log(np.where(labels, probability, 1 - probability).clip(np.finfo(float).eps)).mean())


def reliability(labels: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    """Mean forecast against observed frequency, in bins that are finer where probabilities are small."""
    groups = pd.DataFrame({"forecast": probability, "observed": labels}).groupby(
        np.digitize(probability, _RELIABILITY_EDGES[1:-1])
    )
    return groups.mean().assign(count=groups.size()).reset_index(drop=True)


def calibration_error(labels: np.ndarray, probability: np.ndarray) -> float:
    """The mean distance between forecast and observed frequency, over the bins of `reliability`."""
    bins = reliability(labels, probability)
    return float(np.average((bins["forecast"] - bins["observed"]).abs(), weights=bins["count"]))


@dataclass(frozen=True)
class Metric:
    """A score that every forecast and every baseline gets."""

    compute: Callable[[np.ndarray, np.ndarray, np.ndarray], float]
    """Of the labels, the forecast and climatology."""
    title: str = ""
    """With a title, it is a column of the table in reports, model cards and the terminal."""
    meaning: str = ""
    """Its entry in a report's glossary."""


METRICS = {
    "brier_skill": Metric(
        brier_skill,
        "Brier skill",
        "The share of climatology's squared error that a forecast removes. 1 is perfect, 0 is no better than "
        "climatology, and below 0 is worse.",
    ),
    "auc": Metric(
        lambda labels, forecast, _: auc(labels, forecast),
        "AUC",
        "The chance that a pre-eruptive time has a higher forecast than a quiet one. 0.5 is chance, and 1 is perfect.",
    ),
    "average_precision": Metric(
        lambda labels, forecast, _: average_precision(labels, forecast),
        "Average precision",
        "The share of alerts that an onset follows, averaged over all thresholds. Chance gives the base rate.",
    ),
    "log_score": Metric(
        lambda labels, forecast, _: log_score(labels, forecast),
        "Log score",
        "A penalty that is heaviest for a confident, wrong forecast. Lower is better.",
    ),
    "brier": Metric(lambda labels, forecast, _: brier(labels, forecast)),
}
"""By the name that each is logged under. To add a metric, add it here."""


def all_scores(labels: np.ndarray, forecast: np.ndarray, climatology: np.ndarray) -> dict[str, float]:
    """Each score in `METRICS`."""
    return {name: metric.compute(labels, forecast, climatology) for name, metric in METRICS.items()}


def finite(metrics: dict[str, float]) -> dict[str, float]:
    """Without the scores that are not defined."""
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
