"""Put streams on a regular grid, without inventing a value or moving one earlier in time."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.errors import UserError

MAX_ROWS = 50_000_000
"""The longest grid: almost 16 years at 10 s."""

_SECOND = 10**9
_YEAR = 365 * 86_400 * _SECOND
_ROUND_SECONDS = np.r_[
    [1, 2, 5, 10, 15, 20, 30],
    60 * np.array([1, 2, 5, 10, 15, 20, 30]),
    3600 * np.array([1, 2, 3, 4, 6, 12]),
    86_400 * np.array([1, 2, 3, 7, 14, 31, 92, 366]),
]


def time_index(nanoseconds: np.ndarray) -> pd.DatetimeIndex:
    """Nanoseconds since 1970 as the index of a table of streams."""
    return pd.DatetimeIndex(nanoseconds, dtype="datetime64[ns, UTC]", name="time", copy=False)


def nanoseconds(index: pd.Index) -> np.ndarray:
    """Times as nanoseconds since 1970."""
    return index.to_numpy("datetime64[ns]").view(np.int64)


def format_time(time: pd.Timestamp | int) -> str:
    """A UTC time, or nanoseconds since 1970, as a message shows it."""
    return f"{pd.Timestamp(time):%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def format_span(times: pd.DatetimeIndex) -> str:
    """The first and last of some sorted times, as a message shows them."""
    return f"{format_time(times[0])} to {format_time(times[-1])} UTC" if len(times) else "no times"


def infer_interval(index: pd.Index) -> timedelta:
    """The spacing of a table's rows, whatever its gaps and clock jitter.

    Samples with no rhythm get the shortest round interval that leaves about one bin in ten empty.
    """
    steps = np.diff(nanoseconds(index))
    steps = steps[steps > 0]
    if not len(steps):
        raise UserError("The streams need at least two rows with different times")
    if (steps == steps[0]).all():
        return timedelta(seconds=max(1, round(steps[0] / _SECOND)))
    steps = steps / _SECOND
    values, counts = np.unique(np.maximum(steps.round(), 1), return_counts=True)
    commonest = values[counts.argmax()]
    nearest = [_ROUND_SECONDS[np.abs(np.log(_ROUND_SECONDS / step)).argmin()] for step in (commonest, np.median(steps))]
    for candidate, slack in ((commonest, 0), (nearest[0], 0.1), (nearest[1], 0.1), (commonest, 0.1)):
        multiples = (steps / candidate).round()
        fits = np.abs(steps / candidate - multiples) <= slack
        if fits.mean() >= 0.8 and (fits & (multiples == 1)).mean() >= 0.15:
            return timedelta(seconds=int(candidate))
    if counts.max() > len(steps) / 2:
        return timedelta(seconds=int(commonest))
    place = min(int(_ROUND_SECONDS.searchsorted(np.quantile(steps, 0.9))), len(_ROUND_SECONDS) - 1)
    return timedelta(seconds=int(_ROUND_SECONDS[place]))


def stray_times(times: np.ndarray) -> np.ndarray:
    """Marks a few times that lie years from all the others, as a reset clock or a typing slip leaves them."""
    if len(times) < 5:
        return np.zeros(len(times), bool)
    ordered, few = np.sort(times, kind="stable"), max(1, len(times) // 100)
    far = max(_YEAR, int(ordered[-few - 1]) - int(ordered[few]))
    early = np.flatnonzero(np.diff(ordered[: few + 1].astype(float)) > far)
    late = np.flatnonzero(np.diff(ordered[-few - 1 :].astype(float)) > far)
    first = early[-1] + 1 if len(early) else 0
    last = late[0] - few - 1 if len(late) else -1
    return (times < ordered[first]) | (times > ordered[last])


def refuse_stray_times(index: pd.DatetimeIndex, origin: str = "The streams") -> None:
    """Refuse a sorted index that has `stray_times`."""
    stray = stray_times(nanoseconds(index))
    if stray.any():
        raise UserError(
            f"{origin}: a row is stamped {format_time(index[stray][0])}, years from the rest "
            f"({format_span(index[~stray])}). Correct or delete the stray rows, or leave them out with site.start "
            "and site.end"
        )


def regularise(frame: pd.DataFrame, interval: timedelta | None = None, native: timedelta | None = None) -> pd.DataFrame:
    """Sorted streams on the multiples of ``interval`` since 1970, with NaN in the gaps.

    A row covers the table's own interval, ``native``, from its stamp, and goes to the bin in which that ends.
    A coarser bin is the mean of its rows, or missing if it has under half of them. A last bin that later rows
    could still change is left out.
    """
    if len(frame) < 2 and native is None:
        native = interval
    native = native or infer_interval(frame.index)
    interval = interval or native
    if interval < native:
        raise UserError(
            f"scales.interval={format_duration(interval)} is finer than the table, which has a row every "
            f"{format_duration(native)}; use that interval or a longer one"
        )
    times = nanoseconds(frame.index)
    own, width = pd.Timedelta(native).value, pd.Timedelta(interval).value
    if not len(times) or (own == width and times[0] % own == 0 and (np.diff(times) == own).all()):
        return frame

    refuse_stray_times(frame.index)
    jitter = min(own // 20, 60 * _SECOND)
    slots = -((jitter - times) // own)
    values = frame.to_numpy(np.float64).T
    last_slot = int(slots[-1])
    starts = np.flatnonzero(np.r_[True, np.diff(slots) > 0])
    if len(starts) < len(slots):  # Irregular samples share slots, so the last slot may not have all of its own.
        last_slot -= int(times[-1] < last_slot * own - jitter)
        slots, values = slots[starts], _means(values, starts, 1)
    bins = ((slots + 1) * own - 1) // width
    first, stop = int(bins[0]), ((last_slot + 2) * own - 1) // width
    refuse_long_grid(stop - first, times, interval)
    if width > own:
        starts = np.flatnonzero(np.r_[True, np.diff(bins) > 0])
        bins, values = bins[starts], _means(values, starts, (width // own) / 2)
    complete = bins.searchsorted(stop)
    grid = np.full((len(values), max(0, stop - first)), np.nan)
    grid[:, bins[:complete] - first] = values[:, :complete]
    regular = pd.DataFrame(grid.T, time_index(np.arange(first, stop) * width), frame.columns, copy=False)
    regular.attrs = frame.attrs
    return regular


def _means(values: np.ndarray, starts: np.ndarray, fewest: float) -> np.ndarray:
    """The mean of each run of samples, where at least ``fewest`` are present."""
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, starts, axis=1, dtype=np.int64)
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.add.reduceat(np.where(present, values, 0), starts, axis=1)
        return np.where(counts >= fewest, sums / counts, np.nan)


def refuse_long_grid(rows: int, times: np.ndarray, interval: timedelta) -> None:
    """Refuse a grid that is past the limit, or that its sorted ``times`` would leave almost empty."""
    if rows > MAX_ROWS or rows > max(MAX_ROWS // 10, 100 * len(times)):
        cause = f"the limit is {MAX_ROWS:,}" if rows > MAX_ROWS else f"only {len(times):,} hold data"
        raise UserError(
            f"{format_time(times[0])} to {format_time(times[-1])} at {format_duration(interval)} is {rows:,} "
            f"rows, and {cause}. Set a longer scales.interval, or narrow it with site.start and site.end"
        )
