"""A template as a forecaster holds it, and the input column that it makes."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import Duration, Moment, Settings, format_duration
from eruptcast.data.grid import format_time
from eruptcast.feature_extraction.descriptions import describe
from eruptcast.studies.templates.correlations import trailing_correlation


class Template(Settings):
    """The last values of one feature before one eruption."""

    column: str
    end: Moment
    """The last issue time before the eruption."""
    step: Duration
    shape: tuple[float, ...]

    @property
    def length(self) -> timedelta:
        """The time that it spans."""
        return len(self.shape) * self.step

    @property
    def name(self) -> str:
        """The column of its correlations. It says where the template was cut."""
        end, seconds = int(self.end.timestamp()), int(self.step.total_seconds())
        return f"{self.column}__template_{end}__points_{len(self.shape)}__seconds_{seconds}"

    def correlations(self, times: pd.DatetimeIndex, series: np.ndarray) -> np.ndarray:
        """The match with the values up to each time. A time off the issue grid takes that of the last time on it."""
        if not len(times):
            return np.empty(0, np.float32)
        steps, past = np.divmod(times.asi8, pd.Timedelta(self.step).value)
        rows = steps - steps[0]
        on_grid = np.full(rows[-1] + 1, np.nan, np.float32)
        on_grid[rows[past == 0]] = series[past == 0]
        return trailing_correlation(on_grid, np.array(self.shape), rows)

    def words(self, interval: timedelta) -> str:
        """Its column, as an explanation names it."""
        when = format_time(pd.Timestamp(self.end))
        return f"likeness of {describe(self.column, interval)} to its {format_duration(self.length)} before {when}"
