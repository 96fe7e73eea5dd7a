"""What is fitted on a record's baseline and then frozen: its grid, junk limits and scaling."""

import logging
import pkgutil
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from eruptcast.config.base import Duration, Settings, format_duration
from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.data.grid import format_time, infer_interval, nanoseconds, regularise
from eruptcast.data.junk import fit_junk_limits, mask_junk
from eruptcast.errors import UserError
from eruptcast.feature_extraction.matrix import feature_matrix
from eruptcast.feature_extraction.scales import Scales, resolve_scales
from eruptcast.feature_extraction.scaling import StreamScale, fit_scale
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.feature_extraction.windows import issue_times, window_coverage

MAX_FORECASTS = 2_000_000
_LEAST_USABLE_SHARE = 0.1

log = logging.getLogger(__name__)


class FeatureProvider(Protocol):
    """A source of features beyond those of one window, such as a regime map. It is fitted once, before any test."""

    @classmethod
    def fit(cls, standard: pd.DataFrame, interval: timedelta, settings: ForecastSettings) -> Self:
        """Learn from standardised streams."""

    @property
    def columns(self) -> list[str]:
        """The names of its features."""

    @property
    def reach(self) -> timedelta:
        """The stretch of streams that they depend on."""

    def features(
        self, standard: pd.DataFrame, times: pd.DatetimeIndex, n_jobs: int, cache: CacheSettings | None
    ) -> pd.DataFrame:
        """Its features at each time, from earlier rows alone."""


