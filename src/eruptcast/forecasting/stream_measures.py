"""What the input checks measure of a stream at each issue time. Nothing here is fitted, and nothing looks ahead.

Each function takes one regular stream, and ``ends``: for each issue time, the position after the last row it knows.
Widths are in rows.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from eruptcast.data.stacking import take_rows

BRIEF_ROWS = 3
_FEWEST_SUSTAINED = 12
MARK_WIDTHS = (1, 3, 10, 30, 100)
MarkKind = Literal["rise", "fall", "peak"]


@dataclass(frozen=True, eq=False)
class Magnitudes:
    """How large a series is in the window before each time, as means of log10 of its values other than zero."""

    brief_low: np.ndarray
    """The lowest over a few rows."""
    sustained_low: np.ndarray
    sustained_high: np.ndarray
    """The extremes over a quarter of the window, or a dozen rows if that is more."""
    typical: np.ndarray
    """Over the whole window."""
    step: np.ndarray
    """The largest rise that was both sudden and sustained."""


@dataclass(frozen=True, eq=False)
class StreamMeasures:
    """A stream's flat runs and magnitudes at each issue time."""

    zero_run: np.ndarray
    flat_run: np.ndarray
    """In rows, the longest run of zeros, and of any other one value, that reaches into the window."""
    size: Magnitudes
    roughness: Magnitudes
    """Of the values, and of their changes from row to row."""
    level: np.ndarray
    """The window's mean."""
    has_negative: np.ndarray


def sustained_rows(window: int) -> int:
    """How long a level must last to be more than an earthquake or a spike."""
    return max(_FEWEST_SUSTAINED, window // 4)


def measure_stream(values: np.ndarray, ends: np.ndarray, window: int) -> StreamMeasures:
    """All but the runs read two windows and two sustained spans at most."""
    series = pd.Series(values)
    runs = pd.Series(run_lengths(values))
    return StreamMeasures(
        zero_run=_last(runs.where(series == 0, 0).rolling(window, min_periods=1).max(), ends),
        flat_run=_last(runs.where(series != 0, 0).rolling(window, min_periods=1).max(), ends),
        size=_magnitudes(series, ends, window),
        roughness=_magnitudes(series.diff(), ends, window),
        level=_last(series.rolling(window, min_periods=1).mean(), ends),
        has_negative=_last(series.rolling(window, min_periods=1).min(), ends) < 0,
    )


def run_lengths(values: np.ndarray) -> np.ndarray:
    """For each row, how many rows in a row have held its value. A gap ends a run."""
    rows = np.arange(len(values))
    starts = np.where(np.diff(values, prepend=np.nan) == 0, 0, rows)
    return rows - np.maximum.accumulate(starts) + 1


def measure_marks(levels: np.ndarray, ends: np.ndarray, width: int, step: int) -> dict[MarkKind, np.ndarray]:
    """The sharpest `rise` and `fall` and the highest `peak` over ``width`` rows, in the last ``step`` rows."""
    series, before = pd.Series(levels), max(width, 6)
    mean = series.rolling(width, min_periods=-(-width // 2)).mean()
    change = mean - series.rolling(before, min_periods=before // 2).mean().shift(width)
    kinds: dict[MarkKind, pd.Series] = {"rise": change, "fall": -change, "peak": mean}
    return {kind: _last(size.rolling(step, min_periods=1).max(), ends) for kind, size in kinds.items()}


def _magnitudes(series: pd.Series, ends: np.ndarray, window: int) -> Magnitudes:
    logs = pd.Series(np.log10(series.abs().where(series != 0)))
    width = sustained_rows(window)
    brief = logs.rolling(BRIEF_ROWS, min_periods=1).mean()
    sustained = logs.rolling(width, min_periods=width // 2).mean()
    # A gain is often changed during an outage, so the level before a gap is carried across it.
    sudden = (brief - brief.ffill(limit=window).shift(BRIEF_ROWS)).shift(width - BRIEF_ROWS)
    sparse = logs.rolling(width, min_periods=1).mean()
    lasting = sparse - sparse.ffill(limit=window).shift(width)
    return Magnitudes(
        brief_low=_last(brief.rolling(window, min_periods=1).min(), ends),
        sustained_low=_last(sustained.rolling(window, min_periods=1).min(), ends),
        sustained_high=_last(sustained.rolling(window, min_periods=1).max(), ends),
        typical=_last(logs.rolling(window, min_periods=1).mean(), ends),
        step=_last(pd.Series(np.minimum(sudden, lasting)).rolling(window, min_periods=1).max(), ends),
    )


def _last(series: pd.Series, ends: np.ndarray) -> np.ndarray:
    return take_rows(series.to_numpy(np.float64), ends - 1)
