"""What one stream did in training, and whether it has since stuck or changed its gain or units."""

from typing import Self

import numpy as np

from eruptcast.config.base import Settings
from eruptcast.forecasting.stream_measures import Magnitudes, StreamMeasures, sustained_rows

RUN_FACTOR = 2
RANGE_FACTOR = 20.0
GAIN_MARGIN = float(np.log10(2))
UNREST_WINDOWS = 16
"""For how many windows a stream that climbed out of its range is taken to show unrest."""
_SHORTEST_STUCK = 4
_LEAST_STEP = float(np.log10(4))
_ABSURD = 6.0
"""In powers of ten above training: no unrest is that loud for long."""
_LEAST_TEXTURE = float(np.log10(0.03))


class GainLimits(Settings):
    """The bounds of a stream's `Magnitudes` in training, in powers of ten."""

    of_roughness: bool
    """A smooth or signed stream, such as tilt, has no natural zero: its gain shows in its changes."""
    brief_low: float
    sustained_low: float
    sustained_high: float
    typical_low: float
    typical_high: float
    usual_high: float
    """Above this the stream is louder than in nine windows of ten."""
    floor_high: float | None
    """For a stream that rests at zero, as counts do: the highest of the windows' lows. A swarm has lows too."""
    step: float
    texture: tuple[float, float]
    """The range of roughness over size, which a gain leaves as it is."""

    @classmethod
    def fit(cls, measures: StreamMeasures, rows: np.ndarray) -> Self | None:
        """None if the stream hardly ever changed."""
        texture = (measures.roughness.typical - measures.size.typical)[rows]
        if np.isfinite(texture).sum() < 2:
            return None
        of_roughness = bool(measures.has_negative[rows].mean() > 0.01 or np.nanmedian(texture) < _LEAST_TEXTURE)
        seen = measures.roughness if of_roughness else measures.size
        typical = seen.typical[rows][np.isfinite(texture)]
        return cls(
            of_roughness=of_roughness,
            brief_low=np.nanmin(seen.brief_low[rows]),
            sustained_low=np.nanmin(seen.sustained_low[rows], initial=typical.min()),
            sustained_high=np.nanmax(seen.sustained_high[rows], initial=typical.max()),
            typical_low=typical.min(),
            typical_high=typical.max(),
            usual_high=np.quantile(typical, 0.9),
            floor_high=np.nanmax(seen.brief_low[rows]) if (measures.zero_run[rows] > 0).mean() > 0.5 else None,
            step=np.nanmax(seen.step[rows], initial=0),
            texture=(np.nanmin(texture), np.nanmax(texture)),
        )

    def is_rescaled(self, measures: StreamMeasures, rows: slice, times: np.ndarray, window: int) -> np.ndarray:
        """At these consecutive issue times. ``window`` is in the units of ``times``."""
        seen: Magnitudes = measures.roughness if self.of_roughness else measures.size
        typical, highest = seen.typical[rows], seen.sustained_high[rows]
        margin = GAIN_MARGIN * (2 if self.of_roughness else 1)
        low = (typical < self.typical_low - margin) | (seen.sustained_low[rows] < self.sustained_low - margin)
        low |= seen.brief_low[rows] < self.brief_low - (_ABSURD / 2 if self.of_roughness else margin)

        # Unrest is loud too, but it climbs from the usual level, or has another texture.
        step, reach = seen.step[rows], UNREST_WINDOWS * window
        last_usual = _latest(typical <= self.usual_high, times)
        leaving = times - last_usual <= window
        by_a_step = _latest(leaving & ~(step < _LEAST_STEP), times) >= last_usual
        recently = times - last_usual <= reach
        loud = (typical > self.typical_high + margin) & (by_a_step | ~recently)
        if not self.of_roughness:  # After a step that is larger than any in training, no margin is needed.
            by_a_leap = _latest(leaving & (step > max(_LEAST_STEP, self.step)), times) >= last_usual
            loud |= by_a_leap & recently & ((highest > self.sustained_high) | (typical > self.typical_high))
        texture = (measures.roughness.typical - measures.size.typical)[rows]
        loud &= self.of_roughness | ((texture > self.texture[0] - 0.1) & (texture < self.texture[1] + 0.1))
        if self.floor_high is not None:
            loud &= seen.brief_low[rows] > self.floor_high
        return np.asarray(low | loud)

    def is_far_outside(self, measures: StreamMeasures, rows: np.ndarray) -> np.ndarray:
        """Whether the stream is quieter or louder than any season or unrest could make it."""
        seen = measures.roughness if self.of_roughness else measures.size
        low = seen.sustained_low[rows] < self.sustained_low - np.log10(RANGE_FACTOR)
        return np.asarray(low | (seen.sustained_high[rows] > self.sustained_high + _ABSURD))


class StreamLimits(Settings):
    """One stream's longest flat runs, range and gain in training."""

    zero_run: int
    flat_run: int
    """In rows: a run of zeros, or of another one value, that is this long means a stuck sensor."""
    level: tuple[float, float] | None
    """For a stream with no natural zero: its range, widened twentyfold."""
    gain: GainLimits | None

    @classmethod
    def fit(cls, measures: StreamMeasures, rows: np.ndarray) -> Self:
        """Fit on the issue times at which the stream's window is covered."""
        flat = int(np.nanmax(measures.flat_run[rows], initial=1))
        zero = int(np.nanmax(measures.zero_run[rows], initial=flat))
        gain, level = GainLimits.fit(measures, rows), measures.level[rows]
        margin = RANGE_FACTOR * np.ptp(level)
        return cls(
            zero_run=max(_SHORTEST_STUCK, RUN_FACTOR * zero + 1),
            flat_run=max(_SHORTEST_STUCK, RUN_FACTOR * flat + 1),
            level=(level.min() - margin, level.max() + margin) if gain and gain.of_roughness else None,
            gain=gain,
        )

    def is_stuck(self, measures: StreamMeasures, rows: np.ndarray) -> np.ndarray:
        """Whether the window holds part of a run that is over twice the longest in training."""
        return np.asarray((measures.zero_run[rows] >= self.zero_run) | (measures.flat_run[rows] >= self.flat_run))

    def is_far_outside(self, measures: StreamMeasures, rows: np.ndarray) -> np.ndarray:
        """Whether the stream can only be in other units."""
        return self.gain.is_far_outside(measures, rows) if self.gain else np.zeros(len(rows), bool)

    def is_outside(self, measures: StreamMeasures, rows: np.ndarray, times: np.ndarray, window: int) -> np.ndarray:
        """Whether the stream has another gain, offset or unit. ``times`` are all the issue times, of which ``rows``."""
        first = int(np.searchsorted(times, times[rows[0]] - UNREST_WINDOWS * window))
        read = slice(first, rows[-1] + 1)
        outside = np.zeros(len(rows), bool)
        if self.gain:
            outside |= self.gain.is_rescaled(measures, read, times[read], window)[rows - first]
        if self.level:
            outside |= (measures.level[rows] < self.level[0]) | (measures.level[rows] > self.level[1])
        return outside


def reach_rows(window: int) -> int:
    """How many rows before its issue time the verdict on a gain reads, with a window to tell that it lasts."""
    return (UNREST_WINDOWS + 3) * window + 2 * sustained_rows(window) + 1


def _latest(flags: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each time, the last at which the flag was set; minus infinity before the first."""
    return np.maximum.accumulate(np.where(flags, times, -np.inf))
