"""One volcano of a pool. Its features are computed for the rows that are asked for, and never held for all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.forecasting.dataset import Dataset
from eruptcast.forecasting.inputs import build_inputs, data_end, observe
from eruptcast.forecasting.training import eruptions_in
from eruptcast.studies.transfer.station import Station, fit_station

QUIET_PER_PRE_ERUPTIVE = 5
_CHUNK_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Volcano:
    name: str
    station: Station
    data: Dataset
    """With no features."""

    @classmethod
    def of(
        cls,
        name: str,
        streams: pd.DataFrame,
        catalogue: Catalogue,
        settings: ForecastSettings,
        methods: Mapping[str, Any],
        *,
        keep_junk: bool = False,
    ) -> Self:
        return cls.at(fit_station(streams, settings, methods, keep_junk=keep_junk), name, streams, catalogue)

    @classmethod
    def at(cls, station: Station, name: str, streams: pd.DataFrame, catalogue: Catalogue) -> Self:
        preparation = station.preparation
        clean = preparation.clean(streams)
        catalogue = catalogue.between(end=data_end(clean, preparation))
        past = observe(clean, catalogue.onsets, preparation)
        inputs = build_inputs(clean, past, preparation, (), n_jobs=1)
        return cls(name, station, Dataset(preparation, clean, catalogue, past, inputs))

    @cached_property
    def rows(self) -> np.ndarray:
        """The times after the baseline that have a label and a whole window."""
        rows = self.data.training_rows(self.data.end, need_streams=True)
        return rows[self.data.times[rows] >= self.station.ready]

    @cached_property
    def onsets(self) -> pd.DatetimeIndex:
        """The eruptions that can be learnt from."""
        return self.data.catalogue.onsets[eruptions_in(self.data, self.rows)]

    @property
    def base_rate(self) -> float:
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

    def features(self, rows: np.ndarray, columns: Sequence[str], n_jobs: int = 1) -> np.ndarray:
        """Features by rows."""
        data, (distinct, place) = self.data, np.unique(rows, return_inverse=True)
        times = data.times[distinct]
        earlier = data.clean.iloc[: data.clean.index.searchsorted(times[-1])]
        matrix = data.preparation.features(earlier, times, columns, n_jobs=n_jobs)
        return np.ascontiguousarray(matrix.to_numpy()[place].T)

    def chunks(self, columns: Sequence[str], lead_in: int, n_jobs: int) -> Iterator[tuple[Dataset, int, slice]]:
        """The tested times in pieces: a dataset with features, its first row, and the rows that it answers for."""
        tested, size = self.tested, max(1 + lead_in, _CHUNK_VALUES // max(1, len(columns)))
        for start in range(tested.start, tested.stop, size):
            first, stop = max(0, start - lead_in), min(start + size, tested.stop)
            values = self.features(np.arange(first, stop), columns, n_jobs)
            inputs = replace(self.data.inputs[first:stop], columns=tuple(columns), values=values)
            yield replace(self.data, inputs=inputs), first, slice(start, stop)
