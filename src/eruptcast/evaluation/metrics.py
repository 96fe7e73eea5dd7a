"""Scores of probabilities against labels, as pure functions on arrays."""

import numpy as np
import pandas as pd

_LATCH_THRESHOLDS = np.linspace(0, 1, 100)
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
    table = threshold_table(labels, forecast)
    return float(np.sum(np.diff(table["true_positive_rate"], prepend=0) * table["ppv"].to_numpy()))


def brier(labels: np.ndarray, probability: np.ndarray) -> float:
    return float(np.mean((probability - labels) ** 2))


def brier_skill(labels: np.ndarray, probability: np.ndarray, reference: np.ndarray) -> float:
    return 1 - brier(labels, probability) / brier(labels, reference)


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


def latched_auc(labels: np.ndarray, score: np.ndarray, cycles: np.ndarray) -> float:
    """The Steamboat paper's AUC (section 2.2.4), on 100 thresholds.

    Once the score exceeds a threshold in a pre-eruptive window, the rest of that window is a true positive.
    Quiet times get no such rule, so noise scores far above 0.5. Never report it without `null.latched_null`.
    """
    before = labels == 1
    if before.all() or not before.any():
        return np.nan
    exceeded = np.searchsorted(_LATCH_THRESHOLDS, score, side="left")
    lift = cycles[before] * (len(_LATCH_THRESHOLDS) + 1)  # so that one running maximum restarts at each eruption
    latched = np.maximum.accumulate(exceeded[before] + lift) - lift
    # Counting thresholds exceeded turns the trapezoids under the curve into ranks with ties.
    return auc(np.r_[np.ones(len(latched)), np.zeros((~before).sum())], np.r_[latched, exceeded[~before]])
