"""A frozen regime map's causal reading, as features of a forecaster."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.studies.regimes.density import reach
from eruptcast.studies.regimes.map import RegimeMap, check_length, fit_map
from eruptcast.studies.regimes.windows import Cutter


def fit_input_map(
    standard: pd.DataFrame, interval: timedelta, settings: ForecastSettings, regimes: MapSettings
) -> RegimeMap:
    """Fit on standardised streams that end before any test period."""
    cutter = Cutter.of(list(standard.columns), interval, settings, regimes)
    times = cutter.times(standard.index)
    check_length(cutter.count_usable(standard, times), regimes, cutter, "For features.regimes, the training period")
    return fit_map(cutter.cut(standard, times, cutter.columns(settings), n_jobs=1), cutter, regimes, settings.seed)[0]


def regime_columns(fitted: RegimeMap | None) -> list[str]:
    """Each cluster's recent share, that of unfamiliar windows, and the last window's novelty."""
    if fitted is None:
        return []
    shares = [f"regime__share__cluster_{number}" for number in range(fitted.unfamiliar)]
    return [*shares, "regime__unfamiliar_share", "regime__novelty"]


def regime_reach(fitted: RegimeMap | None) -> timedelta:
    """The stretch of streams that those features depend on."""
    return timedelta(0) if fitted is None else (reach(fitted.bandwidth) + 2) * fitted.cutter.window


def regime_features(
    fitted: RegimeMap, standard: pd.DataFrame, times: pd.DatetimeIndex, n_jobs: int, cache: CacheSettings | None
) -> pd.DataFrame:
    """Each time takes the reading of the last of the map's windows that has ended by then."""
    ends = fitted.cutter.times(standard.index)
    ends = ends[(ends > times[0] - regime_reach(fitted)) & (ends <= times[-1])]
    values = np.empty((0, fitted.unfamiliar + 2))
    if len(ends):
        reading = fitted.follow(fitted.cutter.cut(standard, ends, fitted.space.columns, n_jobs=n_jobs, cache=cache))
        values = np.column_stack([reading.shares, reading.novelty])
    table = pd.DataFrame(values, ends, regime_columns(fitted))
    return table.reindex(times.floor(fitted.cutter.window)).set_axis(times)
