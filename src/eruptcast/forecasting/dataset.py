"""A record made ready to learn from: its history, its labels, and which rows may be used."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import time_index
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import MAX_FORECASTS, Preparation
from eruptcast.feature_extraction.scales import Scales, resolve_scales
from eruptcast.forecasting.cycles import ALWAYS, NEVER, Cycles, span
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.history import History, as_known, build_history
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.predictor import Predictor, fit_predictor

FEWEST_ERUPTIONS = 2


@dataclass(frozen=True, eq=False)
class Dataset:
    """A whole record, with the hindsight that training and scoring need. Rows are those of its history."""

    history: History
    first: int
    """The first row that has a whole window."""

    @property
    def scales(self) -> Scales:
        """The time scales."""
        return self.history.scales

    @property
    def catalogue(self) -> Catalogue:
        """The eruptions up to the end of the record."""
        return self.history.cycles.catalogue

    @property
    def times(self) -> pd.DatetimeIndex:
        """The issue times."""
        return self.history.index

    @property
    def end(self) -> pd.Timestamp:
        """The end of the streams, as they were stamped before any delay."""
        delay = self.history.cycles.conditions.delay or timedelta(0)
        return self.history.clean.index[-1] + self.scales.interval * (1 + -delay // self.scales.interval)

    @cached_property
    def labels(self) -> np.ndarray:
        """1 where an onset comes within the horizon."""
        return label(self.times, self.catalogue, self.scales.horizon)

    @cached_property
    def erupting(self) -> np.ndarray:
        """Whether each time lies inside an eruption whose end is given."""
        return self.catalogue.erupting(self.times)

    @cached_property
    def doubted_from(self) -> np.ndarray:
        """For each time, when it became clear that an unseen onset may spoil its label; `NEVER` for a sound one."""
        cycles, times = self.history.cycles, self.history.times
        cycle = np.searchsorted(cycles.onsets, times)
        began, ended = np.r_[ALWAYS, cycles.onsets][cycle], np.r_[cycles.onsets, self.end.value][cycle]
        declared = replace(cycles, conditions=cycles.conditions.model_copy(update={"longest_repose": None}))
        unseen = declared.unseen_from(began)
        doubted = np.where((unseen < ended) & (times + span(self.scales.horizon) > unseen), unseen, NEVER)
        if longest := span(cycles.conditions.longest_repose):
            doubted = np.where((cycle > 0) & (ended > began + longest), np.minimum(doubted, began + longest), doubted)
        return doubted

    def training_rows(self, before: pd.Timestamp) -> np.ndarray:
        """The rows whose label is known by ``before``, outside eruptions and holes in observation."""
        known = min(before.value - self.history.cycles.delay, self.end.value)
        usable = (
            (self.history.times + span(self.scales.horizon) <= known) & ~self.erupting & (self.doubted_from >= known)
        )
        return self.first + np.flatnonzero(usable[self.first :])

    def inputs(self, rows: np.ndarray, n_jobs: int = 1) -> Inputs:
        """What an expert is given of some rows."""
        return Inputs(self.history, rows, n_jobs=n_jobs)

    def fit(self, expert: Expert, rows: np.ndarray, settings: ForecastSettings, n_jobs: int = 1) -> Predictor:
        """A copy of the expert, fitted on some rows."""
        return fit_predictor(expert, self.inputs(rows, n_jobs), self.labels[rows], settings)


def label(times: pd.DatetimeIndex, catalogue: Catalogue, horizon: timedelta) -> np.ndarray:
    """1 where an onset falls in ``[t, t + horizon)``."""
    return (catalogue.onsets.searchsorted(times + horizon) > catalogue.onsets.searchsorted(times)).astype(np.int8)


def build_dataset(
    streams: pd.DataFrame,
    catalogue: Catalogue,
    preparation: Preparation,
    settings: ForecastSettings,
    *,
    features: bool,
    n_jobs: int = 1,
    cache: CacheSettings | None = None,
) -> Dataset:
    """Clean the streams, and with ``features`` compute every feature of every window."""
    clean, scales = preparation.clean(streams), preparation.scales
    cycles = Cycles(catalogue.between(end=clean.index[-1] + scales.interval), preparation.native, settings.site)
    history = build_history(as_known(clean, preparation, settings.site.delay), cycles, preparation)
    history = replace(history, n_jobs=n_jobs, cache=cache)
    if features and preparation.streams:
        history = history.with_features(preparation.feature_columns(settings))
    first = np.searchsorted(history.times, history.data_start + (span(scales.window) if preparation.streams else 0))
    return Dataset(replace(history, n_jobs=1), int(first))


def timeline(
    catalogue: Catalogue, settings: ForecastSettings, start: pd.Timestamp | None = None, end: pd.Timestamp | None = None
) -> pd.DataFrame:
    """A table with no streams, for a catalogue alone: from its first onset until its last label is known."""
    if not len(catalogue):
        raise UserError("The catalogue holds no eruptions; check site.eruptions and site.end.")
    scales = resolve_scales(settings.scales, None)
    return empty_streams(start or catalogue.onsets[0], end or catalogue.onsets[-1] + scales.horizon, scales.interval)


def empty_streams(start: pd.Timestamp, end: pd.Timestamp, interval: timedelta) -> pd.DataFrame:
    """A table with a row every ``interval``, and no column."""
    stride = span(interval)
    first, stop = pd.Timestamp(start).value // stride, pd.Timestamp(end).value // stride
    if not 2 <= stop - first <= MAX_FORECASTS:
        raise UserError(
            f"The catalogue spans {stop - first:,} steps, and must span 2 to {MAX_FORECASTS:,}. "
            "Change scales.step, site.start or site.end."
        )
    return pd.DataFrame(index=time_index(np.arange(first, stop) * stride))
