"""What an expert is given: the site as it was known at each of some issue times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.errors import UserError
from eruptcast.feature_extraction.cycle import OF_ONSETS_ALONE
from eruptcast.feature_extraction.scales import Scales
from eruptcast.feature_extraction.windows import cut_windows
from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.cycles import span
from eruptcast.forecasting.history import History
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.status import Faults, find_faults


@dataclass(frozen=True, eq=False)
class Inputs:
    """A row for each issue time. Each row holds only what was known at its own time.

    An expert reads `levels`, `windows`, `features`, `elapsed_hours`, `previous` and `cycle_features`, as far as
    its `Needs` declare them.
    """

    history: History
    """The whole record, of which these are some rows. In training it also holds later times: do not read those."""
    rows: np.ndarray
    """Positions in `history`, in order."""
    checks: Checks | None = None
    """What tells sound inputs from faulty ones. In training there is none yet."""
    declared: Needs | None = None
    n_jobs: int = 1
    """The cores that a fit may use."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: slice | np.ndarray) -> Self:
        return replace(self, rows=self.rows[kept])

    @property
    def times(self) -> pd.DatetimeIndex:
        """The issue times, in UTC."""
        return self.history.index[self.rows]

    @property
    def scales(self) -> Scales:
        """The interval, window, step and horizon."""
        return self.history.scales

    @property
    def streams(self) -> list[str]:
        """The names of the streams."""
        return self.history.streams

    @property
    def levels(self) -> pd.DataFrame:
        """Each stream's trimmed mean over the last third of a horizon, in deviations from the record's baseline."""
        self._require("levels")
        return pd.DataFrame(self.history.levels[self.rows], self.times, self.streams)

    def windows(self, stream: str) -> np.ndarray:
        """Times by rows: the stream's window before each time, in its own units, with short gaps filled."""
        self._require("reads_streams")
        if stream not in self.streams:
            raise UserError(f"The expert reads the stream {stream!r}, but the record has {', '.join(self.streams)}.")
        values, ends = self.history.clean[stream].to_numpy(np.float64), self.history.window_ends[self.rows]
        return cut_windows(values, ends, self.scales.window // self.scales.interval)

    def features(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Window features by tsfresh's names, as ``rsam__variance``. In `fit`, no names give all that are computed."""
        self._require("reads_streams")
        if columns is None:
            if self.history.block is None:
                raise UserError("Name the features to read. Only `fit`, under Needs(features=True), is given them all.")
            columns = list(self.history.block.columns)
        return pd.DataFrame(self.history.features(columns, self.rows).T, self.times, list(columns))

    @property
    def elapsed_hours(self) -> np.ndarray:
        """The hours since the last known onset."""
        self._require("onsets")
        return self.history.elapsed_hours[self.rows]

    def previous(self, name: str) -> np.ndarray:
        """The last eruption's `duration` in hours, or its value in a column of the catalogue. NaN until it is known."""
        self._require("onsets")
        if self.declared is not None and name not in self.declared.facts:
            raise UserError(f"An expert reads the last eruption's {name}. Declare it, as in Needs(facts=[{name!r}]).")
        return self.history.cycles.previous(name, self.history.times[self.rows])

    @property
    def cycle_features(self) -> pd.DataFrame:
        """Where each time stands in its cycle: `elapsed`, `overdue`, and each stream's `rise`, `fall` and so on."""
        self._require("onsets")
        columns = {}
        for name, matrix in self.history.cycle_features.items():
            if name in OF_ONSETS_ALONE or (name == "accumulation" and self.streams):
                columns[name] = matrix[self.rows, 0]
            else:
                columns |= {f"{stream}__{name}": matrix[self.rows, at] for at, stream in enumerate(self.streams)}
        return pd.DataFrame(columns, self.times)

    def reaching_back(self, duration: timedelta) -> tuple[Self, np.ndarray]:
        """Every row from ``duration`` before the first of these to the last, and the places of these among them."""
        times = self.history.times
        first = np.searchsorted(times, times[self.rows[0]] - span(duration))
        return replace(self, rows=np.arange(first, self.rows[-1] + 1)), self.rows - first

    @cached_property
    def faults(self) -> Faults:
        """What is missing or unsound at each time."""
        return find_faults(self.history, self.rows, self.checks)

    def _require(self, need: str) -> None:
        if self.declared is not None and not getattr(self.declared, need):
            what = "the catalogue" if need == "onsets" else "the streams"
            raise UserError(f"An expert reads {what}, which its `needs` leave out. Declare it there; see `Needs`.")
