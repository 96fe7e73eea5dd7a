"""Find streams whose clock disagrees with the catalogue's. One that runs early shows a model the future.

An eruption leaves a sharp mark in most streams: a jump, or a turn as from inflation to deflation. A wrong clock moves
that mark from the onset by the same amount every time. A precursor differs in two ways: its lead varies, and something
else happens at the onset, if only that the precursor ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d
from scipy.special import bdtrc

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import infer_interval, regularise
from eruptcast.data.junk import fit_junk_limits, mask_junk
from eruptcast.data.stacking import REACH, onset_rows, stacking_interval, take_rows
from eruptcast.words import duration_words

_COARSEST = timedelta(hours=2)
_LEAST_OFFSET = timedelta(minutes=25)
_WIDTHS = (1, 3, 6)
"""How many rows are averaged on each side of a change."""
_MARKS_PER_ONSET = 3
_LEAST_SHARE = 0.45
"""Under a half, since daylight saving splits the onsets between two offsets."""
_SIGNIFICANT = 1e-6
"""The chance of so many marks at one lag. Some thousands of lags and kinds of mark are tried."""


@dataclass(frozen=True)
class ClockOffset:
    """When a stream shows the eruptions, relative to their listed onsets."""

    stream: str
    offset: timedelta
    """Negative if the stream shows them ahead of the onsets, and zero if the two clocks agree."""
    shown: int
    eruptions: int
    """Of this many eruptions with data, ``shown`` have the mark."""

    @property
    def message(self) -> str:
        """The finding and its remedy, as sentences without the last full stop."""
        if not self.offset:
            return f"{self.stream} changes sharply at the onsets, so the two clocks agree"
        side = "before" if self.offset < timedelta(0) else "after"
        harm = ", so a model would see each eruption before it is listed" if side == "before" else ""
        return (
            f"{self.stream} shows the eruptions about {duration_words(self.offset)} {side} their listed onsets "
            f"({self.shown} of {self.eruptions}), and not at them{harm}. Check site.streams_timezone, "
            "site.timezone and the logger's clock"
        )


@dataclass(frozen=True)
class _Alignment:
    """One kind of mark, and a lag in rows at which more onsets have it than chance allows."""

    lag: int
    shown: int
    eruptions: int
    sign: int
    """1 for a jump or a turn upwards, and -1 for one downwards."""
    spread: int
    """How many rows away a jump can leave a mark of this kind."""
    is_eruption: bool
    """False for a bend that reverses nothing, as at the start of a precursor's ramp."""

    @property
    def share(self) -> float:
        return self.shown / self.eruptions


def find_leak(streams: pd.DataFrame | None, catalogue: Catalogue | None) -> str | None:
    """Say so if the streams show the eruptions ahead of their listed onsets, with the lead and the remedy.

    Any skill measured on such a record is false. None means that no leak was seen: it takes about four eruptions
    that leave a sharp mark, rows at most 2 hours apart, and a lead of two rows or more.
    """
    if streams is None or catalogue is None or len(streams) < 2:
        return None
    found = clock_offset(mask_junk(streams, fit_junk_limits(streams)), catalogue.onsets)
    return f"The stream {found.message}." if found and found.offset < timedelta(0) else None


def clock_offset(streams: pd.DataFrame, onsets: pd.DatetimeIndex) -> ClockOffset | None:
    """The stream that is most clearly early, or else late, or else on time. None if none shows the eruptions."""
    native = infer_interval(streams.index)
    onsets = onsets[(onsets >= streams.index[0]) & (onsets <= streams.index[-1])]
    if native > _COARSEST or len(onsets) < 3:
        return None
    interval = stacking_interval(native, onsets)
    coarse = regularise(streams, interval, native)
    rows = onset_rows(coarse.index, onsets, interval)
    offsets = [_stream_offset(str(name), coarse[name].to_numpy(np.float64), rows, interval) for name in coarse]
    found = [item for item in offsets if item]
    if any(not item.offset for item in found):
        # One file can have its own zone. Within a few rows, though, a precursor keeps time as well as a clock does.
        found = [item for item in found if not item.offset or abs(item.offset) >= 6 * interval]
    zero = timedelta(0)
    return max(found, key=lambda item: (item.offset < zero, item.offset > zero, item.shown), default=None)


