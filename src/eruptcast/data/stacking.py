"""Line streams up on the onsets. Eruptions show in most streams, and so does a wrong time zone."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.grid import infer_interval, nanoseconds, regularise

REACH = timedelta(hours=16)
"""How far either side of an onset to look: more than any zone's offset."""
_FINEST = timedelta(minutes=10)


def stacking_interval(native: timedelta, onsets: pd.DatetimeIndex) -> timedelta:
    """About 10 minutes, or less where a cycle would otherwise have under 30 rows; never finer than the table."""
    finest = min(_FINEST, (onsets[1:] - onsets[:-1]).median() / 30) if len(onsets) > 1 else _FINEST
    return native * max(1, finest // native)


def stack(streams: pd.DataFrame, onsets: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
    """Hours from the onset, and the regular streams at those times, by stream, onset and hour."""
    native = infer_interval(streams.index)
    interval = stacking_interval(native, onsets)
    coarse = regularise(streams, interval, native)
    side = max(REACH // interval, 8)
    lags = np.arange(-side, side + 1)
    rows = onset_rows(coarse.index, onsets, interval)[:, None] + lags
    return lags * (interval / timedelta(hours=1)), take_rows(coarse.to_numpy().T, rows)


def onset_rows(index: pd.Index, onsets: pd.DatetimeIndex, interval: timedelta) -> np.ndarray:
    """The row of a regular table that holds each onset, which may lie outside the table."""
    return np.asarray((nanoseconds(onsets) - nanoseconds(index)[:1].sum()) // pd.Timedelta(interval).value)


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values at ``rows`` of the last axis, and NaN where there is no such row."""
    padded = np.concatenate([values, np.full((*values.shape[:-1], 1), np.nan)], axis=-1)
    return padded[..., np.where((rows >= 0) & (rows < values.shape[-1]), rows, -1)]
