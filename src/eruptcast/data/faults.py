"""Find the marks that a failing instrument leaves in one regular stream. Positions are row numbers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_SHORTEST_FLAT = 12
_REST_FACTOR = 3
_SIDE_BLOCKS = 24
_LEAST_GAIN = 1.8


def runs(flags: np.ndarray) -> np.ndarray:
    """The ``[start, stop)`` of each run of true values, one to a row."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def flat_lines(values: np.ndarray) -> np.ndarray:
    """Runs of one value that are too long for chance, given how often this stream repeats itself."""
    repeats = _unlikely_runs(np.diff(values) == 0, np.isfinite(values).sum())
    rests = np.sort(np.diff(runs(values == 0)).ravel())
    if len(rests) > 20:  # Counts and rainfall rest at zero, so zeros are judged against their other long rests.
        longest_rest = _REST_FACTOR * rests[-4]
        repeats = repeats[(values[repeats[:, 0]] != 0) | (repeats[:, 1] - repeats[:, 0] > longest_rest)]
    return repeats + np.array([0, 1])


def ramps(values: np.ndarray) -> np.ndarray:
    """Straight, sloping runs, as a tool leaves them when it interpolates across a gap."""
    slopes = np.diff(values)
    straight = np.abs(np.diff(slopes)) < 1e-4 * np.abs(slopes[1:])
    return _unlikely_runs(straight, np.isfinite(values).sum()) + np.array([1, 1])


def gain_steps(values: np.ndarray, block: int) -> list[tuple[int, float]]:
    """Where a positive stream is suddenly multiplied by a factor, with a steady level on both sides.

    A side is 24 blocks of ``block`` rows. Gaps are closed up, since a gain often changes during an outage.
    """
    rows = np.flatnonzero(values > 0)
    count = len(rows) // block
    if count < 2 * _SIDE_BLOCKS:
        return []
    logs = np.log(values[rows])
    levels = np.sort(logs[: count * block].reshape(count, block))[:, block // 2]
    sides = np.sort(sliding_window_view(levels, _SIDE_BLOCKS))
    middle, spread = sides[:, _SIDE_BLOCKS // 2], sides[:, -4] - sides[:, 3]
    before, after = slice(None, -_SIDE_BLOCKS), slice(_SIDE_BLOCKS, None)
    change = middle[after] - middle[before]
    edges = np.arange(len(change)) + _SIDE_BLOCKS
    sudden = (levels[edges + 1] - levels[edges - 2]) * np.sign(change)
    large = np.abs(change) > np.maximum(np.log(_LEAST_GAIN), 1.2 * np.maximum(spread[before], spread[after]))
    steps: list[tuple[int, float]] = []
    for start, stop in runs(large):
        best = start + sudden[start:stop].argmax()
        if sudden[best] > 0.7 * abs(change[best]):
            first = (edges[best] - 3) * block
            above = logs[first : first + 6 * block] - (middle[best] + change[best] / 2)
            row = first + np.cumsum(above * np.sign(change[best])).argmin() + 1
            steps.append((int(rows[min(row, len(rows) - 1)]), float(np.exp(change[best]))))
    return steps


def offset_steps(values: np.ndarray) -> list[tuple[int, float]]:
    """Where a smooth stream, such as tilt, jumps between two readings and stays there."""
    rows = np.flatnonzero(np.isfinite(values))
    changes = np.diff(values[rows])
    sizes = np.abs(changes)
    if not sizes.any():
        return []
    padded = np.pad(sizes, 6, constant_values=np.inf)
    large = np.flatnonzero(sizes > 20 * np.median(sizes[sizes > 0]))
    around = padded[large[:, None] + np.r_[0:6, 7:13]].max(axis=1)
    return [(int(rows[at + 1]), float(changes[at])) for at in large[sizes[large] > 5 * around]]


def _unlikely_runs(flags: np.ndarray, samples: int) -> np.ndarray:
    found = runs(flags)
    lengths = found[:, 1] - found[:, 0]
    # Each run counts for a few rows at most, so that one long fault does not pass for the stream's habit.
    usual = np.minimum(lengths, _SHORTEST_FLAT).sum()
    chance = (usual + 1) / (usual + max(samples - lengths.sum(), 0) + 3)
    needed = max(_SHORTEST_FLAT, 2 * np.log(1e-3 / max(samples, 1)) / np.log(chance))
    return found[(lengths >= needed) | (lengths >= max(_SHORTEST_FLAT, samples / 2))]
