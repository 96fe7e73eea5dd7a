"""One volcano of a pool. Its features are computed for the rows that are asked for, and never held for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.consensus.voter import READS_FEATURES
from eruptcast.forecasting.dataset import Dataset, build_dataset
from eruptcast.forecasting.folds import eruptions_in
from eruptcast.studies.transfer.station import Station

QUIET_PER_PRE_ERUPTIVE = 5
_CHUNK_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Volcano:
    """A site of the pool, with its own scaling."""

    name: str
    station: Station
    data: Dataset
    """With no features."""

    @classmethod
    def at(cls, station: Station, name: str, streams: pd.DataFrame, catalogue: Catalogue) -> Self:
        """A record, as its station prepares it."""
        settings = ForecastSettings(site=station.conditions)
        return cls(name, station, build_dataset(streams, catalogue, station.preparation, settings, features=False))

    @cached_property
    def rows(self) -> np.ndarray:
        """The times after the baseline that have a label and a whole window."""
        rows = self.data.training_rows(self.data.end)
        return rows[self.data.inputs(rows).faults.allow(READS_FEATURES) & (self.data.times[rows] >= self.station.ready)]

    @cached_property
    def onsets(self) -> pd.DatetimeIndex:
        """The eruptions that can be learnt from."""
        return self.data.catalogue.onsets[eruptions_in(self.data.inputs(self.rows), self.data.labels[self.rows])]

    @property
    def base_rate(self) -> float:
        """The share of its usable times that are pre-eruptive."""
        return float(self.data.labels[self.rows].mean())

    @property
    def tested(self) -> slice:
        """The times from the end of the baseline to the last whose label is known."""
        times, last = self.data.times, self.data.end - self.data.scales.horizon
        return slice(int(times.searchsorted(self.station.ready)), int(times.searchsorted(last, side="right")))

    def sample(self, rows: np.ndarray, count: int, seed: int, *, fill: bool) -> np.ndarray:
        """At most ``count`` pre-eruptive rows, and quiet ones in proportion. ``fill`` repeats rows to reach that.

        A row's place in the draw depends on its time alone, so later data does not change an earlier sample.
        """
        drawn = rows[np.argsort(pd.util.hash_array(self.data.times.asi8[rows] + seed))]
        before, quiet = (drawn[self.data.labels[drawn] == label] for label in (1, 0))
        before = np.resize(before, count) if fill else before[:count]
        n_quiet = QUIET_PER_PRE_ERUPTIVE * len(before)
        return np.sort(np.r_[before, np.resize(quiet, n_quiet) if fill else quiet[:n_quiet]])

    def features(self, rows: np.ndarray, columns: Sequence[str]) -> np.ndarray:
        """Features by rows, which may repeat."""
        distinct, place = np.unique(rows, return_inverse=True)
        return np.ascontiguousarray(self.data.history.features(columns, distinct)[:, place])

    def chunks(self, columns: Sequence[str], lead_in: int, n_jobs: int) -> Iterator[tuple[Dataset, slice]]:
        """The tested times in pieces: a dataset with the features of some rows, and the rows that it answers for."""
        tested, size = self.tested, max(1 + lead_in, _CHUNK_VALUES // max(1, len(columns)))
        history = replace(self.data.history, n_jobs=n_jobs)
        for start in range(tested.start, tested.stop, size):
            stop = min(start + size, tested.stop)
            yield (
                replace(self.data, history=history.with_features(columns, slice(max(0, start - lead_in), stop))),
                slice(start, stop),
            )