class Preparation(Settings):
    """How a site's raw streams become the series that a model reads."""

    scales: Scales
    native: Duration
    """The interval of the table itself, which `scales.interval` may coarsen."""
    min_coverage: float
    streams: dict[str, StreamScale]
    junk: dict[str, tuple[float, float]] | None
    providers: tuple[Any, ...] = ()
    """Each is a `FeatureProvider`."""

    @property
    def reach(self) -> timedelta:
        """The stretch of streams behind one row of features."""
        return max([self.scales.window, *(provider.reach for provider in self.providers)])

    def feature_columns(self, settings: ForecastSettings) -> list[str]:
        """Every feature of every stream, and then the providers' own."""
        names = feature_names(settings.features.calculators)
        provided = [column for provider in self.providers for column in provider.columns]
        return [f"{stream}__{name}" for stream in self.streams for name in names] + provided

    def clean(self, streams: pd.DataFrame) -> pd.DataFrame:
        """The streams that were fitted, without junk, on the grid, in their own units."""
        if missing := [name for name in self.streams if name not in streams.columns]:
            held = ", ".join(map(str, streams.columns)) or "no streams"
            raise UserError(f"The model needs the streams {', '.join(missing)}, but the data has {held}.")
        if not len(streams):
            raise UserError("The data has no rows.")
        wanted = streams[list(self.streams)]
        if self.junk is not None and self.streams:
            wanted = mask_junk(wanted, self.junk)
        return regularise(wanted, self.scales.interval, self.interval_of(streams.index))

    def interval_of(self, index: pd.Index) -> timedelta:
        """The table's interval, which must be one that the model was fitted on."""
        steps, counts = np.unique(np.diff(nanoseconds(index)) // 10**9, return_counts=True)
        if not self.streams or not len(steps) or 2 * counts.max() <= counts.sum():
            return self.native
        usual = timedelta(seconds=int(steps[counts.argmax()]))
        for known in (self.native, self.scales.interval):
            if abs(usual - known) <= 0.1 * known:
                return known
        raise UserError(
            f"The data has a row every {format_duration(usual)}, but the model was fitted on a row every "
            f"{format_duration(self.native)}. Give data at that interval, or train on this one."
        )

    def scaled(self, clean: pd.DataFrame) -> pd.DataFrame:
        """The series that features are computed on."""
        return self._each(clean, StreamScale.apply)

    def standardised(self, clean: pd.DataFrame) -> pd.DataFrame:
        """Deviations from the baseline; of the logarithm, for an amplitude, so that level and texture stay apart."""
        return self._each(clean, StreamScale.standardise)

    def features(
        self,
        clean: pd.DataFrame,
        times: pd.DatetimeIndex,
        columns: Sequence[str],
        *,
        n_jobs: int,
        cache: CacheSettings | None = None,
        dtype: type = np.float32,
    ) -> pd.DataFrame:
        """The named features at each issue time."""
        providers = [provider for provider in self.providers if set(provider.columns).intersection(columns)]
        scales, provided = self.scales, {column for provider in providers for column in provider.columns}
        first = max(0, clean.index.searchsorted(times[0] - scales.window) - 1) if len(times) else 0
        matrix = feature_matrix(
            self.scaled(clean.iloc[first:]),
            times,
            interval=scales.interval,
            window=scales.window,
            columns=[column for column in columns if column not in provided],
            min_coverage=self.min_coverage,
            n_jobs=n_jobs,
            cache=cache,
            dtype=dtype,
        )
        if not providers:
            return matrix
        more = [one.features(self.standardised(clean), times, n_jobs, cache).astype(dtype) for one in providers]
        return pd.concat([matrix, *more], axis=1)[list(columns)].rename_axis(matrix.index.name)

    def _each(self, clean: pd.DataFrame, method: Callable[[StreamScale, np.ndarray], np.ndarray]) -> pd.DataFrame:
        values = clean.to_numpy(np.float64).T
        rows = [method(scale, row) for scale, row in zip(self.streams.values(), values, strict=True)]
        return pd.DataFrame(np.array(rows).reshape(values.shape).T, clean.index, clean.columns, copy=False)


def scales_for(streams: pd.DataFrame, settings: ForecastSettings) -> tuple[Scales, timedelta]:
    """The time scales and the table's own interval, or a refusal if they do not suit this record."""
    native = infer_interval(streams.index) if streams.shape[1] else None
    scales = resolve_scales(settings.scales, native)
    length = streams.index[-1] - streams.index[0] + (native or scales.interval)
    if scales.window > length:
        raise UserError(
            f"scales.window={format_duration(scales.window)} is longer than the record, which runs from "
            f"{format_time(streams.index[0])} to {format_time(streams.index[-1])}. Shorten it, or give more data."
        )
    if length // scales.step > MAX_FORECASTS:
        raise UserError(
            f"scales.step={format_duration(scales.step)} makes {length // scales.step:,} forecasts, and the limit "
            f"is {MAX_FORECASTS:,}. Lengthen the step, or narrow the record with site.start and site.end."
        )
    return scales, native or scales.interval


def fit_preparation(
    streams: pd.DataFrame,
    settings: ForecastSettings,
    *,
    before: pd.Timestamp | None = None,
    providers: bool = True,
) -> Preparation:
    """Fit on each stream's first ``features.baseline`` of data. No row from ``before`` onwards is looked at."""
    keep_junk = settings.site.keep_junk
    scales, native = scales_for(streams, settings)
    seen = streams if before is None else streams.iloc[: streams.index.searchsorted(before)]
    fitted: dict[str, StreamScale] = {}
    junk: dict[str, tuple[float, float]] = {}
    for name in seen.columns:
        first = seen[name].first_valid_index()
        baseline = seen[[name]].iloc[:0]
        if first is not None:
            start, stop = seen.index.searchsorted([first, first + settings.features.baseline])
            baseline = seen[[name]].iloc[start:stop]
        limits = fit_junk_limits(baseline)
        if len(baseline):
            baseline = regularise(baseline if keep_junk else mask_junk(baseline, limits), scales.interval, native)
        values = baseline[name].to_numpy()
        if np.isfinite(values).sum() < 2 or not _is_usable(seen[[name]], scales, native, settings):
            log.warning("Leaving out %s: too little of it is present in the training period.", name)
            continue
        fitted[name] = fit_scale(name, values, settings.features.scaling)
        junk |= limits
    if streams.shape[1] and not fitted:
        raise UserError(
            f"No stream fills {settings.features.min_coverage:.0%} of its windows in the training period. "
            "See `eruptcast inspect`; then lengthen scales.interval, or lower features.min_coverage."
        )
    preparation = Preparation(
        scales=scales,
        native=native,
        min_coverage=settings.features.min_coverage,
        streams=fitted,
        junk=None if keep_junk else junk,
    )
    if not (providers and settings.features.providers):
        return preparation
    standard = preparation.standardised(preparation.clean(seen))
    classes = map(pkgutil.resolve_name, settings.features.providers)
    return preparation.model_copy(
        update={"providers": tuple(one.fit(standard, scales.interval, settings) for one in classes)}
    )


def _is_usable(stream: pd.DataFrame, scales: Scales, native: timedelta, settings: ForecastSettings) -> bool:
    """Whether enough windows are covered, since one sparse stream would otherwise silence every forecast."""
    regular = regularise(stream, scales.interval, native)
    times = issue_times(regular.index, scales.interval, scales.window, scales.step)
    coverage = window_coverage(regular, times, scales.interval, scales.window).to_numpy()
    return not len(times) or (coverage >= settings.features.min_coverage).mean() >= _LEAST_USABLE_SHARE
