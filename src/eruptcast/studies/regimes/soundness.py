"""Keep a stuck sensor, or other units, from passing for a regime.

A lesser change of gain is not caught: it looks like a new regime, which is what the model is there to find.
"""

from datetime import timedelta
from typing import Self

import numpy as np
import pandas as pd

from eruptcast.config.base import Settings
from eruptcast.feature_extraction.windows import window_ends
from eruptcast.forecasting.faults import Fault
from eruptcast.forecasting.stream_limits import StreamLimits
from eruptcast.forecasting.stream_measures import StreamMeasures, measure_stream, sustained_rows
from eruptcast.studies.regimes.windows import Cutter


class Soundness(Settings):
    """The limits of each stream that a map was fitted on."""

    limits: dict[str, StreamLimits]
    lookback: timedelta
    """How far before a window its verdict reads."""

    @classmethod
    def fit(cls, clean: pd.DataFrame, cutter: Cutter, times: pd.DatetimeIndex) -> Self:
        """Learn from the windows that end at these times, as far as they are covered."""
        covered = np.flatnonzero(cutter.coverage(clean, times) >= cutter.min_coverage)
        limits = {name: StreamLimits.fit(_measure(clean[name], cutter, times), covered) for name in cutter.streams}
        runs = [max(one.zero_run, one.flat_run) for one in limits.values()]
        rows = max(sustained_rows(cutter.window // cutter.interval) + 1, *runs)
        return cls(limits=limits, lookback=rows * cutter.interval)

    def faults(self, clean: pd.DataFrame, cutter: Cutter, times: pd.DatetimeIndex) -> np.ndarray:
        """The worst `Fault` of the window that ends at each time."""
        found, rows = np.zeros(len(times), np.int8), np.arange(len(times))
        for name, limits in self.limits.items():
            measures = _measure(clean[name], cutter, times)
            found = np.maximum(found, Fault.OUT_OF_RANGE * limits.is_far_outside(measures, rows))
            found = np.maximum(found, Fault.STUCK * limits.is_stuck(measures, rows))
        return found


def _measure(stream: pd.Series, cutter: Cutter, times: pd.DatetimeIndex) -> StreamMeasures:
    ends = window_ends(pd.DatetimeIndex(stream.index), times, cutter.interval)
    return measure_stream(stream.to_numpy(np.float64), ends, cutter.window // cutter.interval)
