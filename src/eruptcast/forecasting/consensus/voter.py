"""A forest fitted on an expert's inputs: its votes, and what explains them."""

import pkgutil
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

import numpy as np
import pandas as pd

from eruptcast.config.model import TEMPLATE_PROVIDER, ForestSettings
from eruptcast.feature_extraction.descriptions import describe
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.calibration import smooth, smoothing_memory
from eruptcast.forecasting.consensus.forest import Forest, fit_forest
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.expert import Driver
from eruptcast.forecasting.folds import inner_splits
from eruptcast.forecasting.history import History
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.memo import rows_key
from eruptcast.forecasting.needs import Needs

VOTES = "share of votes"
_MOST_DRIVERS = 6


class DerivedFeature(Protocol):
    """A feature that one fit makes from the recent values of another, such as the likeness to a template."""

    name: str
    column: str
    """The feature that it is made from."""
    length: timedelta

    def correlations(self, times: pd.DatetimeIndex, series: np.ndarray) -> np.ndarray:
        """Its value at each time, from the series up to then."""

    def words(self, interval: timedelta) -> str:
        """What it is."""


@dataclass(frozen=True, eq=False)
class Voter:
    """A forest, with all that it takes to run it on inputs."""

    forest: Forest
    smoothing: timedelta
    smoothing_memory: timedelta
    typical: dict[str, float | None]
    """Each feature's median in quiet times, against which a vote is explained."""
    derived: tuple[Any, ...] = ()
    """Each `DerivedFeature` that the forest reads."""

    @classmethod
    def of(
        cls, forest: Forest, quiet: np.ndarray, scales: Scales, settings: ForestSettings, derived: Any = ()
    ) -> "Voter":
        """``quiet`` holds the forest's features at quiet training times."""
        span = settings.smoothing or max(scales.horizon / 6, scales.step)
        medians = np.sort(quiet, axis=1)[:, quiet.shape[1] // 2]
        typical = {name: float(x) if np.isfinite(x) else None for name, x in zip(forest.columns, medians, strict=True)}
        used = tuple(one for one in derived if one.name in forest.columns)
        return cls(forest, span, smoothing_memory(span, scales.step), typical, used)

    @property
    def lookback(self) -> timedelta:
        """How far back a forecast averages earlier votes, and their derived features reach."""
        return self.smoothing_memory + max((one.length for one in self.derived), default=timedelta(0))

    @property
    def source_columns(self) -> list[str]:
        """The window features that a forecast computes."""
        sources = {one.name: one.column for one in self.derived}
        return [sources.get(column, column) for column in self.forest.columns]

    def features(self, inputs: Inputs) -> np.ndarray:
        """The forest's columns by times, for inputs that skip no time."""
        distinct, place = np.unique(self.source_columns, return_inverse=True)
        values = inputs.history.features(distinct.tolist(), inputs.rows)[place]
        for one in self.derived:
            row = self.forest.columns.index(one.name)
            values[row] = one.correlations(inputs.times, values[row])
        return values

    def votes(self, inputs: Inputs) -> tuple[np.ndarray, Inputs, np.ndarray]:
        """The consensus from `lookback` before the inputs on, NaN in gaps; those times; and the inputs' places."""
        longer, places = inputs.reaching_back(self.lookback)
        covered = (longer.history.coverage[longer.rows] >= longer.history.preparation.min_coverage).all(axis=1)
        return np.where(covered, self.forest.consensus(self.features(longer)), np.nan), longer, places

    def smoothed(self, values: np.ndarray, inputs: Inputs) -> np.ndarray:
        """The moving average of a value for each of the inputs."""
        return smooth(values, inputs.times, self.smoothing, inputs.scales.step)

    def drivers(self, inputs: Inputs) -> list[Driver]:
        """For the last time: the share of votes that each feature would take away by returning to its usual value."""
        columns, interval = self.forest.columns, inputs.scales.interval
        trials = np.repeat(self.features(inputs.reaching_back(self.lookback)[0])[:, -1:], len(columns) + 1, axis=1)
        np.fill_diagonal(trials, np.array([self.typical[column] for column in columns], float))
        votes = self.forest.consensus(trials)
        effects, words = votes[-1] - votes[:-1], {one.name: one.words(interval) for one in self.derived}
        largest = [place for place in np.argsort(-np.abs(effects), kind="stable")[:_MOST_DRIVERS] if effects[place]]
        return [Driver(words.get(columns[at]) or describe(columns[at], interval), effects[at], VOTES) for at in largest]


READS_FEATURES = Needs(levels=False, features=True, onsets=0)


def ranked_features(history: History) -> Ranked:
    """Every feature of a training record, ranked once for all of its fits."""
    assert history.block is not None
    values = history.block.values
    return history.memo.get("ranked", lambda: Ranked.of(values))


def fit_voter(inputs: Inputs, labels: np.ndarray, settings: ForestSettings, seed: int) -> tuple[Voter, np.ndarray]:
    """Also returns the out-of-fold consensus of the inputs.

    The members are kept with the record, so that another ensemble size, smoothing span or expert reuses them.
    """
    history, rows = inputs.history, inputs.rows

    def fit() -> tuple[Voter, np.ndarray]:
        assert history.block is not None
        every_label = np.zeros(len(history.times), np.int8)
        every_label[rows] = labels
        inner = [(rows[train], rows[held]) for train, held in inner_splits(inputs, labels, settings.inner_folds)]
        ranked, columns, hidden, derived = ranked_features(history), list(history.block.columns), None, ()
        if settings.n_templates:
            parts = [rows, *(train for train, _ in inner)]
            ranked, columns, hidden, derived = pkgutil.resolve_name(TEMPLATE_PROVIDER)(history, ranked, parts, settings)
        earlier: list[Any] = history.memo.get(("members", *key), list)
        forest, votes = fit_forest(ranked, columns, every_label, rows, inner, settings, seed, earlier, hidden)
        quiet = ranked.values[np.ix_([columns.index(name) for name in forest.columns], rows[labels == 0])]
        return Voter.of(forest, quiet, inputs.scales, settings, derived), votes[rows].astype(np.float64)

    key = (rows_key(rows), settings.model_dump_json(exclude={"n_classifiers", "smoothing"}), seed)
    return history.memo.get(("voter", *key, settings.n_classifiers, settings.smoothing), fit)
