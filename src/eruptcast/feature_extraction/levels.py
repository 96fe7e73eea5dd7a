"""Robust trailing summaries of streams, which an earthquake or a spike does not move."""

import numpy as np

_MOST_SAMPLES = 360
_CHUNK = 4096


def trailing_level(
    values: np.ndarray, ends: np.ndarray, width: int, trim: float = 0.25, least: float = 0.5
) -> np.ndarray:
    """The trimmed mean of the ``width`` rows before each end, for rows by streams. A trim of 0.5 is the median.

    A long span is read at even strides. The result is NaN where less than ``least`` of a span is present.
    """
    back = np.arange(1, width + 1, -(-width // _MOST_SAMPLES))
    place = np.arange(len(back))
    levels = np.full((len(ends), values.shape[1]), np.nan)
    for stream in range(values.shape[1]):
        padded = np.r_[np.nan, values[:, stream], np.nan]
        for start in range(0, len(ends), _CHUNK):
            spans = padded.take(ends[start : start + _CHUNK, None] - back + 1, mode="clip")
            spans.sort(axis=1)
            count = np.count_nonzero(spans == spans, axis=1)[:, None]
            cut = np.minimum((count * trim).astype(int), (count - 1) // 2).clip(0)
            middle = np.where((place >= cut) & (place < count - cut), spans, 0).sum(axis=1)
            enough = count[:, 0] >= max(1, least * len(back))
            levels[start : start + _CHUNK, stream][enough] = middle[enough] / (count - 2 * cut)[enough, 0]
    return levels
