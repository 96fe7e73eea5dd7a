"""The windows of a record, which do not overlap, and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.config.base import Duration, Settings, format_duration
from eruptcast.config.cache import CacheSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.errors import UserError
from eruptcast.feature_extraction.descriptions import describe
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.matrix import feature_matrix
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.scales import MAX_WINDOW_ROWS, MIN_WINDOW_ROWS, USUAL_WINDOW_ROWS
from eruptcast.feature_extraction.vocabulary import feature_names, split_column
from eruptcast.feature_extraction.windows import issue_times, window_coverage, window_ends
from eruptcast.studies.regimes.space import ARTEFACTS

_PAPER_WINDOW = timedelta(hours=12)
_SAME_ON_ANY_SCALE = ("median", "quantile", "minimum", "maximum")
_PAPER_BAND = ("rsam", "rsam_2-5")


@dataclass(frozen=True, eq=False)
class Windows:
    """Consecutive windows of a record, with their features. One with too little data is not `usable`."""

    times: pd.DatetimeIndex
    """The end of each window."""
    coverage: np.ndarray
    usable: np.ndarray
    level: np.ndarray
    """The trimmed mean of the first standardised stream, by which clusters are ordered."""
    features: pd.DataFrame

    def only(self, chosen: np.ndarray) -> "Windows":
        """The same windows, with all but the chosen ones counted as gaps."""
        return replace(self, usable=self.usable & chosen)


class Cutter(Settings):
    """How standardised streams become windows."""

    streams: tuple[str, ...]
    interval: Duration
    window: Duration
    min_coverage: float

    @classmethod
    def of(cls, names: Sequence[str], interval: timedelta, settings: ForecastSettings, regimes: MapSettings) -> Self:
        """For a record with these streams, and rows of this interval."""
        usual = -(-max(_PAPER_WINDOW, USUAL_WINDOW_ROWS * interval) // interval) * interval
        window = regimes.window or settings.scales.window or usual
        if window % interval or not MIN_WINDOW_ROWS <= window // interval <= MAX_WINDOW_ROWS:
            raise UserError(
                f"regimes.window={format_duration(window)} must be a whole number of rows of "
                f"{format_duration(interval)}, from {MIN_WINDOW_ROWS} to {MAX_WINDOW_ROWS:,}."
            )
        streams = choose_streams(names, regimes)
        return cls(streams=streams, interval=interval, window=window, min_coverage=settings.features.min_coverage)

    def columns(self, settings: ForecastSettings) -> list[str]:
        """The features that a map may use."""
        names = [name for name in feature_names(settings.features.calculators) if not ARTEFACTS.search(name)]
        if not names:
            raise UserError("features.calculators only counts repeated values, which regimes ignore. Add others.")
        return [f"{stream}__{name}" for stream in self.streams for name in names]

    def times(self, index: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The end of each whole window."""
        return issue_times(index, self.interval, self.window, self.window)

    def coverage(self, streams: pd.DataFrame, times: pd.DatetimeIndex) -> np.ndarray:
        """The share of each window that its thinnest stream fills."""
        return window_coverage(streams[list(self.streams)], times, self.interval, self.window).to_numpy().min(axis=1)

    def count_usable(self, streams: pd.DataFrame, times: pd.DatetimeIndex) -> int:
        """How many of the windows hold enough data."""
        return int((self.coverage(streams, times) >= self.min_coverage).sum())

    def cut(
        self,
        standard: pd.DataFrame,
        times: pd.DatetimeIndex,
        columns: Sequence[str],
        *,
        n_jobs: int,
        cache: CacheSettings | None = None,
    ) -> Windows:
        """The windows that end at ``times``, with these features."""
        features = feature_matrix(
            standard,
            times,
            interval=self.interval,
            window=self.window,
            columns=columns,
            min_coverage=self.min_coverage,
            n_jobs=n_jobs,
            cache=cache,
            dtype=np.float32,
        )
        coverage, ends = self.coverage(standard, times), window_ends(standard.index, times, self.interval)
        level = trailing_level(standard[[self.streams[0]]].to_numpy(), ends, self.window // self.interval, least=0)
        return Windows(times, coverage, coverage >= self.min_coverage, level[:, 0], features)


def feature_words(column: str, preparation: Preparation) -> str:
    """A feature in words that name the scale on which it was measured, as in "standard deviation of log RSAM"."""
    (stream, feature), words = split_column(column), describe(column, preparation.scales.interval)
    if preparation.streams[stream].method != "zsc2" or feature.partition("__")[0] in _SAME_ON_ANY_SCALE:
        return words
    return f"{words[len(stream) + 1 :]} of log {words[: len(stream)]}"


def is_ratio(name: str) -> bool:
    """Whether a stream is DSAR, which is no amplitude."""
    return name.lower().rpartition(".")[2] == "dsar"


def choose_streams(names: Sequence[str], settings: MapSettings) -> list[str]:
    """The streams that were asked for; or else the paper's band, of every station; or else all."""
    if not settings.streams:
        return [name for name in names if name.lower().rpartition(".")[2] in _PAPER_BAND] or sorted(names, key=is_ratio)
    wanted = [settings.streams] if isinstance(settings.streams, str) else list(dict.fromkeys(settings.streams))
    if missing := [name for name in wanted if name not in names]:
        raise UserError(f"regimes.streams names {', '.join(missing)}, but the usable streams are {', '.join(names)}.")
    return wanted
