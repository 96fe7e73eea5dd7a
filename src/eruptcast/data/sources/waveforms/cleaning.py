"""Tell ground motion from fill values, flat and interpolated lines, and telemetry spikes.

The work is done on the steps from one sample to the next. A step has no offset to remove, and leaving one out
closes the signal up with no jump, so neither a gap nor a spike nor a change of gain makes a filter ring.
"""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.data.sources.waveforms.fills import FILL, INTERPOLATED, is_clipped, mark_lines
from eruptcast.data.sources.waveforms.segments import Stretch

# Multiples of the recent mean step. A step over _HUGE is suspect, and so is an abrupt one over _JUMP.
_ORDINARY, _JUMP, _HUGE = 6.0, 20.0, 500.0
_LOOK_S = 0.5  # A suspect is real if the signal stays lively this long. One value held this long is a flat line.
_LONGEST_CLIP_S = 5.0  # A recorder that stays at its limit this long is stuck there.
_MEMORY_S = 2.0  # The time constant of the recent mean.
_BRIDGE_S = 0.15  # Filters run on over a break up to this long, and start afresh after a longer one.


def clean_steps(stretch: Stretch, interval_edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's step in output units, each sample's age, and whether each interval is clipped.

    An age is 0 if the sample is unusable, and else its place since a break.
    A sample is judged on none beyond the end of its own interval.
    """
    rate, size = stretch.rate, len(stretch.samples)
    steps, ages = np.zeros(size, np.float32), np.zeros(size, np.int32)
    clipped = np.zeros(len(interval_edges) - 1, np.bool_)
    look, bridge = max(round(_LOOK_S * rate), 16), max(round(_BRIDGE_S * rate), 3)
    limits = look, bridge, max(round(_LONGEST_CLIP_S * rate), look), 1 / max(_MEMORY_S * rate, 32)
    firsts = np.r_[stretch.firsts, size]
    mark_lines(stretch.samples, interval_edges, 2 * look, ages)
    _clean(stretch.samples, interval_edges, firsts, stretch.lost, stretch.gains, *limits, steps, ages, clipped)
    return steps, ages, clipped


@kernel
def _clean(
    samples: np.ndarray,
    edges: np.ndarray,
    firsts: np.ndarray,
    lost: np.ndarray,
    gains: np.ndarray,
    look: int,
    bridge: int,
    longest_clip: int,
    weight: float,
    steps: np.ndarray,
    ages: np.ndarray,
    clipped: np.ndarray,
) -> None:
    segment, age, skipped, repeats, wary_until = 0, 0, 0, 0, 0
    next_first, gain, usual, previous, flat, at_limit = 0, 1.0, 0.0, np.nan, False, False
    for interval in range(len(edges) - 1):
        stop = edges[interval + 1]
        for i in range(edges[interval], stop):
            if i == next_first:
                if lost[segment]:
                    skipped += lost[segment]
                    previous = np.nan
                gain = gains[segment]
                segment += 1
                next_first = firsts[segment]
            value: float = np.float64(samples[i])
            if not abs(value) < np.inf or FILL <= abs(value) <= FILL + 1:
                value = np.nan
            step = value - previous
            size, previous = abs(step), value
            if ages[i] == INTERPOLATED:
                usable, flat, at_limit, repeats, ages[i] = False, False, False, 0, 0
            elif size == 0:
                repeats += 1
                # A channel that moves by a count or two holds its extremes without being clipped.
                if repeats == 2 and not flat and (usual > 2 or value % 1 != 0):
                    at_limit = is_clipped(samples, i, longest_clip, stop)
                    clipped[interval] |= at_limit
                if at_limit:
                    flat = repeats >= longest_clip
                elif repeats > 1:
                    flat = flat or _stays_flat(samples, i, look - repeats, stop)
                usable = not flat
            else:
                usable, flat, at_limit, repeats = size > 0 and not flat, False, False, 0
                # A few whole counts are no spike, however quiet the channel.
                if size > _JUMP * usual and usable and (size > _JUMP or size % 1 != 0):
                    suspect = size > _HUGE * usual or i < wary_until or i + 1 == stop
                    suspect = suspect or _is_abrupt(samples, i, _ORDINARY * usual)
                    lively = suspect and i + look < stop and _stays_lively(samples, i, look, max(3 * usual, size / 30))
                    if lively or (suspect and _leads_to_clipping(samples, i, look, longest_clip, stop)):
                        usual = size / 4
                    elif suspect:
                        usable, flat, wary_until = False, True, i + look  # The step back goes too.
            if usable:
                age = 1 if skipped > bridge else age + 1
                steps[i], ages[i], skipped = step * gain, age, 0
                usual = usual * (1 - weight) + size * weight
            else:
                skipped += 1


@kernel
def _is_abrupt(samples: np.ndarray, i: int, ordinary: float) -> bool:
    """Whether a sample leaps from calm and then comes straight back or sticks, as no filtered signal does."""
    before = np.float64(samples[i - 1])
    calm = abs(before - samples[max(i - 2, 0)]) < ordinary
    return calm and (samples[i + 1] == samples[i] or abs(samples[i + 1] - before) < ordinary)


@kernel
def _stays_flat(samples: np.ndarray, i: int, count: int, stop: int) -> bool:
    j = i + 1
    while j <= i + count and j < stop and samples[j] == samples[i]:
        j += 1
    return j > i + count


@kernel
def _stays_lively(samples: np.ndarray, i: int, count: int, size: float) -> bool:
    lively = 0
    for j in range(i, i + count):
        if abs(np.float64(samples[j + 1]) - np.float64(samples[j])) > size:
            lively += 1
    return 3 * lively > count


@kernel
def _leads_to_clipping(samples: np.ndarray, i: int, look: int, longest_clip: int, stop: int) -> bool:
    """Whether a leap is on its way to the recorder's limit, where a very loud signal is anything but lively."""
    for j in range(i + 1, min(i + look, stop)):
        if samples[j] == samples[j - 1]:
            on_the_way = min(samples[i - 1], samples[j]) <= samples[i] <= max(samples[i - 1], samples[j])
            return on_the_way and is_clipped(samples, j, longest_clip, stop)
    return False
