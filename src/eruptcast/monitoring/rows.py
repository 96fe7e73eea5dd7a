"""A recorded forecast as plain JSON values, and the same in the words that the page and the messages share."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.data.grid import format_time
from eruptcast.forecasting.table import DEGRADED
from eruptcast.words import duration_words

Row = dict[str, Any]
"""The columns of a forecast table, and the monitor's own. Times are ISO text, and what is missing is left out."""

CHAMPION, CHALLENGER = "champion", "challenger"
STALE = "stale"
"""The status of a row that only records that there was no fresh data to forecast from."""


def iso(time: datetime) -> str:
    """A UTC time as the record holds it, in which text order is time order."""
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def utc_words(time: datetime | str) -> str:
    """``2018-07-21 18:00 UTC``."""
    return f"{format_time(pd.Timestamp(time).floor('min'))} UTC"


def as_row(values: Mapping[Any, Any]) -> Row:
    """Turn pandas and NumPy values into JSON's, and drop those that are missing or infinite."""
    present = {name: value for name, value in values.items() if pd.notna(value) and value not in ("", inf, -inf)}
    return {
        name: iso(value) if isinstance(value, datetime) else value.item() if isinstance(value, np.generic) else value
        for name, value in present.items()
    }


def horizons(row: Row) -> list[tuple[timedelta, float]]:
    """Each horizon of a row with its probability: the model's own first, and then the others from the shortest."""
    if "probability" not in row or "horizon" not in row:
        return []
    names = [name for name in row if name.startswith("probability_")]
    further = sorted((parse_duration(name.removeprefix("probability_")), row[name]) for name in names)
    return [(parse_duration(row["horizon"]), row["probability"]), *further]


def percent(probability: float) -> str:
    """``57.6%``. A probability is never rounded to impossible or to certain."""
    return "under 0.1%" if probability < 0.0005 else "over 99.9%" if probability >= 0.9995 else f"{probability:.1%}"


def why_not_ok(row: Row) -> str:
    """The reason for a row's status, as a sentence."""
    return str(row.get("reason") or f"Its status is {row['status']}.")


def forecast_words(row: Row) -> str:
    """All that a forecast says, for a message."""
    time = pd.Timestamp(row["time"])
    sentences = [
        f"Chance of an eruption by {utc_words(time + horizon)} (within {duration_words(horizon)}): {percent(chance)}."
        for horizon, chance in horizons(row)
    ]
    if sentences and "alert_threshold" in row:
        usual, threshold = percent(row["base_rate"]), percent(row["alert_threshold"])
        dipped = row["alert"] and row["probability"] <= row["alert_threshold"]
        holding = " This one stays open for a while after a dip below that." if dipped else ""
        sentences.insert(1, f"The usual chance is {usual}, and alerts open above {threshold}.{holding}")
    if "onset_p50" in row:
        sentences.append(f"Next onset: around {utc_words(row['onset_p50'])}.")
    if "onset_p05" in row and "onset_p95" in row:
        sentences.append(f"90% chance between {utc_words(row['onset_p05'])} and {utc_words(row['onset_p95'])}.")
    if "regime" in row:
        likeness = "unlike anything" if row["alert"] else "like that"
        sentences.append(f"The regime is {row['regime']}, and the signal is {likeness} in training.")
    if row["status"] == DEGRADED:
        sentences.append(f"This forecast is degraded. {why_not_ok(row)}")
    return "\n".join([*sentences, f"Issued for {utc_words(time)} by version {row['version']}."])
