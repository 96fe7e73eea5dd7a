"""All that is known of a site at each issue time, built the same way for training, backtests and live forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.data.grid import time_index
from eruptcast.feature_extraction.cycle import NANOSECONDS_PER_HOUR, cycle_features, level_span
from eruptcast.feature_extraction.engine import is_undefined
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.scales import Scales
from eruptcast.feature_extraction.vocabulary import split_column
from eruptcast.feature_extraction.windows import window_coverage, window_ends
from eruptcast.forecasting.cycles import Cycles, span
from eruptcast.forecasting.memo import Memo

_LARGE_BLOCK = 30_000_000


@dataclass(frozen=True, eq=False)
class FeatureBlock:
    """Features that have been computed ahead, for the rows from ``first`` on."""

    columns: pd.Index
    values: np.ndarray
    """Features by rows."""
    first: int = 0
    asked: Sequence[str] = ()
    """The features that were asked for. A large block leaves out those that are NaN for any window of its length."""

    def whole(self, start: int) -> tuple[list[str], list[np.ndarray]]:
        """Every feature that was asked for, and its values from row ``start`` on."""
        held = dict(zip(self.columns, self.values[:, start - self.first :], strict=True))
        missing = np.full_like(self.values[0, start - self.first :], np.nan)
        return list(self.asked), [held.get(column, missing) for column in self.asked]


@dataclass(frozen=True, eq=False)
class History:
    """A record on the issue grid. Whatever it gives for a row depends on nothing after that row's time."""

    preparation: Preparation
    clean: pd.DataFrame
    """The streams in their own units, stamped as late as they became known."""
    cycles: Cycles
    times: np.ndarray
    """Issue times, in nanoseconds since 1970. Only the last can lie off the grid."""
    levels: np.ndarray
    """Times by streams: the trimmed mean over a third of the horizon, in deviations from the baseline."""
    data_start: int
    """When the streams begin."""
    whole_from: int | None = None
    """Levels before this time are missing only because the data that was given does not reach back to them."""
    block: FeatureBlock | None = None
    n_jobs: int = 1
    cache: CacheSettings | None = None
    memo: Memo = field(default_factory=Memo)

    @property
    def scales(self) -> Scales:
        """The time scales."""
        return self.preparation.scales

    @property
    def streams(self) -> list[str]:
        """The names of the streams, in the order of the columns of `levels`."""
        return list(self.preparation.streams)

    @cached_property
    def index(self) -> pd.DatetimeIndex:
        """The issue times, in UTC."""
        return time_index(self.times)

    @cached_property
    def cycle(self) -> np.ndarray:
        """How many onsets are known at each time."""
        return self.cycles.at(self.times)

    @cached_property
    def elapsed_hours(self) -> np.ndarray:
        """Since the last known onset; NaN before the first."""
        hours = (self.times - np.r_[0, self.cycles.onsets][self.cycle]) / NANOSECONDS_PER_HOUR
        return np.where(self.cycle > 0, hours, np.nan)

    @cached_property
    def cycle_features(self) -> dict[str, np.ndarray]:
        """Where each time stands in its cycle; see `feature_extraction.cycle`."""
        return cycle_features(self.times, self.levels, self.cycles.onsets, self.cycles.reposes, self.cycle, self.scales)

    @cached_property
    def coverage(self) -> np.ndarray:
        """Times by streams: the share of the window that is present."""
        return window_coverage(self.clean, self.index, self.scales.interval, self.scales.window).to_numpy()

    @cached_property
    def window_ends(self) -> np.ndarray:
        """For each time, the position in `clean` after the last row that it knows."""
        return window_ends(self.clean.index, self.index, self.scales.interval)

    def medians(self, duration: timedelta) -> np.ndarray:
        """Times by streams: the trailing median over a duration, in the streams' own units."""
        width = max(1, duration // self.scales.interval)
        return self.memo.get(
            ("medians", width), lambda: trailing_level(self.clean.to_numpy(), self.window_ends, width, trim=0.5)
        )

    def features(self, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Features by rows, for rows in order. Those that `with_features` has not computed ahead are computed now."""
        if not len(rows) or not len(columns):
            return np.empty((len(columns), len(rows)), np.float32)
        if (block := self.block) and block.first <= rows[0] and rows[-1] < block.first + block.values.shape[1]:
            places = block.columns.get_indexer(pd.Index(columns))
            if (places >= 0).all():
                return block.values[np.ix_(places, rows - block.first)]
        times = self.index[rows]
        known = self.clean.iloc[: max(1, self.clean.index.searchsorted(times[-1]))]
        matrix = self.preparation.features(known, times, columns, n_jobs=self.n_jobs, cache=self.cache)
        values = np.ascontiguousarray(matrix.to_numpy().T)  # no copy: the frame holds a feature to a row already
        values.flags.writeable = True
        return values

    def with_features(self, columns: Sequence[str], rows: slice = slice(None)) -> Self:
        """The same history, with these features computed ahead."""
        wanted, held = np.arange(len(self.times))[rows], list(columns)
        if len(wanted) * len(columns) > _LARGE_BLOCK:
            samples = self.scales.window // self.scales.interval
            fourier = [column for column in columns if "__fft_coefficient__" in column]
            undefined = {column for column in fourier if is_undefined(split_column(column)[1], samples)}
            held = [column for column in columns if column not in undefined] or held
        return replace(self, block=FeatureBlock(pd.Index(held), self.features(held, wanted), int(wanted[0]), columns))


def as_known(clean: pd.DataFrame, preparation: Preparation, delay: timedelta | None) -> pd.DataFrame:
    """Stamp each row as late as it becomes known, in whole rows."""
    interval = preparation.scales.interval
    return clean.set_axis(clean.index - (-delay // interval) * interval) if delay else clean


def build_history(
    clean: pd.DataFrame,
    cycles: Cycles,
    preparation: Preparation,
    *,
    start: int | None = None,
    at_end: bool = False,
    times: np.ndarray | None = None,
) -> History:
    """The history of streams that `Preparation.clean` and `as_known` have made.

    The grid runs from ``start``, or else from the first whole level, to the end of the data. With ``at_end`` the
    end of the data is an issue time too. Other ``times`` suit only an expert that reads no earlier level.
    """
    scales, level_rows = preparation.scales, level_span(preparation.scales) // preparation.scales.interval
    step, interval = span(scales.step), span(scales.interval)
    data_start, end = clean.index[0].value, clean.index[-1].value + interval
    first_level = data_start + level_rows * interval
    if times is None:
        times = np.arange(-(-(first_level if start is None else start) // step), end // step + 1) * step
    if at_end:
        times = np.union1d(times, [end])
    levels = np.full((len(times), clean.shape[1]), np.nan)
    whole = slice(np.searchsorted(times, first_level), None)
    standard = preparation.standardised(clean).to_numpy()
    levels[whole] = trailing_level(standard, (times[whole] - data_start) // interval, level_rows)
    return History(preparation, clean, cycles, times, levels, data_start)
