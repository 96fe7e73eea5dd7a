"""Clocks of recovery: a stream climbs or sinks through a cycle, and the onset comes near the same reading.

The Hawaiian Volcano Observatory forecasts Kīlauea's lava fountains in this way, from tilt regaining its last drop.
"""

import numpy as np

from eruptcast.feature_extraction.cycle import NANOSECONDS_PER_HOUR
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.cycles import span
from eruptcast.forecasting.experts.reposes import Clock, UsualReposes
from eruptcast.forecasting.experts.student import fit_student, preceding, recency, tail
from eruptcast.forecasting.history import History
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs

_REMEMBERED = 15
_FARTHEST = 1e6


class LevelClock(Clock):
    """A stream's level against its levels at recent onsets, approached at the pace of recent cycles' second halves.

    Parameters
    ----------
    stream : str
    """

    online = True
    _last_onset_share = 0.5
    """A stream's zero drifts, so the expected reading leans on that of the last onset."""

    def __init__(self, stream: str) -> None:
        self.stream = stream

    @property
    def title(self) -> str:
        return f"the recovery of {self.stream}"

    @property
    def needs(self) -> Needs:
        return Needs(streams=(self.stream,), onsets=_REMEMBERED + 1)

    def readings(self, history: History) -> np.ndarray:
        """The clock's reading at each time of the history."""
        return history.levels[:, history.streams.index(self.stream)]

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        history = inputs.history
        place, pace = history.memo.get((self.readings.__qualname__, self.stream), lambda: self._run(history))
        place, pace = place[inputs.rows, None], pace[inputs.rows, None]
        return np.minimum(tail(place + pace * leads) / tail(place), 1)

    def _run(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        """For each time, how far the reading is past the expected one, and its gain in an hour. Both are in spreads."""
        readings, cycles, step = self.readings(history), history.cycles, history.scales.step / HOUR
        at_onsets = _reading_before(history, readings, cycles.onsets)
        half = np.maximum(cycles.reposes / 2, step)
        halfway = cycles.onsets - (np.nan_to_num(half) * NANOSECONDS_PER_HOUR).astype(np.int64)
        gains = np.where(cycles.reposes > half + step, at_onsets - _reading_before(history, readings, halfway), np.nan)
        pace, _ = fit_student(preceding(gains / half, _REMEMBERED), recency(_REMEMBERED, 8), 0.0)
        prior_spread = np.abs(pace) * (history.scales.horizon / HOUR)
        centre, spread = fit_student(preceding(at_onsets, _REMEMBERED), recency(_REMEMBERED, 3.5), prior_spread)
        centre += self._last_onset_share * np.nan_to_num(np.r_[np.nan, at_onsets] - centre)
        pace = np.where(pace == 0, np.nan, pace / spread)[history.cycle]
        place = np.sign(pace) * (readings - centre[history.cycle]) / spread[history.cycle]
        # The reading at an onset is that of the issue time before it, half a step early on average.
        return (place - np.abs(pace) * step / 2).clip(-_FARTHEST, _FARTHEST), np.abs(pace)


class AccumulationClock(LevelClock):
    """A stream's rise above the cycle's low, summed through the cycle, against that sum at recent onsets."""

    _last_onset_share = 0.0

    @property
    def title(self) -> str:
        return f"{self.stream} accumulated in this cycle"

    def readings(self, history: History) -> np.ndarray:
        sums = []
        for levels in np.split(super().readings(history), np.flatnonzero(np.diff(history.cycle)) + 1):
            rise = levels - np.fmin.accumulate(levels)
            sums.append(np.where(np.isnan(rise), np.nan, np.nancumsum(rise) / np.isfinite(rise).cumsum().clip(1)))
        return np.concatenate(sums) * history.elapsed_hours


class LevelAndTimeClock(LevelClock):
    """The geometric mean of the hazards of `LevelClock` and `UsualReposes`: high only when both say "due"."""

    @property
    def title(self) -> str:
        return f"the recovery of {self.stream}, with the usual reposes"

    @property
    def needs(self) -> Needs:
        return Needs(streams=(self.stream,), onsets=UsualReposes.needs.onsets, cycles=_REMEMBERED + 1)

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        by_level, by_time = super().survival(inputs, leads), UsualReposes().survival(inputs, leads)
        return np.exp(-np.sqrt(np.log(by_level.clip(1e-300)) * np.log(by_time.clip(1e-300))))


def _reading_before(history: History, readings: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The reading at the last issue time up to each moment, if that is within a step of it."""
    row = np.searchsorted(history.times, moments, side="right") - 1
    return np.where((row >= 0) & (moments - history.times[row] < span(history.scales.step)), readings[row], np.nan)
