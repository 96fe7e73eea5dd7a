"""The regime model as users and deployments hold it: fit it, follow a record with it, store it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from eruptcast.config.checking import check_config
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import utc_index
from eruptcast.data.record import as_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.cycles import ALWAYS, span
from eruptcast.forecasting.faults import Fault, status_of
from eruptcast.forecasting.format_1 import read_preparation
from eruptcast.forecasting.history import as_known
from eruptcast.forecasting.kinds import Model, first_wanted
from eruptcast.forecasting.table import DEGRADED, OK, WITH_PROBABILITY
from eruptcast.studies.regimes.density import NONE
from eruptcast.studies.regimes.map import RegimeMap, fit_map
from eruptcast.studies.regimes.prepared import clean_streams, prepare
from eruptcast.studies.regimes.soundness import Soundness
from eruptcast.studies.regimes.windows import Windows, feature_words

UNSETTLED = "unsettled"
_MOST_DRIVERS = 6


@dataclass(eq=False)
class RegimeModel(Model):
    """Tells which lasting state of tremor a record is in, from past data alone. It needs no eruptions.

    Make one with `RegimeModel.fit`, and follow a record with `predict`. It is no forecast: an eruption can come with
    no change of regime. The method is that of the Whakaari regimes paper, doi:10.1029/2022JB026221.

    Examples
    --------
    Simulated RSAM that is quiet for 20 days, three times as loud for 20, and then the same again:

    >>> times = pd.date_range("2024-01-01", periods=80 * 72, freq="20min", tz="UTC")
    >>> level = np.repeat([50, 150, 50, 150], 20 * 72)
    >>> streams = pd.DataFrame({"rsam": level * np.random.default_rng(0).lognormal(0, 0.2, len(times))}, times)
    >>> model = RegimeModel.fit(streams.loc[:"2024-02-20"], min_length="4d")
    >>> model.names
    ['background', 'cluster 1', 'unfamiliar']
    >>> model.predict(streams, since="latest")["regime"].item()
    'cluster 1'
    """

    preparation: Preparation
    map: RegimeMap
    names: Sequence[str]
    """Of each cluster, and last of the unfamiliar windows."""
    about: dict[str, Any] = field(default_factory=dict)
    n_jobs: int = -1
    site: SiteConditions = field(default_factory=SiteConditions)
    soundness: Soundness | None = None
    """None for a model that release 0.1.0 stored."""
    kind: ClassVar[str] = "regimes"

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        *,
        site: dict[str, Any] | None = None,
        settings: ForecastSettings | None = None,
        n_jobs: int = -1,
        **regimes: Any,
    ) -> Self:
        """Learn the states of a record, and return the fitted model.

        Parameters
        ----------
        frame : DataFrame
            Numeric columns, with a `DatetimeIndex` or a column of times.
        site : dict, optional
            ``delay``, ``streams_timezone`` or ``keep_junk``, as under `site` in config. The model keeps them.
        settings : ForecastSettings, optional
            The features, scaling and seed.
        n_jobs : int, default -1
            Cores; -1 is all. It changes no result.
        **regimes
            The keys under `regimes`: ``streams`` (by default RSAM), ``window`` ("12h"), ``min_length`` ("5d", the
            shortest regime), ``bandwidth`` ("2d"), ``map_size`` (5), ``k``, ``weighting`` and ``min_persistence``.
        """
        settings, chosen = settings or ForecastSettings(), check_config(MapSettings, regimes)
        given = check_config(SiteConditions, site or {}).filled_from(settings.site)
        streams, _, conditions = as_record(frame, None, given)
        if streams is None:
            raise UserError("Regimes need streams. Give a DataFrame of them.")
        settings = settings.model_copy(update={"site": conditions})
        prepared = prepare(streams, settings, chosen)
        fitted, _ = fit_map(prepared.windows(n_jobs), prepared.cutter, chosen, settings.seed)
        return cls(prepared.preparation, fitted, fitted.names, {}, n_jobs, conditions, prepared.soundness)

    @property
    def stream_names(self) -> list[str]:
        return list(self.preparation.streams)

    @property
    def scales(self) -> Scales:
        return self.preparation.scales

    @property
    def conditions(self) -> SiteConditions:
        return self.site

    @property
    def step(self) -> timedelta:
        """The length of a window, and so the time between rows."""
        return self.map.cutter.window

    @property
    def needed_data(self) -> timedelta:
        return self.map.memory + self.step + (self.soundness.lookback if self.soundness else timedelta(0))

    def history_start(self, eruptions: Any, since: pd.Timestamp) -> pd.Timestamp:
        return since - self.needed_data - self._delay

    @property
    def _delay(self) -> timedelta:
        """`site.delay`, in whole rows."""
        return -(-(self.site.delay or timedelta(0)) // self.scales.interval) * self.scales.interval

    def predict(self, streams: pd.DataFrame | None, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """A row for the end of each window, and one for the end of the data, or `site.delay` after it.

        Parameters
        ----------
        streams : DataFrame
            At least `needed_data` of them, for a row to have a regime.
        eruptions
            Not used. Every kind of model takes it.
        since : time or "latest", optional
            The first time wanted, or the last row alone. It saves work, and changes no value.

        Returns
        -------
        DataFrame
            `time`; `status`; `regime`, which is one of `names`, or `unsettled` while a change is not yet confirmed;
            the `dominant` cluster and its `share` of the recent windows; and the last window's own `cluster` and
            `novelty`. `alert` is true above a novelty of 1. Only rows that are `ok` or `degraded` have a regime.
        """
        clean, fitted = self._clean_of(streams), self.map
        standard = self.preparation.standardised(clean)
        grid, end = fitted.cutter.times(standard.index), standard.index[-1] + fitted.cutter.interval
        if (since := first_wanted(since, end)) is not None:
            grid = grid[grid > since - self.needed_data]
        times = grid.union(utc_index([end]))
        faults = self.soundness.faults(clean, fitted.cutter, times) if self.soundness else np.zeros(len(times), np.int8)
        windows = self._cut(standard, times).only(faults == 0)
        # A last row between two window ends has a window of its own, and the regime of the row before it.
        own, rows = fitted.follow(windows), np.minimum(np.arange(len(times)), max(0, len(grid) - 1))
        status = np.where(windows.usable, OK, "low_coverage").astype(object)
        status[own.cluster[rows] == NONE] = "low_coverage"
        last_fault = np.maximum.accumulate(np.where(faults > 0, times.asi8, ALWAYS))[rows]
        status[(status == OK) & (times.asi8[rows] - last_fault < span(fitted.memory))] = DEGRADED
        for fault in (Fault.OUT_OF_RANGE, Fault.STUCK):
            status[(np.maximum(faults, faults[rows]) == fault) & (windows.coverage >= fitted.cutter.min_coverage)] = (
                status_of(fault)
            )
        status[times.floor(self.step) - standard.index[0] < fitted.memory] = "short_history"
        names, ok = np.array([*self.names, UNSETTLED], object), np.isin(status, WITH_PROBABILITY)
        table = pd.DataFrame(
            {
                "time": times,
                "regime": pd.array(np.where(ok, names[own.regime[rows]], None), "str"),
                "dominant": pd.array(np.where(ok, names[own.dominant[rows]], None), "str"),
                "share": np.where(ok, own.shares[rows].max(axis=1), np.nan),
                "cluster": own.cluster.astype(np.int64),
                "novelty": own.novelty,
                "coverage": windows.coverage,
                "status": status,
                "alert": own.novelty > 1,
                "in_sample": times - self._delay <= fitted.trained_until,
            }
        )
        return table if since is None else table[table["time"] >= since].reset_index(drop=True)

    def explain(self, streams: pd.DataFrame | None, eruptions: Any = None) -> pd.DataFrame:
        """The features of the last window that lie farthest outside the range of training, if any do."""
        standard = self.preparation.standardised(self._clean_of(streams))
        space, interval = self.map.space, self.map.cutter.interval
        last = self._cut(standard, utc_index([standard.index[-1] + interval]))
        excess = space.excess(self.map.scaled(last))[0]
        places = [place for place in np.argsort(-np.abs(excess), kind="stable")[:_MOST_DRIVERS] if excess[place]]
        found = [
            (feature_words(space.columns[at], self.preparation), excess[at], "training ranges beyond") for at in places
        ]
        return pd.DataFrame(found, columns=["driver", "effect", "unit"])

    def _cut(self, standard: pd.DataFrame, times: pd.DatetimeIndex) -> Windows:
        return self.map.cutter.cut(standard, times, self.map.space.columns, n_jobs=self.n_jobs)

    def get_state(self) -> dict[str, Any]:
        parts = {"preparation": self.preparation, "map": self.map, "site": self.site, "soundness": self.soundness}
        return parts | {"names": list(self.names)}

    @classmethod
    def from_state(cls, state: dict[str, Any], about: dict[str, Any]) -> Self:
        return cls(**state, about=about)

    @classmethod
    def from_format_1(cls, manifest: dict[str, Any], folder: Path) -> Self:
        preparation = read_preparation(manifest["preparation"])
        return cls(preparation, RegimeMap(**manifest["map"]), manifest["names"], manifest["about"])

    def _clean_of(self, streams: pd.DataFrame | None) -> pd.DataFrame:
        if (table := as_record(streams, None, self.site)[0]) is None:
            raise UserError(f"The model needs the streams {', '.join(self.stream_names)}, and none were given.")
        return as_known(clean_streams(self.preparation, table), self.preparation, self.site.delay)
