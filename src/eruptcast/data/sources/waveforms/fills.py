"""Tell what a recorder or a program put in place of ground motion: lines drawn over gaps, and clipped peaks."""

import numpy as np

from eruptcast.compiled import kernel

FILL = 2.0**31 - 1
"""Wave servers fill gaps with the ends of the 32-bit range."""
INTERPOLATED = -1
_LEAST_SQUARE_WAVE = 100  # counts; a dead channel flips by fewer


@kernel
def mark_lines(samples: np.ndarray, edges: np.ndarray, length: int, marks: np.ndarray) -> None:
    """Mark as `INTERPOLATED` each sample that continues a straight line of ``length`` steps or more.

    A line is found inside one interval, and changes no mark of an earlier interval.
    """
    reached = 0
    for interval in range(len(edges) - 1):
        first = max(edges[interval], 1)
        for i in range(first, edges[interval + 1] - length + 1, length // 8):
            if i < reached:
                continue
            low, high, slack = _line_steps(samples, i, length)
            if np.isnan(low):
                continue
            start = reached = i
            while start > first and _is_either(_step(samples, start - 1), low, high, slack):
                start -= 1
            while reached < len(samples) and _is_either(_step(samples, reached), low, high, slack):
                reached += 1
            for j in range(start, reached):
                marks[j] = INTERPOLATED


@kernel
def _line_steps(samples: np.ndarray, i: int, length: int) -> tuple[float, float, float]:
    """The two sizes of step in a line that was rounded to counts, and their rounding error. NaN if it is no line."""
    origin, last = float(np.float64(samples[i - 1])), float(np.float64(samples[i + length - 1]))
    slack = max(abs(origin), abs(last)) * (2.5e-7 if np.float32(last) == last else 1e-12)
    if last % 1 == 0:
        slack = min(slack, 0.4)
    low = high = _step(samples, i)
    moves = 0
    for j in range(i, i + length):
        step = _step(samples, j)
        if high - low <= slack:
            low, high = min(low, step), max(high, step)
        if not _is_either(step, low, high, slack) or (low < -slack and high > slack):
            return np.nan, np.nan, slack
        moves += step != 0
    for j in range(length):
        if abs(samples[i + j] - origin - (last - origin) * (j + 1) / length) > high - low + slack:
            return np.nan, np.nan, slack
    return (low, high, slack) if moves > 1 else (np.nan, np.nan, slack)


@kernel
def _step(samples: np.ndarray, i: int) -> float:
    return float(np.float64(samples[i]) - np.float64(samples[i - 1]))


@kernel
def _is_either(step: float, low: float, high: float, slack: float) -> bool:
    return abs(step - low) <= slack or abs(step - high) <= slack


@kernel
def is_clipped(samples: np.ndarray, i: int, longest: int, stop: int) -> bool:
    """Whether a sample lies on the recorder's limit: a value that the signal keeps reaching, and never passes.

    It is held for fewer than ``longest`` samples, more than once within twice that many, and the signal swings
    about as far as the limit. A fill value lies amid the signal, or far from it. Nothing from ``stop`` on is read.
    """
    value = np.float64(samples[i])
    low, high, nearest, run = np.inf, -np.inf, np.inf, 0
    first, end = max(i - 2 * longest, 0), min(i + 2 * longest, stop)
    for j in range(first, end):
        other = np.float64(samples[j])
        run = run + 1 if other == value else 0
        if run >= longest and j >= i > j - run:
            return False
        if run == 0 and abs(other) < np.inf and not FILL <= abs(other) <= FILL + 1:
            low, high, nearest = min(low, other), max(high, other), min(nearest, abs(other - value))
            if low < value < high:
                return False
    other_limit, swing = high if low > value else low, high - low
    if swing == 0 and nearest > _LEAST_SQUARE_WAVE:  # so loud that no sample lies between the limits
        swing = nearest
    # Zero is the commonest fill, and a limit only where the signal is held at its other limit too.
    if value == 0 and _count_holds(samples[first:end], other_limit, swing / 10) < 2:
        return False
    return nearest <= 2 * swing and _count_holds(samples[first:end], value, swing / 10) >= 2


@kernel
def _count_holds(samples: np.ndarray, value: float, distance: float) -> int:
    """How often the signal comes from at least ``distance`` away, and holds a value for two samples."""
    holds, away = 0, True
    for j in range(1, len(samples)):
        if away and samples[j] == value and samples[j - 1] == value:
            holds, away = holds + 1, False
        away = away or abs(samples[j] - value) > distance
    return holds
