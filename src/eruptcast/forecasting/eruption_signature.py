"""Tell that a catalogue lacks an eruption: the streams show one, or the repose is beyond all reason."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Self

import numpy as np
from scipy.special import stdtrit

from eruptcast.config.base import Settings
from eruptcast.forecasting.stream_measures import MarkKind

Mark = tuple[str, int, MarkKind]
"""A stream, a width in rows, and a kind; see `stream_measures.measure_marks`."""

_FEWEST_ERUPTIONS = 5
_LEAST_SHARE = 0.7
_FALSE_SHARE = 0.02
"""Of the training cycles, in which a mark may show with no onset: a catalogue can miss a few."""
_OVERDUE_CHANCE = 1e-4
_LEAST_FACTOR, _MOST_FACTOR, _MOST_IF_IRREGULAR = 2.0, 6.0, 30.0


class EruptionSignature(Settings):
    """A change in one stream that follows most onsets in training, and that is not seen at other times."""

    stream: str
    width: int
    kind: MarkKind
    threshold: float
    settling_hours: float
    """For this long after an onset, the change belongs to that eruption."""
    share: float
    """Of the training eruptions, which showed it."""

    @property
    def mark(self) -> Mark:
        """What it measures."""
        return self.stream, self.width, self.kind

    @classmethod
    def fit(
        cls,
        marks: Mapping[Mark, np.ndarray],
        cycle: np.ndarray,
        hours: np.ndarray,
        *,
        step_hours: float,
        usual_repose_hours: float,
    ) -> Self | None:
        """The most reliable of the marks, or None if none is reliable.

        At each training time, in order, ``marks`` holds their sizes, ``cycle`` the number of the last onset, and
        ``hours`` how long ago that eruption was: 0 while it lasts, and NaN where one may have been missed.
        """
        settled = max(usual_repose_hours / 3, 2 * step_hours)
        after, later = np.flatnonzero(hours <= settled), np.flatnonzero(hours > settled)
        starts = [np.flatnonzero(np.diff(cycle[rows], prepend=-1)) for rows in (after, later)]
        if min(map(len, starts)) < _FEWEST_ERUPTIONS:
            return None
        found = []
        for (stream, width, kind), sizes in marks.items():
            peaks = [np.fmax.reduceat(sizes[rows], at) for rows, at in zip((after, later), starts, strict=True)]
            eruptions, quiet = (np.sort(values[np.isfinite(values)]) for values in peaks)
            if min(len(eruptions), len(quiet)) < _FEWEST_ERUPTIONS:
                continue
            loudest = quiet[-1 - int(_FALSE_SHARE * len(quiet))]
            scatter, gap = loudest - np.median(quiet), np.median(eruptions) - loudest
            # Later cycles will now and then be louder than any so far, so the threshold keeps a distance.
            threshold = loudest + max(scatter, gap / 2)
            share = float((eruptions > threshold).mean())
            if share >= _LEAST_SHARE and gap > 0:
                shown = np.where(sizes[after] > threshold, hours[after], np.nan)
                lag_steps = np.nanmedian(np.fmin.reduceat(shown, starts[0])) // step_hours
                settling = min(settled, 2 * (np.nanmax(shown) + step_hours))
                fields = {"threshold": threshold, "settling_hours": settling, "share": share}
                found.append(((lag_steps, -width, scatter / gap), cls(stream=stream, width=width, kind=kind, **fields)))
        # Of those that are about as reliable as the best: the first to show; then the widest, which no spike mimics.
        best = max((item.share for _, item in found), default=1.0)
        return next((item for _, item in sorted(found, key=itemgetter(0)) if item.share >= best - 0.05), None)


def overdue_limit(reposes: np.ndarray) -> float | None:
    """The repose beyond which a missing onset is the likelier cause, in the same unit. None if none is known.

    It is what a log-Student fit passes once in 10,000 cycles, kept to between 2 and 6 times the longest; or 30 times,
    where reposes vary by over a factor of e. That is soon at a regular geyser, and hardly ever at a clustered volcano.
    """
    logs = np.log(reposes[reposes > 0])
    if not len(logs):
        return None
    count, limit = len(logs), np.inf
    if count > 1:
        limit = logs.mean() - stdtrit(count - 1, _OVERDUE_CHANCE) * logs.std(ddof=1) * np.sqrt(1 + 1 / count)
    most = _MOST_IF_IRREGULAR if logs.std() > 1 else _MOST_FACTOR
    return float(np.exp(np.clip(limit, *(logs.max() + np.log([_LEAST_FACTOR, most])))))
