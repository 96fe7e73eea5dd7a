"""The regime model as users and deployments hold it: fit it, follow a record with it, store it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings, ScaleSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.data.catalogue import utc_index
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.data.io.tables import as_streams
from eruptcast.errors import UserError
from eruptcast.feature_extraction.descriptions import describe
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.forecasting.storage import FORMAT_VERSION, check_format
from eruptcast.forecasting.table import OK
from eruptcast.studies.regimes.density import NONE
from eruptcast.studies.regimes.map import RegimeMap, check_length, fit_map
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
    keep_junk: bool = False,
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
    preparation = fit_preparation(streams[list(cutter.streams)], plain, before=before, keep_junk=keep_junk)
    cutter = cutter.model_copy(update={"streams": tuple(preparation.streams)})
    standard = _standard(preparation, streams)
    check_length(cutter.count_usable(standard, cutter.times(seen)), regimes, cutter, period)
    return Prepared(preparation, cutter, standard, cutter.columns(settings))


@dataclass(eq=False)
class RegimeModel:
    """Follows the regime of a record as it grows. ``RegimeModel.fit(past).predict(streams)``."""

    preparation: Preparation
    map: RegimeMap
    names: Sequence[str]
    """Of each cluster, and last of the unfamiliar windows."""
    about: dict[str, Any] = field(default_factory=dict)
    n_jobs: int = -1
    kind: ClassVar[str] = "regimes"
    uses_history: ClassVar[bool] = False
    outlook: ClassVar[None] = None

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, *, settings: ForecastSettings | None = None, n_jobs: int = -1, **regimes: Any
    ) -> Self:
        """Learn from a record. The keywords are the keys under `regimes`; ``settings`` has the features and seed."""
        settings, chosen = settings or ForecastSettings(), MapSettings(**regimes)
        prepared = prepare(as_streams(frame), settings, chosen)
        fitted, _ = fit_map(prepared.windows(n_jobs), prepared.cutter, chosen, settings.seed)
        return cls(prepared.preparation, fitted, fitted.names, n_jobs=n_jobs)

    @property
    def stream_names(self) -> list[str]:
        return list(self.preparation.streams)

    @property
    def step(self) -> timedelta:
        return self.map.cutter.window

    @property
    def needed_data(self) -> timedelta:
        return self.map.memory + self.step

    def history_start(self, eruptions: Any, since: pd.Timestamp) -> pd.Timestamp:
        return since - self.needed_data

    def predict(self, streams: pd.DataFrame, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """A row for the end of each window, and one for the end of the data. ``eruptions`` is not used.

        ``since`` is the first time wanted, or "latest" for the last row alone; neither changes a value.
        """
        standard, fitted = _standard(self.preparation, streams), self.map
        grid, end = fitted.cutter.times(standard.index), standard.index[-1] + fitted.cutter.interval
        if since is not None:
            since = end if isinstance(since, str) and since == "latest" else utc_index([since])[0]
            grid = grid[grid > since - self.needed_data]
        times = grid.union(utc_index([end]))
        windows = self._cut(standard, times)
        # A last row between two window ends has a window of its own, and the regime of the row before it.
        own, rows = fitted.follow(windows), np.minimum(np.arange(len(times)), max(0, len(grid) - 1))
        status = np.where(windows.usable, OK, "low_coverage").astype(object)
        status[own.cluster[rows] == NONE] = "low_coverage"
        status[times.floor(self.step) - standard.index[0] < fitted.memory] = "short_history"
        names, ok = np.array([*self.names, UNSETTLED], object), status == OK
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

    def explain(self, streams: pd.DataFrame, eruptions: Any = None) -> pd.DataFrame:
        """The features of the last window that lie farthest outside the range of training, if any do."""
        standard, space, interval = _standard(self.preparation, streams), self.map.space, self.map.cutter.interval
        last = self._cut(standard, utc_index([standard.index[-1] + interval]))
        excess = space.excess(self.map.scaled(last))[0]
        places = [place for place in np.argsort(-np.abs(excess), kind="stable")[:_MOST_DRIVERS] if excess[place]]
        found = [(describe(space.columns[at], interval), excess[at], "training ranges beyond") for at in places]
        return pd.DataFrame(found, columns=["driver", "effect", "unit"])

    def _cut(self, standard: pd.DataFrame, times: pd.DatetimeIndex) -> Windows:
        return self.map.cutter.cut(standard, times, self.map.space.columns, n_jobs=self.n_jobs)

    def save(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        manifest = {"format_version": FORMAT_VERSION, "kind": self.kind, "about": self.about, "names": self.names}
        manifest |= {"preparation": self.preparation.model_dump(mode="json"), "map": self.map.model_dump(mode="json")}
        Path(folder, "model.json").write_text(json.dumps(manifest))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        stored = json.loads(Path(folder, "model.json").read_text())
        check_format(stored["format_version"])
        return cls(Preparation(**stored["preparation"]), RegimeMap(**stored["map"]), stored["names"], stored["about"])


def _standard(preparation: Preparation, streams: pd.DataFrame) -> pd.DataFrame:
    clean = preparation.clean(as_streams(streams))
    if not len(clean):
        raise UserError("The data is shorter than one of the model's intervals.")
    return preparation.standardised(clean)
