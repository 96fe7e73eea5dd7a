"""Made-up catalogues and out-of-sample tables whose scores can be worked out by hand."""

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.feature_extraction.scales import Scales

START, HOUR = pd.Timestamp("2020-01-01", tz="UTC").as_unit("ns"), pd.Timedelta("1h")
SCALES = Scales(interval="1h", window="12h", step="1h", horizon="6h")


def at(hours):
    return (START + pd.to_timedelta(np.asarray(hours, float), unit="h")).as_unit("ns")


def reposes(count=20, seed=0):
    """Reposes of 20 to 60 hours."""
    return Catalogue.of(at(np.random.default_rng(seed).uniform(20, 60, count).cumsum().round(2)))


def labels_of(times, catalogue, horizon=SCALES.horizon):
    return (catalogue.onsets.searchsorted(times + horizon) > catalogue.onsets.searchsorted(times)).astype(np.int8)


def forecast_table(catalogue, sureness=0.5, times=None, horizon=SCALES.horizon):
    """A forecast that goes this share of the way from a climatology of 0.15 to the truth."""
    if times is None:
        times = pd.date_range(START, catalogue.onsets[-1], freq="h", unit="ns")
    labels = labels_of(times, catalogue, horizon)
    probability = 0.15 + sureness * (labels - 0.15)
    columns = {"probability": probability, "score": probability, "alert": probability > 0.3, "label": labels}
    return pd.DataFrame({"time": times, "status": "ok", **columns, "baseline/climatology": 0.15})


def silence(table, rows, status):
    table.loc[rows, ["status", "probability", "score", "alert"]] = status, np.nan, np.nan, False
