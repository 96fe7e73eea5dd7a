"""Line streams up on the onsets. Eruptions show in most streams, and so does a wrong time zone."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.grid import infer_interval, nanoseconds, regularise

REACH = timedelta(hours=16)
"""How far either side of an onset to look: more than any zone's offset."""
_FINEST = timedelta(minutes=10)
_SIGNIFICANT = 4.5


def stack(streams: pd.DataFrame, onsets: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
    """Hours from the onset, and the regular streams at those times, by stream, onset and hour."""
    native = infer_interval(streams.index)
    return _gather(regularise(streams, max(native, _FINEST), native), max(native, _FINEST), onsets)


def clock_offset(streams: pd.DataFrame, onsets: pd.DatetimeIndex) -> tuple[str, float] | None:
    """The stream that changes most sharply near the onsets, and how many hours after them it does.

    The hours are 0 if any stream changes at the onsets themselves. None if no stream has a clear change.
    """
    native = infer_interval(streams.index)
    interval = max(native, _FINEST)
    if interval > timedelta(hours=2) or len(onsets) < 3:
        return None
    coarse = regularise(streams, interval, native)
    levels = coarse.apply(lambda stream: np.log(stream) if stream.min() > 0 else stream)
    rows = max(1, timedelta(minutes=30) // interval)
    trailing = levels.rolling(rows, min_periods=1).mean()
    changes = trailing.shift(1 - rows) - trailing.shift(1)
    hours, stacked = _gather((changes / changes.std()).clip(-10, 10), interval, onsets)
    counts = np.isfinite(stacked).sum(axis=1)
    stacked = np.nan_to_num(stacked)
    # Without its largest member, so that one earthquake cannot pass for a pattern.
    total = stacked.sum(axis=1)
    total -= np.where(total > 0, stacked.max(axis=1), stacked.min(axis=1))
    scores = np.abs(total) / np.sqrt(np.maximum(counts - 1, 1)) * (counts >= 3)
    scores /= np.maximum(1, 1.5 * np.median(scores, axis=1, keepdims=True))
    close = np.abs(hours) <= max(0.5, interval / timedelta(hours=1))
    clear = [row for row in np.argsort(-scores.max(axis=1)) if scores[row].max() >= _SIGNIFICANT]
    rises = [_rise(scores[row]) for row in clear]
    for row, rise in zip(clear, rises, strict=True):
        if close[rise].any() or scores[row, close].max() >= 0.8 * scores[row].max():
            return str(streams.columns[row]), 0.0
    return (str(streams.columns[clear[0]]), round(2 * hours[rises[0]][-1] + 0.25) / 2) if clear else None


def _rise(scores: np.ndarray) -> slice:
    """From where the largest change sets in to where it is well under way, which takes hours for tilt."""
    peak = scores.argmax()
    start = np.flatnonzero(np.r_[True, scores[:peak] < max(2, scores[peak] / 8)])[-1]
    return slice(start, start + (scores[start:] >= 0.75 * scores[peak]).argmax() + 1)


def _gather(streams: pd.DataFrame, interval: timedelta, onsets: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
    side = max(REACH // interval, 8)
    lags = np.arange(-side, side + 1)
    origin = nanoseconds(streams.index)[:1].sum()
    rows = ((nanoseconds(onsets) - origin) // pd.Timedelta(interval).value)[:, None] + lags
    padded = np.pad(streams.to_numpy().T, ((0, 0), (0, 1)), constant_values=np.nan)
    return lags * (interval / timedelta(hours=1)), padded[:, np.where((rows >= 0) & (rows < len(streams)), rows, -1)]
