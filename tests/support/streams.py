"""Small random streams, and their feature matrix."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.feature_extraction.matrix import feature_matrix
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.feature_extraction.windows import issue_times

INTERVAL, WINDOW = timedelta(minutes=10), timedelta(hours=8)


def random_streams(rows, seed=0):
    index = pd.date_range("2020-01-01", periods=rows, freq=INTERVAL, tz="UTC", unit="ns", name="time")
    return pd.DataFrame(np.random.default_rng(seed).lognormal(size=(rows, 2)), index, ["rsam", "tilt"])


def matrix_of(streams, calculators="minimal", *, window=WINDOW, step=timedelta(hours=1), times=None, **options):
    columns = [f"{stream}__{name}" for stream in streams for name in feature_names(calculators)]
    options = {"columns": columns, "min_coverage": 0.8, "n_jobs": 1} | options
    times = issue_times(streams.index, INTERVAL, window, step) if times is None else times
    return feature_matrix(streams, times, interval=INTERVAL, window=window, **options)
