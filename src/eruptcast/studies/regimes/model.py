"""The regime model as users and deployments hold it: fit it, follow a record with it, store it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.checking import check_config
from eruptcast.config.forecast import ForecastSettings, ScaleSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.config.site import SiteConditions
from eruptcast.data.catalogue import utc_index
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.data.record import as_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.descriptions import describe
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.cycles import ALWAYS, span
from eruptcast.forecasting.faults import Fault, status_of
from eruptcast.forecasting.format_1 import read_preparation
from eruptcast.forecasting.kinds import Model, first_wanted
from eruptcast.forecasting.table import DEGRADED, OK, WITH_PROBABILITY
from eruptcast.studies.regimes.density import NONE
from eruptcast.studies.regimes.map import RegimeMap, check_length, fit_map
from eruptcast.studies.regimes.soundness import Soundness
from eruptcast.studies.regimes.windows import Cutter, Windows

UNSETTLED = "unsettled"
_MOST_DRIVERS = 6


@dataclass(frozen=True, eq=False)
class Prepared:
    """A record that has been checked against the settings, before any feature is computed."""

    preparation: Preparation
    cutter: Cutter
    standard: pd.DataFrame
    columns: list[str]
    soundness: Soundness

    def usable_after(self, start: pd.Timestamp) -> int:
        times = self.cutter.times(self.standard.index)
        return self.cutter.count_usable(self.standard, times[times > start])

    def windows(self, n_jobs: int, cache: CacheSettings | None = None) -> Windows:
        times = self.cutter.times(self.standard.index)
        return self.cutter.cut(self.standard, times, self.columns, n_jobs=n_jobs, cache=cache)


def prepare(
    streams: pd.DataFrame,
    settings: ForecastSettings,
    regimes: MapSettings,
    *,
    before: pd.Timestamp | None = None,
) -> Prepared:
    """Choose the streams and fit their grid, junk limits and scale, on no row from ``before`` onwards."""
    interval = settings.scales.interval or infer_interval(streams.index)
    cutter = Cutter.of(list(streams.columns), interval, settings, regimes)
    period = "The record" if before is None else f"The record before {format_time(before)}"
    seen = streams.index if before is None else streams.index[: streams.index.searchsorted(before)]
    check_length(len(cutter.times(seen)), regimes, cutter, period)
    scales = ScaleSettings(interval=interval, window=cutter.window, step=cutter.window)
    features = settings.features.model_copy(update={"regimes": None})
    plain = settings.model_copy(update={"scales": scales, "features": features})
    preparation = fit_preparation(streams[list(cutter.streams)], plain, before=before)
    cutter = cutter.model_copy(update={"streams": tuple(preparation.streams)})
    clean = _clean(preparation, streams)
    standard = preparation.standardised(clean)
    check_length(cutter.count_usable(standard, cutter.times(seen)), regimes, cutter, period)
    soundness = Soundness.fit(clean, cutter, cutter.times(clean.index))
    return Prepared(preparation, cutter, standard, cutter.columns(settings), soundness)


@dataclass(eq=False)
class RegimeModel(Model):
    """Follows the regime of a record as it grows. ``RegimeModel.fit(past).predict(streams)``."""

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
        cls, frame: pd.DataFrame, *, settings: ForecastSettings | None = None, n_jobs: int = -1, **regimes: Any
    ) -> Self:
        """Learn from a record. The keywords are the keys under `regimes`; ``settings`` has the features and seed."""
        settings, chosen = settings or ForecastSettings(), check_config(MapSettings, regimes)
        streams, _, site = as_record(frame, None, settings.site)
        assert streams is not None
        prepared = prepare(streams, settings, chosen)
        fitted, _ = fit_map(prepared.windows(n_jobs), prepared.cutter, chosen, settings.seed)
        return cls(prepared.preparation, fitted, fitted.names, n_jobs=n_jobs, site=site, soundness=prepared.soundness)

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
        return self.map.cutter.window

    @property
    def needed_data(self) -> timedelta:
        return self.map.memory + self.step + (self.soundness.lookback if self.soundness else timedelta(0))

    def predict(self, streams: pd.DataFrame | None, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """A row for the end of each window, and one for the end of the data. ``eruptions`` is not used.

        ``since`` is the first time wanted, or "latest" for the last row alone; neither changes a value.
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
                "in_sample": times <= fitted.trained_until,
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
        found = [(describe(space.columns[at], interval), excess[at], "training ranges beyond") for at in places]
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
        return _clean(self.preparation, table)


def _clean(preparation: Preparation, streams: pd.DataFrame) -> pd.DataFrame:
    clean = preparation.clean(streams)
    if not len(clean):
        raise UserError("The data is shorter than one of the model's intervals.")
    return clean
