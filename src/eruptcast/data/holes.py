"""Find catalogues that miss onsets because nobody was watching. A model would learn each hole as a long repose."""

from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import bdtr

from eruptcast.config.base import format_duration
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import nanoseconds
from eruptcast.words import duration_words

_HOUR, _DAY = 3600 * 10**9, 86_400 * 10**9
_FEWEST_ONSETS = 15
_SHORTEST_NIGHT = 4 * _HOUR
_SIGNIFICANT = 1e-3
_LEAST_HOLES = 0.05
"""The share of the reposes that must look like holes. A few do little harm, and may be real."""


def find_holes(catalogue: Catalogue | None, longest_repose: timedelta | None = None) -> str | None:
    """Say so if the catalogue seems to miss onsets in periods that are not declared, with the remedy.

    The signs are hours of the day in which hardly any onset is listed, and reposes at multiples of a regular one.
    A repose counts as declared if it overlaps ``catalogue.unobserved`` or is longer than ``longest_repose``.
    """
    if catalogue is None or len(catalogue) < _FEWEST_ONSETS:
        return None
    onsets = nanoseconds(catalogue.onsets)
    if _are_dates(onsets):
        return None
    reposes = np.diff(onsets)
    undeclared = ~_overlap(onsets, catalogue.unobserved)
    if longest_repose is not None:
        undeclared &= reposes <= pd.Timedelta(longest_repose).value
    usual = _usual_repose(reposes)
    for sign, holes in (_nights(onsets, usual), _multiples(reposes, usual)):
        if (count := int((holes & undeclared).sum())) >= max(3, _LEAST_HOLES * len(reposes)):
            return (
                f"The catalogue seems to miss eruptions: {sign}, so {count:,} of its {len(reposes):,} reposes may be "
                f"holes in observation, which a model would learn as real. {_remedy(reposes, holes, usual)}."
            )
    return None


def _are_dates(onsets: np.ndarray) -> bool:
    """Whether the onsets are days with no time: whole days apart, but for daylight saving."""
    return bool(np.isin(np.diff(onsets) % _DAY, [0, _HOUR, _DAY - _HOUR]).mean() > 0.9)


def _overlap(onsets: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Whether each repose overlaps one of the periods."""
    begun = np.searchsorted(np.sort(periods[:, 0]), onsets[1:])
    return np.asarray(begun > np.searchsorted(np.sort(periods[:, 1]), onsets[:-1], "right"))


def _usual_repose(reposes: np.ndarray) -> float:
    """The middle of the reposes that lie nearest together, which holes do not move."""
    logs = np.sort(np.log(reposes))
    neighbours = np.searchsorted(logs, logs + 0.25) - np.searchsorted(logs, logs - 0.25)
    centre = logs[neighbours.argmax()]
    return float(np.exp(np.median(logs[np.abs(logs - centre) < 0.4])))


def _is_regular(reposes: np.ndarray, usual: float) -> bool:
    """Whether most reposes, apart from those long enough to hide an onset, are near the usual one."""
    return bool((np.abs(reposes / usual - 1) < 0.2).sum() >= max(0.6 * (reposes < 1.6 * usual).sum(), len(reposes) / 3))


def _nights(onsets: np.ndarray, usual: float) -> tuple[str, np.ndarray]:
    """The longest part of the day with hardly any onset, and the reposes that span it; none if chance explains it."""
    reposes, clock = np.diff(onsets), np.sort(onsets % _DAY)
    strays = len(onsets) // 50
    widths = np.r_[clock, clock + _DAY][1 + strays :][: len(clock)] - clock
    start, width = int(clock[widths.argmax()]), int(widths.max())
    inside = (onsets - start - 1) % _DAY < width - 1
    # The onsets of a swarm share their hour, so a day counts once. So do those of a cycle that keeps step with the day.
    trials = float(len(np.unique(onsets // _DAY)))
    if _is_regular(reposes, usual) and width > 2 * usual and trials >= 4:
        trials = len(onsets)
    elif width < 2 * usual:
        trials *= min(1.0, np.std(reposes / (6 * _HOUR)) ** 2)
    by_chance = len(onsets) * bdtr(round(inside.mean() * trials), round(trials), width / _DAY) > _SIGNIFICANT
    is_rounded = len(np.unique(clock)) <= 8
    if width < _SHORTEST_NIGHT or by_chance or is_rounded:
        return "", np.zeros(len(reposes), bool)
    middles = (onsets - start - width // 2) // _DAY
    first, last = (f"{pd.Timestamp(time).round('30min'):%H:%M}" for time in (start, start + width))
    return f"{'hardly any' if inside.any() else 'no'} onset is listed from {first} to {last} UTC", np.diff(middles) > 0


def _multiples(reposes: np.ndarray, usual: float) -> tuple[str, np.ndarray]:
    """The reposes of two cycles or more, at a site whose cycle is too regular for them to be its own tail."""
    cycles = reposes / usual
    between, double = ((np.abs(cycles - centre) < 0.2).sum() for centre in (1.5, 2))
    triple = (np.abs(cycles - 3) < 0.3).sum()
    # A tail falls away, so it has no more reposes at two cycles than at one and a half.
    peaked = bdtr(between, between + double, 0.5) < 0.01 or bdtr(between, between + double + triple, 0.6) < 0.001
    sign = f"its long reposes are multiples of the usual one, {duration_words(pd.Timedelta(usual))}"
    return sign, (cycles > 1.6) & (peaked and _is_regular(reposes, usual))


def _remedy(reposes: np.ndarray, holes: np.ndarray, usual: float) -> str:
    listing = "the unwatched periods as site.unobserved"
    watched = reposes[~holes]
    if len(watched) < 5:
        return f"List {listing}"
    longest = 1.5 * usual if _is_regular(reposes, usual) else np.quantile(watched, 0.99)
    if (reposes[holes] > longest).mean() < 0.95:
        return f"List {listing}"
    unit = next(unit for unit in (_DAY, _HOUR, _HOUR // 12, _HOUR // 60, 10**9, 1) if longest >= 10 * unit)
    rounded = pd.Timedelta(round(longest / unit) * unit).to_pytimedelta()
    return f"Set site.longest_repose={format_duration(rounded)}, or list {listing}"
