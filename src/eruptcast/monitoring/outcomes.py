"""How live forecasts turned out, and whether the data still looks like the training data."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.baselines import CLIMATOLOGY
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.feature_extraction.windows import issue_times
from eruptcast.forecasting.dataset import label
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.table import OK

_FEATURES_WATCHED, _RECENT_CYCLES, _MOST_WINDOWS = 20, 2, 200


def prospective_skill(
    issued: pd.DataFrame, catalogue: Catalogue, horizon: timedelta, now: pd.Timestamp, late_after: timedelta
) -> dict[str, float]:
    """Score the forecasts whose horizon has passed. One that was issued late, or in sample, forecast nothing."""
    times = pd.DatetimeIndex(issued["time"])
    on_time = (issued["issued_at"] - issued["time"] <= min(late_after, horizon)) & (issued["status"] == OK)
    counted = on_time & issued["in_sample"].eq(False) & (times + horizon <= now) & ~catalogue.erupting(times)
    table = issued[counted].rename(columns={"base_rate": CLIMATOLOGY})
    if table.empty:
        return {}
    times = times[counted]
    labels = label(times, catalogue, horizon)
    found = quick_metrics(table.assign(label=labels))
    count = len(np.unique(catalogue.onsets.searchsorted(times[labels == 1])))
    kept = ("n_forecasts", "brier", "log_score", *(("auc", "brier_skill") if count else ()))
    return {name: found[name] for name in kept if name in found} | {"n_eruptions": count}


def watched_features(forecaster: Forecaster) -> list[str]:
    """Each stream's level, and the features that the most members read."""
    forest = forecaster.fitted.predictor.voting_forest
    used = list(forest.use())[:_FEATURES_WATCHED] if forest else []
    return list(dict.fromkeys([*(f"{stream}__median" for stream in forecaster.stream_names), *used]))


def feature_drift(forecaster: Forecaster, streams: pd.DataFrame, training: pd.DataFrame) -> pd.Series:
    """Each feature's Kolmogorov-Smirnov distance from training, 0 to 1, over the last two mean reposes."""
    from scipy.stats import ks_2samp

    preparation, scales = forecaster.fitted.preparation, forecaster.fitted.preparation.scales
    span = _RECENT_CYCLES * scales.horizon / forecaster.fitted.predictor.parameters.base_rate
    clean = preparation.clean(streams)
    times = issue_times(clean.index, scales.interval, scales.window, scales.step)
    times = times[times > clean.index[-1] - span]
    recent = preparation.features(clean, times[:: max(1, len(times) // _MOST_WINDOWS)], list(training), n_jobs=1)
    pairs = {name: (recent[name].dropna(), training[name].dropna()) for name in training.columns}
    return pd.Series(
        {name: ks_2samp(*pair, method="asymp").statistic for name, pair in pairs.items() if min(map(len, pair)) > 1},
        dtype=float,
    )
