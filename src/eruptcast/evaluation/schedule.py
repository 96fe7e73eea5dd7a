"""The times at which another tool should have issued a forecast, including those at which it did not."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.grid import time_index
from eruptcast.errors import UserError
from eruptcast.words import duration_words

MOST_TIMES = 2_000_000
_REGULAR_SHARE, _JITTER = 0.8, 0.25


def usual_step(times: pd.DatetimeIndex) -> timedelta:
    """The median time between forecasts, in whole seconds."""
    if len(times) < 2:
        raise UserError("The forecast has only one time, and a score needs many.")
    return timedelta(seconds=max(1, round(np.quantile(np.diff(times.asi8), 0.5, method="lower") / 1e9)))


def with_gaps(table: pd.DataFrame, horizon: timedelta, step: timedelta | None = None) -> tuple[pd.DataFrame, timedelta]:
    """Add a row with no probability for each forecast that is missing. Returns the table and its usual step.

    In a regular table that is every skipped step. In an irregular one it is each step of a gap that outlasts the
    horizon, where no forecast was in force. With a ``step`` longer than the table's own, only the first forecast of
    each step is kept.
    """
    own = usual_step(pd.DatetimeIndex(table["time"]))
    if step and step > own:
        table = table[~table["time"].dt.floor(step).duplicated()]
    step, times = max(own, step or own), pd.DatetimeIndex(table["time"]).asi8
    size, gaps = pd.Timedelta(step).value, np.diff(times)
    if (times[-1] - times[0]) // size > MOST_TIMES:
        raise UserError(
            f"With one every {duration_words(step)}, the forecast's period holds over {MOST_TIMES:,} times. Score "
            "fewer with a longer scales.step."
        )
    missing = (np.round(gaps / size) - 1).clip(0).astype(int)
    if len(gaps) and np.mean(np.abs(gaps / size - 1 - missing) < _JITTER) < _REGULAR_SHARE:
        missing[gaps <= pd.Timedelta(horizon).value] = 0
    counts = np.arange(missing.sum()) - (missing.cumsum() - missing).repeat(missing) + 1
    skipped = pd.DataFrame({"time": time_index(times[:-1].repeat(missing) + counts * size)})
    return pd.concat([table, skipped]).sort_values("time", ignore_index=True), step
