"""All that a model may know at each issue time, built the same way for training, backtests and live forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from eruptcast.config.cache import CacheSettings
from eruptcast.data.grid import nanoseconds, time_index
from eruptcast.feature_extraction.cycle import Past, cycle_features, level_span
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.preprocessing import Preparation
from eruptcast.feature_extraction.windows import issue_times, window_coverage, window_ends
from eruptcast.forecasting.experts.renewal import REMEMBERED_CYCLES
from eruptcast.studies.templates.template import Template, source_column


@dataclass(frozen=True, eq=False)
class Inputs:
    times: pd.DatetimeIndex
    data_span: np.ndarray
    """How far back the data reaches from each time."""
    coverage: np.ndarray
    """The share of the window that the least complete stream fills."""
    roughness: np.ndarray
    """Each stream's typical change from row to row, in its own units."""
    cycle: dict[str, np.ndarray]
    onsets_known: np.ndarray
    columns: tuple[str, ...]
    values: np.ndarray
    """Features by times."""

    def __getitem__(self, rows: slice) -> "Inputs":
        names = ("times", "data_span", "coverage", "roughness", "onsets_known")
        cycle = {name: matrix[rows] for name, matrix in self.cycle.items()}
        return replace(self, cycle=cycle, values=self.values[:, rows], **{n: getattr(self, n)[rows] for n in names})

    def features(self, columns: Sequence[str], templates: Sequence[Template] = ()) -> np.ndarray:
        """A template's column holds its correlations. One that is not given is cut from these inputs."""
        values = self.values[[self._place[source_column(column)] for column in columns]]
        given = {template.name: template for template in templates}
        for row, column in zip(values, columns, strict=True):
            if column not in self._place:
                template = given.get(column) or Template.cut(column, self.times, row)
                row[:] = template.correlations(self.times, row)
        return values

    @cached_property
    def _place(self) -> dict[str, int]:
        return {column: place for place, column in enumerate(self.columns)}


def data_end(clean: pd.DataFrame, preparation: Preparation) -> pd.Timestamp:
    return clean.index[-1] + preparation.scales.interval


def observe(clean: pd.DataFrame, onsets: pd.DatetimeIndex, preparation: Preparation, *, at_end: bool = False) -> Past:
    """The levels on the issue grid and, with ``at_end``, at the end of the data too.

    An onset counts from the start of its row, which is all that a served model's `eruption` column can say.
    """
    scales, span = preparation.scales, level_span(preparation.scales)
    times = nanoseconds(issue_times(clean.index, scales.interval, span, scales.step))
    if at_end:
        times = np.union1d(times, [data_end(clean, preparation).value])
    ends = window_ends(clean.index, time_index(times), scales.interval)
    levels = trailing_level(preparation.standardised(clean).to_numpy(), ends, span // scales.interval)
    return Past(times, levels, np.unique(nanoseconds(onsets.floor(preparation.native))))


def recall(memory: Past, seen: Past, start: pd.Timestamp, trained_until: pd.Timestamp, slack: timedelta) -> Past:
    """Put what a model remembers of its training record before data that begins at ``start``."""
    given_from = min([start.value, *(seen.onsets[:1] - pd.Timedelta(slack).value)])
    onsets = memory.onsets[memory.onsets < given_from]
    earlier = memory.times < seen.times[0]
    reaches_back = start <= trained_until or (seen.onsets < trained_until.value).any()
    onsets = np.r_[onsets, seen.onsets]
    return Past(
        np.r_[memory.times[earlier], seen.times],
        np.vstack([memory.levels[earlier], seen.levels]),
        onsets[max(0, np.searchsorted(onsets, start.value) - REMEMBERED_CYCLES - 2) :],
        None if reaches_back else trained_until.value,
    )


def build_inputs(
    clean: pd.DataFrame,
    past: Past,
    preparation: Preparation,
    columns: Sequence[str],
    *,
    since: pd.Timestamp | None = None,
    n_jobs: int,
    cache: CacheSettings | None = None,
) -> Inputs:
    """The inputs at each time of ``past`` that has a whole window, from ``since`` on; the last time in any case."""
    scales = preparation.scales
    earliest = clean.index[0] + (scales.window if preparation.streams else timedelta(0))
    first = min(np.searchsorted(past.times, max(earliest, since or earliest).value), len(past.times) - 1)
    times = time_index(past.times[first:])
    start, matrix = clean.index[0], preparation.features(clean, times, columns, n_jobs=n_jobs, cache=cache)
    clean = clean.iloc[max(0, clean.index.searchsorted(times[0] - scales.window) - 1) :]
    coverage = window_coverage(clean, times, scales.interval, scales.window).to_numpy()
    changes = np.abs(np.diff(clean.to_numpy(), axis=0, prepend=np.nan))
    ends = window_ends(clean.index, times, scales.interval)
    since_break = np.searchsorted(past.onsets, [past.break_at or 0, *past.times[first:]])
    return Inputs(
        times=times,
        data_span=(times - start).to_numpy(),
        coverage=coverage.min(axis=1, initial=1.0),
        roughness=trailing_level(changes, ends, max(1, scales.window // scales.interval - 1), least=0),
        cycle=cycle_features(past, scales, first),
        onsets_known=(since_break[1:] > since_break[0]) | (past.break_at is None),
        columns=tuple(columns),
        values=np.ascontiguousarray(matrix.to_numpy().T),
    )
