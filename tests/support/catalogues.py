"""Simulated catalogues whose reposes follow a known rule."""

import numpy as np
import pandas as pd

from eruptcast import Catalogue

START = pd.Timestamp("2020-01-01", tz="UTC")


def after(hours):
    """Times to the second, so many hours after `START`."""
    return START + pd.to_timedelta(np.round(3600 * np.asarray(hours)), "s")


def with_reposes(hours, durations=None, **columns):
    """Eruption ``k`` has ``durations[k]`` and the columns' ``k``-th values, and is followed by ``hours[k]``."""
    onsets = np.r_[0, np.cumsum(hours)[:-1]]
    return Catalogue.of(after(onsets), None if durations is None else after(onsets + durations), columns)


def two_kinds(count=120, seed=0):
    """Eruptions of 1 hour are followed by 10 hours, and those of 3 by 20. `height` is noise."""
    rng = np.random.default_rng(seed)
    long = rng.random(count) < 0.5
    durations = np.where(long, 3, 1) * rng.lognormal(0, 0.1, count)
    return with_reposes(np.where(long, 20, 10) * rng.lognormal(0, 0.05, count), durations, height=rng.random(count))
