"""Made-up catalogues and out-of-sample tables whose scores can be worked out by hand."""

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.table import QUANTILES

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


def with_quantiles(table, catalogue, shortest=20, longest=60):
    """Add the true quantiles of reposes that are uniform between two lengths, and a vaguer baseline's."""
    last = catalogue.onsets.insert(0, START)[catalogue.onsets.searchsorted(table["time"])]
    elapsed = (pd.DatetimeIndex(table["time"]) - last) / HOUR
    for prefix, (low, high) in {"": (shortest, longest), "renewal/": (0, 200)}.items():
        low = np.maximum(low, elapsed)
        for name, level in QUANTILES.items():
            table[prefix + name] = last + (low + level * (np.maximum(high, low + 1) - low)) * HOUR
    return table


def mixture_table(catalogue, stream="rsam"):
    """A table with every column that the backtest of a mixture has, an outage and some degraded rows."""
    table = with_quantiles(forecast_table(catalogue), catalogue)
    trust = np.linspace(0.5, 0.9, len(table))
    others = {
        "fold": catalogue.onsets.searchsorted(table["time"]),
        "probability_24h": 0.3 + 0.4 * labels_of(table["time"].array, catalogue, 24 * HOUR),
        "baseline/renewal": forecast_table(catalogue, 0.1)["probability"],
        f"baseline/amplitude/{stream}": forecast_table(catalogue, 0.2)["probability"],
        f"expert/level/{stream}": table["probability"],
        f"weight/level/{stream}": trust,
        "expert/climatology": 0.15,
        "weight/climatology": 1 - trust,
    }
    table.loc[20:30, "status"] = "degraded"
    silence(table, table.index < 5, "low_coverage")
    return table.assign(**others)
