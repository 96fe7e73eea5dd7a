"""How live forecasts turned out, and whether the data still looks like the training data."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue, utc_index
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.rows import CLIMATOLOGY
from eruptcast.forecasting.kinds import Model, Outlook
from eruptcast.forecasting.table import NOT_SCORED, WITH_PROBABILITY

_RECENT_CYCLES, _MOST_WINDOWS = 2, 200


def prospective_skill(
    issued: pd.DataFrame, catalogue: Catalogue, outlook: Outlook, known_until: pd.Timestamp, late_after: timedelta
) -> dict[str, float]:
    """Score the forecasts whose horizon had passed by ``known_until``, from the first that was issued on time.

    A time with no probability, or whose forecast was issued late, is charged climatology.
    """
    table = issued.reindex(columns=["probability", "score", "in_sample", "onset_p05", "onset_p95"])
    table = table.astype({"probability": float, "score": float})
    times, horizon = utc_index(issued["time"]), outlook.horizon
    on_time = utc_index(issued["issued_at"]) - times <= min(late_after, horizon)
    given = on_time & issued["status"].isin(WITH_PROBABILITY).to_numpy()
    counted = (
        (times >= times[on_time].min()) & (times + horizon <= known_until) & table["in_sample"].eq(False).to_numpy()
    )
    counted &= ~catalogue.erupting(times) & ~issued["status"].isin(NOT_SCORED).to_numpy()
    for start, end in catalogue.unobserved:
        counted &= ((times + horizon).asi8 <= start) | (times.asi8 >= end)
    if not (counted & given).any():
        return {}
    table, times, given = table[counted], times[counted], given[counted]
    following = catalogue.onsets.searchsorted(times)
    labels = (catalogue.onsets.searchsorted(times + horizon) > following).astype(int)
    status = np.where(given, issued["status"][counted], "late")
    found = quick_metrics(table.assign(time=times, label=labels, status=status, **{CLIMATOLOGY: outlook.base_rate}))
    count = len(np.unique(following[labels == 1]))
    kept = ("n_forecasts", "share_forecast", "brier", "log_score", *(("auc", "brier_skill") if count else ()))
    skill = {name: float(found[name]) for name in kept if name in found} | {"n_eruptions": count}
    next_onset = catalogue.onsets.append(utc_index([pd.NaT]))[following]
    return skill | _span_coverage(table[given], next_onset[given], known_until)


def _span_coverage(table: pd.DataFrame, next_onset: pd.DatetimeIndex, known_until: pd.Timestamp) -> dict[str, float]:
    """How often the 90% span held the next onset. A span that has passed with none has missed."""
    first, last = utc_index(table["onset_p05"]), utc_index(table["onset_p95"])
    settled = first.notna() & last.notna() & (next_onset.notna() | (last < known_until))
    held = (first <= next_onset) & (next_onset <= last)
    return {"onset_coverage_90": float(held[settled].mean())} if settled.any() else {}


def drift_span(outlook: Outlook) -> timedelta:
    """The stretch over which drift is measured: about two mean reposes."""
    return _RECENT_CYCLES * outlook.horizon / outlook.base_rate


def sample_features(model: Model, streams: pd.DataFrame, span: timedelta | None = None) -> pd.DataFrame:
    """The model's leading features, at up to some hundreds of issue times in the last ``span`` of the streams."""
    first, last, step = streams.index[0], streams.index[-1], model.scales.step
    times = pd.date_range(max(first, last - span if span else first).ceil(step), last, freq=step, unit="ns")
    return model.watched_features(streams, times[:: max(1, len(times) // _MOST_WINDOWS)])


def feature_drift(recent: pd.DataFrame, training: pd.DataFrame) -> dict[str, float]:
    """Each feature's Kolmogorov-Smirnov distance from training, 0 to 1, and their mean and largest."""
    from scipy.stats import ks_2samp

    recent, training = recent.astype(np.float32), training.astype(np.float32)  # as a run stores them, so that ties hold
    pairs = {name: (recent[name].dropna(), training[name].dropna()) for name in training if name in recent}
    distances = {
        f"drift/feature/{name}": float(ks_2samp(*pair, method="asymp").statistic)
        for name, pair in pairs.items()
        if min(map(len, pair)) > 1
    }
    values = list(distances.values())
    return {"drift/mean": float(np.mean(values)), "drift/max": max(values), **distances} if values else {}
