"""A record made ready to learn from: inputs, labels, and which rows may be used."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import time_index
from eruptcast.errors import UserError
from eruptcast.feature_extraction.cycle import Past
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.scales import Scales, resolve_scales
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.forecasting.consensus.forest import Grown
from eruptcast.forecasting.consensus.members import make_learner
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.inputs import Inputs, build_inputs, data_end, observe
from eruptcast.studies.regimes.provider import regime_columns


@dataclass(frozen=True, eq=False)
class Dataset:
    preparation: Preparation
    clean: pd.DataFrame
    catalogue: Catalogue
    past: Past
    inputs: Inputs
    grown: dict[str, list[Grown]] = field(default_factory=dict)
    """Members already fitted on this data, so that another ensemble size or smoothing span reuses them."""

    @property
    def scales(self) -> Scales:
        return self.preparation.scales

    @property
    def times(self) -> pd.DatetimeIndex:
        return self.inputs.times

    @cached_property
    def end(self) -> pd.Timestamp:
        return data_end(self.clean, self.preparation)

    @cached_property
    def next_eruption(self) -> np.ndarray:
        """The number of the first onset at or after each time, which names the time's cycle."""
        return self.catalogue.onsets.searchsorted(self.times)

    @cached_property
    def labels(self) -> np.ndarray:
        return label(self.times, self.catalogue, self.scales.horizon)

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked.of(self.inputs.values)

    def training_rows(self, before: pd.Timestamp, *, need_streams: bool) -> np.ndarray:
        """The rows whose label is known by ``before``, outside eruptions."""
        usable = (self.times + self.scales.horizon <= min(before, self.end)) & ~self.catalogue.erupting(self.times)
        if need_streams:
            usable &= self.inputs.coverage >= self.preparation.min_coverage
        return np.flatnonzero(usable)


def label(times: pd.DatetimeIndex, catalogue: Catalogue, horizon: timedelta) -> np.ndarray:
    """1 where an onset falls in ``[t, t + horizon)``."""
    return (catalogue.onsets.searchsorted(times + horizon) > catalogue.onsets.searchsorted(times)).astype(np.int8)


def build_dataset(
    streams: pd.DataFrame,
    catalogue: Catalogue,
    preparation: Preparation,
    settings: ForecastSettings,
    *,
    n_jobs: int,
    cache: CacheSettings | None = None,
) -> Dataset:
    columns = []
    if settings.model.name != "renewal":
        make_learner(settings.model)  # refuses a bad classifier before the long work
        columns = feature_columns(preparation, settings)
    clean = preparation.clean(streams)
    catalogue = catalogue.between(end=data_end(clean, preparation))
    past = observe(clean, catalogue.onsets, preparation)
    inputs = build_inputs(clean, past, preparation, columns, n_jobs=n_jobs, cache=cache)
    return Dataset(preparation, clean, catalogue, past, inputs)


def feature_columns(preparation: Preparation, settings: ForecastSettings) -> list[str]:
    names = feature_names(settings.features.calculators)
    of_streams = [f"{stream}__{name}" for stream in preparation.streams for name in names]
    return of_streams + regime_columns(preparation.regimes)


def timeline(
    catalogue: Catalogue,
    settings: ForecastSettings,
    start: pd.Timestamp | None = None,
    end: pd.Timestamp | None = None,
) -> pd.DataFrame:
    """A table with no streams, for a catalogue alone: from its first onset until its last label is known."""
    if settings.model.name != "renewal":
        raise UserError(
            f"model={settings.model.name} needs streams. Give site.streams=FILE, or model=renewal, "
            "which needs only the catalogue."
        )
    if not len(catalogue):
        raise UserError("The catalogue holds no eruptions; check site.eruptions and site.end.")
    scales = resolve_scales(settings.scales, None)
    return empty_streams(start or catalogue.onsets[0], end or catalogue.onsets[-1] + scales.horizon, scales.interval)


def empty_streams(start: pd.Timestamp, end: pd.Timestamp, interval: timedelta) -> pd.DataFrame:
    stride = pd.Timedelta(interval).value
    first, stop = pd.Timestamp(start).value // stride, pd.Timestamp(end).value // stride
    if not 2 <= stop - first <= 10_000_000:
        raise UserError(
            f"The catalogue spans {stop - first:,} steps, and must span 2 to 10,000,000. "
            "Change scales.step, site.start or site.end."
        )
    return pd.DataFrame(index=time_index(np.arange(first, stop) * stride))
