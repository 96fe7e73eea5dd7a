"""Where each issue time stands in the eruption cycle. Every value uses only earlier levels and onsets."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.forecasting.experts.renewal import recent, recent_fit, recent_hazard

NANOSECONDS_PER_HOUR = 3600 * 10**9
BACKGROUND_HORIZONS = 8
_PRIOR_LOG_SPREAD = 0.4


@dataclass(frozen=True, eq=False)
class Past:
    """Stream levels at the issue times, and the onsets. Times are nanoseconds since 1970."""

    times: np.ndarray
    levels: np.ndarray
    onsets: np.ndarray
    break_at: int | None = None
    """A time before which some onsets may be unknown, so that the repose around it is not a real one."""


def level_span(scales: Scales) -> timedelta:
    """A level is taken over a third of the horizon."""
    return max(1, min(scales.horizon / 3, scales.window) // scales.interval) * scales.interval


def cycle_features(past: Past, scales: Scales, first: int = 0) -> dict[str, np.ndarray]:
    """Named matrices with a row for each of ``past.times[first:]``, NaN where the history does not say."""
    horizon = scales.horizon / HOUR
    every_cycle = np.searchsorted(past.onsets, past.times)
    every_elapsed = (past.times - np.r_[0, past.onsets][every_cycle]) / NANOSECONDS_PER_HOUR
    every_elapsed[every_cycle == 0] = np.nan
    reposes = np.r_[np.nan, np.diff(past.onsets) / NANOSECONDS_PER_HOUR][: len(past.onsets)]
    if past.break_at is not None:
        reposes[np.searchsorted(past.onsets, past.break_at) :][:1] = np.nan
    lowest, highest, mean_rise = _within_cycles(past.levels, every_cycle)
    accumulated = mean_rise * every_elapsed[:, None]

    def before(series: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The series at the last issue time up to each moment, if that is within a step of it."""
        row = np.searchsorted(past.times, moments, side="right") - 1
        near = (row >= 0) & (moments - past.times[row] < scales.step / HOUR * NANOSECONDS_PER_HOUR)
        return np.where(near[:, None], series[row], np.nan)

    cycle, elapsed, level = every_cycle[first:], every_elapsed[first:, None], past.levels[first:]
    rise, fall = level - lowest[first:], highest[first:] - level
    lead = round(horizon * NANOSECONDS_PER_HOUR)
    at_onsets = before(past.levels, past.onsets)
    last_level = recent(at_onsets, 1)[cycle, :, 0]
    usual_repose = trailing_level(reposes[:, None], np.arange(len(reposes) + 1), 5, trim=0.5, least=0)[cycle]
    background = BACKGROUND_HORIZONS * scales.horizon // scales.step

    total = np.where(np.isnan(reposes)[:, None], np.nan, before(accumulated, past.onsets))
    short = (reposes <= horizon)[:, None]
    gain = recent_fit(total - np.where(short, 0, before(accumulated, past.onsets - lead)))[0]
    gain = np.where(gain > 0, gain, np.nan)[cycle]
    now = accumulated[first:]
    repose_fit = recent_fit(np.log(reposes)[:, None])[:, cycle]
    return {
        "elapsed": elapsed,
        "log_elapsed": np.log(elapsed + horizon / 2),
        "overdue": np.log((elapsed / usual_repose).clip(0.1, 2)),
        "level": level,
        "trend": level - before(past.levels, past.times[first:] - lead),
        "anomaly": level - trailing_level(past.levels, np.arange(first, len(past.times)) + 1, background, 0.5, least=0),
        "above_onsets": level - _mean_of_known(recent(at_onsets, 3))[cycle],
        "above_last_onset": level - last_level,
        "rise": rise,
        "fall": fall,
        "rise_recovered": (rise / (last_level - lowest[first:]).clip(1e-6)).clip(0, 1.5),
        "fall_recovered": (fall / (highest[first:] - last_level).clip(1e-6)).clip(0, 1.5),
        "renewal": recent_hazard(np.log(elapsed), np.log(elapsed + horizon), repose_fit, _PRIOR_LOG_SPREAD),
        "accumulation": _mean_of_known(recent_hazard(now, now + gain, recent_fit(total)[:, cycle], gain))[:, None],
    }


def _within_cycles(levels: np.ndarray, cycle: np.ndarray) -> np.ndarray:
    """Since the last onset: the lowest level, the highest, and the mean rise above the lowest."""
    running = np.empty((3, *levels.shape))
    edges = np.r_[0, np.flatnonzero(np.diff(cycle)) + 1, len(cycle)]
    for rows in map(slice, edges[:-1], edges[1:]):
        running[0, rows] = np.fmin.accumulate(levels[rows])
        running[1, rows] = np.fmax.accumulate(levels[rows])
        rise = levels[rows] - running[0, rows]
        running[2, rows] = np.nancumsum(rise, axis=0) / np.isfinite(rise).cumsum(axis=0).clip(1)
    running[2, np.isnan(running[0])] = np.nan
    return running


def _mean_of_known(values: np.ndarray) -> np.ndarray:
    values = np.ascontiguousarray(values)
    count = np.isfinite(values).sum(-1)
    return np.where(count > 0, np.nansum(values, axis=-1) / count.clip(1), np.nan)