def _stream_offset(name: str, values: np.ndarray, rows: np.ndarray, interval: timedelta) -> ClockOffset | None:
    levels = _levels(values)
    alignments = list(_alignments(levels, rows, interval))
    best = max((item for item in alignments if item.is_eruption), key=lambda item: item.share, default=None)
    if best is None or best.share < _LEAST_SHARE:
        return None
    near = _LEAST_OFFSET // interval
    # At a regular site, a mark that is moved by about a cycle often lands on another onset.
    is_cycle = abs(best.lag) > np.median(np.diff(rows)) / 2
    enough = 0.95 if is_cycle else 0.6
    for item in alignments:
        is_echo = 0 < abs(item.lag - best.lag) <= item.spread
        if -near <= item.lag <= near + 1 and item.share >= enough * best.share and not is_echo:
            return ClockOffset(name, timedelta(0), item.shown, item.eruptions)
    alike = [item for item in alignments if item.is_eruption and item.share >= 0.85 * best.share]
    first = min((item for item in alike if abs(item.lag - best.lag) <= 12), key=lambda item: item.lag)
    on_time = -max(1, near) <= first.lag <= max(1, near) + 1
    if on_time or (not is_cycle and _turns_down_at_onsets(first.sign * levels, rows, abs(first.lag))):
        return ClockOffset(name, timedelta(0), best.shown, best.eruptions)
    return ClockOffset(name, first.lag * interval, best.shown, best.eruptions)


def _turns_down_at_onsets(levels: pd.Series, rows: np.ndarray, distance: int) -> bool:
    """Whether the mean of all the eruptions bends down at the onset, though too gently to mark any one of them."""
    for width in (width for width in (1, 3, 6, 12) if width < distance):
        mean = levels.rolling(max(1, width // 2), center=True, min_periods=1).mean()
        bend = (mean.shift(-width) - 2 * mean + mean.shift(width)).to_numpy()
        side = min(2 * width + 2, distance - width - 1)
        stacked = pd.DataFrame(take_rows(bend, rows[:, None] + np.arange(-side, side + 1)))
        size = -stacked.mean().fillna(0)
        peak = int(size.to_numpy().argmax())
        if abs(peak - side) <= max(1, width // 3) < side and size[peak] > 5 * stacked[peak].sem():
            return True
    return False


def _levels(values: np.ndarray) -> pd.Series:
    """The logarithm of an amplitude or a count, so that one loud row does not outweigh the rest."""
    positive = values[values > 0]
    if not len(positive) or (values < 0).any():
        return pd.Series(values)
    return pd.Series(np.log(values + (positive.min() if (values == 0).any() else 0)))


def _alignments(levels: pd.Series, rows: np.ndarray, interval: timedelta) -> Iterator[_Alignment]:
    for width in _WIDTHS:
        mean = levels.rolling(width, min_periods=1).mean()
        change = mean.shift(1 - width) - mean.shift(1)
        bend = (levels.shift(-width) - 2 * levels + levels.shift(width)).to_numpy()
        trend = (mean.shift(2) - mean.shift(14)).to_numpy()
        for sign in (1, -1):
            # A jump is what a change has over twice those beside it, so a ramp has none.
            beside = np.fmax(sign * change.shift(width + 1), sign * change.shift(-width - 1)).clip(0)
            jump = (sign * change - 2 * beside).to_numpy()
            for lag, shown, eruptions in _common_lags(jump, width, rows, interval):
                yield _Alignment(lag, shown, eruptions, sign, 0, True)
            for lag, shown, eruptions in _common_lags(sign * bend, width, rows, interval):
                before = sign * take_rows(trend, rows + lag)
                reverses = (before < 0).sum() >= 0.85 * np.isfinite(before).sum() > 0
                yield _Alignment(lag, shown, eruptions, sign, width, bool(reverses))


def _common_lags(size: np.ndarray, width: int, rows: np.ndarray, interval: timedelta) -> Iterator[tuple[int, int, int]]:
    """The lags at which many onsets have, within a row, one of the record's largest marks; and how many of how many."""
    known = np.isfinite(size)
    filled = np.where(known, size, 0.0)
    peaks = np.flatnonzero((filled > 0) & (filled == maximum_filter1d(filled, 2 * width + 3)))
    if not len(peaks):
        return
    marks = np.zeros(len(size))
    marks[peaks[np.argsort(-filled[peaks], kind="stable")[: _MARKS_PER_ONSET * len(rows)]]] = 1
    marked = np.where(known, maximum_filter1d(marks, 3), np.nan)
    lags = np.arange(-(REACH // interval), REACH // interval + 1)
    stacked = take_rows(marked, rows[:, None] + lags)
    shown, eruptions = (stacked == 1).sum(axis=0), np.isfinite(stacked).sum(axis=0)
    exactly = np.nansum(take_rows(marks, rows[:, None] + lags), axis=0)
    score = shown + exactly / (len(rows) + 1)
    days = np.array([-3, -2, -1, 1, 2, 3]) * (timedelta(days=1) // interval)
    for place in np.flatnonzero((score == maximum_filter1d(score, 3)) & (shown >= np.maximum(3, 0.25 * eruptions))):
        # Onsets that are listed at one hour of the day line up with a daily cycle too.
        daily = (take_rows(marked, rows[:, None] + lags[place] + days) == 1).mean()
        chance = max(np.nanmean(marked), daily if daily > 0.5 * shown[place] / eruptions[place] else 0)
        if bdtrc(shown[place] - 1, eruptions[place], chance) < _SIGNIFICANT:
            yield int(lags[place]), int(shown[place]), int(eruptions[place])
