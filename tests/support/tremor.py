"""Small records for the tests of regimes."""

import numpy as np
import pandas as pd

from eruptcast.config.forecast import ForecastSettings
from eruptcast.studies.regimes.hindsight import look_back
from eruptcast.studies.regimes.prepared import prepare
from eruptcast.studies.regimes.settings import RegimeSettings

START, ROWS_PER_DAY = pd.Timestamp("2020-01-01", tz="UTC"), 72


def day(number):
    return START + pd.Timedelta(days=number)


def steps(*spells, seed=0):
    """RSAM every 20 minutes, from pairs of days and level. A level of NaN is a gap."""
    days, levels = zip(*spells, strict=True)
    level = np.repeat(levels, (np.array(days) * ROWS_PER_DAY).astype(int))
    index = pd.date_range(START, periods=len(level), freq="20min", unit="ns", name="time")
    return pd.DataFrame({"rsam": level * np.random.default_rng(seed).lognormal(0, 0.2, len(level))}, index)


def preparation_of(streams):
    return prepare(streams, ForecastSettings(), RegimeSettings()).preparation


def study_of(streams, seed=0, **keys):
    settings = RegimeSettings(**{"n_seeds": 2} | keys)
    prepared = prepare(streams, ForecastSettings(), settings)
    return look_back(prepared.windows(n_jobs=1), prepared.cutter, settings, seed, n_jobs=1)
