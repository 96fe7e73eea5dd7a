"""A frozen regime map's causal reading, as features of a forecaster."""

from datetime import timedelta
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.config.base import Settings
from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.studies.regimes.density import reach
from eruptcast.studies.regimes.map import RegimeMap, check_length, fit_map
from eruptcast.studies.regimes.windows import Cutter


class RegimeFeatures(Settings):
    """The `FeatureProvider` of `features.regimes`."""

    map: RegimeMap

    @classmethod
    def fit(cls, standard: pd.DataFrame, interval: timedelta, settings: ForecastSettings) -> Self:
        """Fit on standardised streams that end before any test period."""
        regimes = settings.features.regimes
        assert regimes is not None
        cutter = Cutter.of(list(standard.columns), interval, settings, regimes)
        times = cutter.times(standard.index)
        check_length(cutter.count_usable(standard, times), regimes, cutter, "For features.regimes, the training period")
        windows = cutter.cut(standard, times, cutter.columns(settings), n_jobs=1)
        return cls(map=fit_map(windows, cutter, regimes, settings.seed)[0])

    @property
    def columns(self) -> list[str]:
        """Each cluster's recent share, that of unfamiliar windows, and the last window's novelty."""
        shares = [f"regime__share__cluster_{number}" for number in range(self.map.unfamiliar)]
        return [*shares, "regime__unfamiliar_share", "regime__novelty"]

    @property
    def reach(self) -> timedelta:
        """The stretch of streams that those features depend on."""
        return (reach(self.map.bandwidth) + 2) * self.map.cutter.window

    def features(
        self, standard: pd.DataFrame, times: pd.DatetimeIndex, n_jobs: int, cache: CacheSettings | None
    ) -> pd.DataFrame:
        """Each time takes the reading of the last of the map's windows that has ended by then."""
        cutter = self.map.cutter
        ends = cutter.times(standard.index)
        ends = ends[(ends > times[0] - self.reach) & (ends <= times[-1])]
        values = np.empty((0, len(self.columns)))
        if len(ends):
            reading = self.map.follow(cutter.cut(standard, ends, self.map.space.columns, n_jobs=n_jobs, cache=cache))
            values = np.column_stack([reading.shares, reading.novelty])
        return pd.DataFrame(values, ends, self.columns).reindex(times.floor(cutter.window)).set_axis(times)
