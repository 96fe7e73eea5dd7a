"""Where each issue time stands in the eruption cycle. Every value uses only earlier levels and onsets."""

from datetime import timedelta

import numpy as np

from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.recent import REMEMBERED_CYCLES, recent, recent_fit, recent_hazard
from eruptcast.feature_extraction.scales import HOUR, Scales

NANOSECONDS_PER_HOUR = 3600 * 10**9
BACKGROUND_HORIZONS = 8
CYCLES_READ = REMEMBERED_CYCLES + 1
"""How many onsets back these features reach."""
PRIOR_LOG_SPREAD = 0.4
OF_ONSETS_ALONE = ("elapsed", "log_elapsed", "overdue", "renewal")
"""The features that read no stream."""


def level_span(scales: Scales) -> timedelta:
    """A level is taken over a third of the horizon."""
    return max(1, min(scales.horizon / 3, scales.window) // scales.interval) * scales.interval


def cycle_features(
    times: np.ndarray, level: np.ndarray, onsets: np.ndarray, reposes: np.ndarray, cycle: np.ndarray, scales: Scales
) -> dict[str, np.ndarray]:
    """Named matrices with a row for each time, NaN where the history does not say.

    Times are nanoseconds since 1970, and ``level`` is times by streams. ``reposes`` are the hours that end at each
    onset, and ``cycle`` counts the onsets that are known at each time.
    """
    horizon = scales.horizon / HOUR
    elapsed = np.where(cycle > 0, (times - np.r_[0, onsets][cycle]) / NANOSECONDS_PER_HOUR, np.nan)[:, None]
    lowest, highest, mean_rise = _within_cycles(level, cycle)
    accumulated = mean_rise * elapsed

    def before(series: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The series at the last issue time up to each moment, if that is within a step of it."""
        row = np.searchsorted(times, moments, side="right") - 1
        near = (row >= 0) & (moments - times[row] < scales.step / HOUR * NANOSECONDS_PER_HOUR)
        return np.where(near[:, None], series[row], np.nan)

    rise, fall = level - lowest, highest - level
    lead = round(horizon * NANOSECONDS_PER_HOUR)
    at_onsets = before(level, onsets)
    last_level = recent(at_onsets, 1)[cycle, :, 0]
    usual_repose = trailing_level(reposes[:, None], np.arange(len(reposes) + 1), 5, trim=0.5, least=0)[cycle]
    background = BACKGROUND_HORIZONS * scales.horizon // scales.step

    total = np.where(np.isnan(reposes)[:, None], np.nan, before(accumulated, onsets))
    short = (reposes <= horizon)[:, None]
    gain = recent_fit(total - np.where(short, 0, before(accumulated, onsets - lead)))[0]
    gain = np.where(gain > 0, gain, np.nan)[cycle]
    repose_fit = recent_fit(np.log(reposes)[:, None])[:, cycle]
    return {
        "elapsed": elapsed,
        "log_elapsed": np.log(elapsed + horizon / 2),
        "overdue": np.log((elapsed / usual_repose).clip(0.1, 2)),
        "level": level,
        "trend": level - before(level, times - lead),
        "anomaly": level - trailing_level(level, np.arange(len(times)) + 1, background, 0.5, least=0),
        "above_onsets": level - _mean_of_known(recent(at_onsets, 3))[cycle],
        "above_last_onset": level - last_level,
        "rise": rise,
        "fall": fall,
        "rise_recovered": (rise / (last_level - lowest).clip(1e-6)).clip(0, 1.5),
        "fall_recovered": (fall / (highest - last_level).clip(1e-6)).clip(0, 1.5),
        "renewal": recent_hazard(np.log(elapsed), np.log(elapsed + horizon), repose_fit, PRIOR_LOG_SPREAD),
        "accumulation": _mean_of_known(
            recent_hazard(accumulated, accumulated + gain, recent_fit(total)[:, cycle], gain)
        )[:, None],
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
