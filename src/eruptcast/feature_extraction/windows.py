"""Cut streams into the windows [t - window, t) that forecasts see."""

from datetime import timedelta

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from eruptcast.compiled import kernel
from eruptcast.config.base import format_duration
from eruptcast.data.grid import nanoseconds, time_index
from eruptcast.errors import UserError


def issue_times(index: pd.DatetimeIndex, interval: timedelta, window: timedelta, step: timedelta) -> pd.DatetimeIndex:
    """The multiples of ``step`` since the epoch, from the first whole window to the end of the data."""
    stamps = np.empty(0, np.int64)
    if len(index):
        first, last, stride = (index[0] + window).value, (index[-1] + interval).value, pd.Timedelta(step).value
        stamps = np.arange(-(-first // stride), last // stride + 1) * stride
    return time_index(stamps)


def window_coverage(
    streams: pd.DataFrame, times: pd.DatetimeIndex, interval: timedelta, window: timedelta
) -> pd.DataFrame:
    """The share of each window's rows that are present. Rows outside the record count as missing."""
    samples, ends = window_samples(interval, window), window_ends(streams.index, times, interval)
    present = window_sums(np.isfinite(streams.to_numpy(np.float64)), ends, samples)
    return pd.DataFrame(present / samples, index=times, columns=streams.columns)


def window_samples(interval: timedelta, window: timedelta) -> int:
    """The rows in a window, or a `UserError` if that is not a whole number."""
    if window < interval or window % interval:
        raise UserError(
            f"the window ({format_duration(window)}) must be a whole number of the record's rows "
            f"({format_duration(interval)}); change scales.window or scales.interval"
        )
    return window // interval


def window_ends(index: pd.DatetimeIndex, times: pd.DatetimeIndex, interval: timedelta) -> np.ndarray:
    """For each time, the position after the last row that has ended by then; it may lie outside the record."""
    if not len(index):
        return np.zeros(len(times), np.int64)
    return (nanoseconds(times) - index[0].value) // pd.Timedelta(interval).value


def window_sums(values: np.ndarray, ends: np.ndarray, samples: int) -> np.ndarray:
    """Sums of unsigned integers over each window's rows within the record, modulo 2**64."""
    running = np.zeros((len(values) + 1, *values.shape[1:]), np.uint64)
    np.cumsum(values, axis=0, dtype=np.uint64, out=running[1:])
    return running.take(ends, axis=0, mode="clip") - running.take(ends - samples, axis=0, mode="clip")


def cut_windows(values: np.ndarray, ends: np.ndarray, samples: int) -> np.ndarray:
    """The windows that end before each of the sorted positions, with their gaps filled."""
    before, after = max(0, samples - ends[0]), max(0, ends[-1] - len(values))
    if before or after:
        values = np.concatenate([np.full(before, np.nan), values, np.full(after, np.nan)])
    windows = np.ascontiguousarray(sliding_window_view(values, samples)[ends + before - samples])
    if not np.isfinite(windows).all():
        _mirror_gaps(windows)
    return windows


@kernel
def _mirror_gaps(windows: np.ndarray) -> None:
    """Fill each missing sample with the present one that mirrors it in the nearer edge of its gap."""
    samples = windows.shape[1]
    present = np.empty(samples, np.int64)
    for row in range(len(windows)):
        count = 0
        for i in range(samples):
            present[count] = i
            count += np.isfinite(windows[row, i])
        if count == 0:
            continue
        period, passed = max(1, 2 * count - 2), 0
        for i in range(samples):
            if passed < count and present[passed] == i:
                passed += 1
                continue
            left = i - present[passed - 1] if passed > 0 else samples
            right = present[passed] - i if passed < count else samples
            source = (passed - 1 - left if left <= right else passed + right) % period
            windows[row, i] = windows[row, present[min(source, period - source)]]
