"""Learn from several volcanoes at once (Ardid et al. 2025, doi:10.1038/s41467-025-56689-x).

Every volcano brings the same number of windows of each kind. So a long record cannot drown a short one, and a
forest gains nothing by recognising a station.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from eruptcast.config.forecast import ForecastSettings
from eruptcast.forecasting.consensus.forest import fit_forest
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.predictor import Predictor
from eruptcast.parallel import map_tasks
from eruptcast.studies.transfer.sampled import TrainingSample
from eruptcast.studies.transfer.volcano import Volcano

Members = Sequence[int]
"""Volcanoes, by their places in the pool."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The training windows of every volcano, from which a model of any of them can be fitted."""

    volcanoes: Sequence[Volcano]
    samples: np.ndarray
    """For each volcano, the rows of its own record that it brings."""
    windows: TrainingSample

    @classmethod
    def of(cls, volcanoes: Sequence[Volcano], settings: ForecastSettings, count: int, *, n_jobs: int) -> Self:
        """Draw ``count`` pre-eruptive windows from each volcano, and quiet ones in proportion."""
        columns = volcanoes[0].station.preparation.feature_columns(settings)
        samples = np.array([volcano.sample(volcano.rows, count, settings.seed, fill=True) for volcano in volcanoes])
        pairs = list(zip(volcanoes, samples, strict=True))
        values = map_tasks(partial(_features, columns), pairs, n_jobs=n_jobs, label="training windows")
        labels = np.concatenate([volcano.data.labels[rows] for volcano, rows in pairs])
        ranked = Ranked.of(np.hstack(list(values)))
        return cls(volcanoes, samples, TrainingSample(ranked, columns, labels, volcanoes[0].data.scales, settings))

    def rows(self, members: Members) -> np.ndarray:
        """The places of their windows in the sample."""
        return np.arange(self.samples.size).reshape(self.samples.shape)[list(members)].ravel()

    def base_rate(self, members: Members) -> float:
        """The mean of their base rates."""
        return float(np.mean([self.volcanoes[member].base_rate for member in members]))

    def n_eruptions(self, members: Members) -> int:
        """How many eruptions they have to learn from."""
        return sum(len(self.volcanoes[member].onsets) for member in members)

    def inner_folds(self, sources: Members) -> list[tuple[Members, Members]]:
        """Volcanoes to learn from, and volcanoes held out whole."""
        count = min(self.windows.settings.model.inner_folds, len(sources))
        held = [sources[first::count] for first in range(count)]
        return [([source for source in sources if source not in out], out) for out in held]

    def fit(self, sources: Members, choice: "SourceChoice | None" = None) -> Predictor:
        """Only ``sources`` are looked at. All of them calibrate, out of fold, even those that are not chosen."""
        choice = choice or SourceChoice()
        inner = [(self.rows(choice.of(train)), self.rows(held)) for train, held in self.inner_folds(sources)]
        return self.windows.fit(
            self.rows(choice.of(sources)),
            inner,
            self.rows(sources),
            base_rate=self.base_rate(sources),
            n_eruptions=self.n_eruptions(sources),
            until=max(self.volcanoes[source].data.end for source in sources),
        )

    def quick_votes(self, sources: Members, targets: Members) -> np.ndarray:
        """The consensus on each target's windows, of a forest that takes the first candidate of the grid."""
        windows, settings = self.windows, self.windows.settings
        forest, _ = fit_forest(
            windows.ranked, windows.columns, windows.labels, self.rows(sources), [], settings.model, settings.seed
        )
        return forest.consensus(windows.values(forest.columns, self.rows(targets))).reshape(len(targets), -1)


@dataclass(frozen=True, eq=False)
class SourceChoice:
    """A rule that keeps the share of any set of sources that best forecast the rest of that set."""

    share: float = 1.0
    pairwise: np.ndarray | None = None
    """The AUC at each column's volcano of a forest that learnt from the row's alone; 0 on the diagonal."""

    def of(self, sources: Members) -> Members:
        """The sources that are kept."""
        if self.pairwise is None:
            return sources
        usefulness = self.pairwise[np.ix_(sources, sources)].sum(axis=1)
        best = np.argsort(-usefulness, kind="stable")[: math.ceil(self.share * len(sources))]
        return [sources[place] for place in sorted(best)]


def _features(columns: Sequence[str], task: tuple[Volcano, np.ndarray]) -> np.ndarray:
    return task[0].features(task[1], columns)
