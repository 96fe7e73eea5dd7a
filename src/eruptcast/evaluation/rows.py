"""Which rows of a forecast table are scored, and what a row with no forecast is charged."""

import numpy as np
import pandas as pd

from eruptcast.forecasting.table import NOT_SCORED, WITH_PROBABILITY

BASELINE, EXPERT, WEIGHT = "baseline/", "expert/", "weight/"
CLIMATOLOGY = BASELINE + "climatology"


def is_scored(table: pd.DataFrame) -> np.ndarray:
    """False inside an eruption, and where an onset may have been missed."""
    return ~table["status"].isin(NOT_SCORED).to_numpy()


def is_issued(table: pd.DataFrame) -> np.ndarray:
    """True where there is a forecast, whether `ok` or `degraded`."""
    return table["status"].isin(WITH_PROBABILITY).to_numpy()


def issued_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a forecast of their own."""
    return table[is_issued(table)]


def scored_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that count. A model, baseline or expert with no forecast is charged climatology.

    Dropping those times instead would reward a model for keeping silent when it is unsure.
    """
    scored = table[is_scored(table)]
    climatology = scored[CLIMATOLOGY]
    charged = {name: scored[name].fillna(climatology) for name in columns_of(table, BASELINE, EXPERT)}
    return scored.assign(probability=scored["probability"].where(is_issued(scored), climatology), **charged)


def columns_of(table: pd.DataFrame, *prefixes: str) -> list[str]:
    """The columns whose names start with one of ``prefixes``."""
    return [name for name in table.columns if name.startswith(prefixes)]
