"""Scores of the further horizons of a forecast, each against a climatology of its own."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.data.catalogue import Catalogue
from eruptcast.evaluation.metrics import auc, brier_skill
from eruptcast.evaluation.onsets import watched_reposes
from eruptcast.evaluation.rows import columns_of, is_issued, is_scored
from eruptcast.feature_extraction.scales import Scales

_COLUMN = "probability_"


def past_base_rate(times: pd.DatetimeIndex, catalogue: Catalogue, horizon: timedelta) -> np.ndarray:
    """At each time, the share of the earlier, whole reposes that lay within ``horizon`` of their onset.

    It is NaN until one repose has ended.
    """
    onsets = catalogue.onsets.asi8
    ended = np.maximum.accumulate(np.maximum(onsets, catalogue.ends.asi8))
    reposes = (onsets[1:] - ended[:-1]).clip(0).astype(float) * watched_reposes(catalogue)[1:-1]
    near = np.minimum(reposes, pd.Timedelta(horizon).value)
    with np.errstate(invalid="ignore"):
        return np.r_[np.nan, np.nan, near.cumsum() / reposes.cumsum()][catalogue.onsets.searchsorted(times)]


def horizon_metrics(table: pd.DataFrame, catalogue: Catalogue, scales: Scales) -> dict[str, float]:
    """`horizon/6h/brier_skill`, `auc` and `base_rate` for each column such as `probability_6h`.

    A time counts only if its whole horizon was watched, whether or not an onset came in it.
    """
    found, times = {}, pd.DatetimeIndex(table["time"]).as_unit("ns")
    waits = np.r_[catalogue.onsets.asi8, np.inf][catalogue.onsets.searchsorted(times)] - times.asi8
    starts = np.sort(catalogue.unobserved[:, 0])
    watched_until = np.r_[starts, np.inf][starts.searchsorted(times.asi8)].clip(max=(times[-1] + scales.horizon).value)
    for column in columns_of(table, _COLUMN):
        name = column.removeprefix(_COLUMN)
        horizon = pd.Timedelta(parse_duration(name))
        climatology = past_base_rate(times, catalogue, horizon)
        kept = is_scored(table) & ((times + horizon).asi8 <= watched_until) & np.isfinite(climatology)
        if kept.any():
            labels = (waits < horizon.value).astype(np.int8)[kept]
            forecast = np.where(is_issued(table) & table[column].notna(), table[column], climatology)[kept]
            found[f"horizon/{name}/brier_skill"] = brier_skill(labels, forecast, climatology[kept])
            found[f"horizon/{name}/auc"] = auc(labels, forecast)
            found[f"horizon/{name}/base_rate"] = labels.mean()
    return found
