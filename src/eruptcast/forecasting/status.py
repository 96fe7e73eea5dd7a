"""Whether a forecast has all its inputs, and if not, what it lacks."""

from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from typing import Self

import numpy as np

from eruptcast.config.base import Settings
from eruptcast.feature_extraction.cycle import level_span
from eruptcast.forecasting.cycles import Cycles, span
from eruptcast.forecasting.history import History
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.table import DEGRADED, ERUPTING, OK, REASONS, UNOBSERVED
from eruptcast.forecasting.training_range import NO_CEILING, TrainingRange

OVERDUE_FACTOR = 3.0
_USUALLY_GIVEN = 0.9


class Fault(IntEnum):
    """What is wrong with an input. Of several, the highest is the one that names the status."""

    NONE = 0
    FEW_CYCLES = 1
    FACT_MISSING = 2
    OVERDUE = 3
    UNLISTED = 4
    OUT_OF_RANGE = 5
    RECENT_GAP = 6
    LOW_COVERAGE = 7
    SHORT_FEED = 8


_WORDS = {
    Fault.FEW_CYCLES: ("short_history", "the data does not reach back through all the cycles that the model reads"),
    Fault.FACT_MISSING: (DEGRADED, "the catalogue does not give the last eruption's {}"),
    Fault.OVERDUE: ("doubtful_catalogue", "the repose is far longer than any in training, so an onset may be unlisted"),
    Fault.UNLISTED: ("short_history", "the catalogue does not go on from the last onset that the model was trained on"),
    Fault.OUT_OF_RANGE: ("out_of_range", "{} is far outside the range of training: other units, or a faulty sensor"),
    Fault.RECENT_GAP: ("low_coverage", "the latest rows of {} are missing"),
    Fault.LOW_COVERAGE: ("low_coverage", "too much of the window of {} is missing"),
    Fault.SHORT_FEED: ("short_history", "the streams do not reach back as far as the model reads"),
}


class Checks(Settings):
    """What training showed of sound inputs."""

    training_range: TrainingRange | None = None
    longest_repose_hours: float | None = None
    facts: tuple[str, ...] = ()
    """The catalogue's columns that nearly every training eruption had."""

    @classmethod
    def fit(cls, history: History, rows: np.ndarray, facts: tuple[str, ...] = ()) -> Self:
        """Learn from the training rows. ``facts`` are the catalogue's columns that the model reads."""
        covered = rows[(history.coverage[rows] >= history.preparation.min_coverage).all(axis=1)]
        known = slice(int(history.cycles.at(history.times[rows[-1:]] + span(history.scales.horizon))[0]))
        reposes = history.cycles.reposes[known]
        return cls(
            training_range=TrainingRange.of(history, covered) if history.streams and len(covered) else None,
            longest_repose_hours=np.nanmax(reposes) if np.isfinite(reposes).any() else None,
            facts=[name for name in facts if np.isfinite(history.cycles.facts[name][known]).mean() >= _USUALLY_GIVEN],
        )

    def without_ceilings(self) -> Self:
        """For a baseline, which holds no unrest: a forecast must not fall silent when that comes."""
        limits = self.training_range and self.training_range.model_copy(
            update={"high": (NO_CEILING,) * len(self.training_range.high)}
        )
        return type(self)(training_range=limits)

    @property
    def lookback(self) -> timedelta:
        """How much further back than an expert these checks read the streams."""
        return timedelta(0)

    @property
    def overdue_hours(self) -> float:
        """The repose beyond which the catalogue is doubted."""
        return OVERDUE_FACTOR * (self.longest_repose_hours or np.inf)


@dataclass(frozen=True, eq=False)
class Faults:
    """The faults of some rows of a history, whichever expert reads them."""

    history: History
    rows: np.ndarray
    streams: np.ndarray
    """A `Fault` for each row and stream."""
    catalogue: np.ndarray
    """A `Fault` for each row, which leaves the time since the last onset unknown."""
    facts: dict[str, np.ndarray]
    """Where the last eruption lacks a column that the model reads."""
    margin: int
    """Nanoseconds before the window that scaling reads. A fit does without them at the start of its record."""

    def allow(self, needs: Needs) -> np.ndarray:
        """Whether an expert with these needs has enough to forecast each row."""
        return ~np.any([fault > Fault.FACT_MISSING for _, fault in self._found(needs, 0)], axis=0)

    def describe(self, needs: Needs, has_probability: np.ndarray, lead_in: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each row's status, and its reason in words. The row also depends on the ``lead_in`` nanoseconds before it."""
        subjects, faults = zip(*self._found(needs, lead_in), strict=True)
        status, reason = (
            np.where(has_probability, OK, "no_forecast").astype(object),
            np.full(len(self.rows), "", object),
        )
        reason[~has_probability] = "The model gave no probability."
        faulty = np.flatnonzero(np.any(faults, axis=0))
        cases, case_of = np.unique(np.array(faults)[:, faulty], axis=1, return_inverse=True)
        for number, case in enumerate(cases.T):
            here, worst = faulty[case_of == number], Fault(case.max())
            found = sorted(zip(case, subjects, strict=True), reverse=True)[: 1 if worst == Fault.SHORT_FEED else None]
            words = "; ".join(_WORDS[Fault(fault)][1].format(subject) for fault, subject in found if fault)
            status[here] = np.where(has_probability[here], DEGRADED, _WORDS[worst][0].replace(DEGRADED, "no_forecast"))
            reason[here] = words + "." if words.startswith(tuple(self.history.streams)) else f"T{words[1:]}."
        times, cycles = self.history.times[self.rows], self.history.cycles
        for found_at, name in ((cycles.unobserved(times), UNOBSERVED), (cycles.erupting(times), ERUPTING)):
            status[found_at], reason[found_at] = name, REASONS[name]
        return status, reason

    def _found(self, needs: Needs, lead_in: int) -> list[tuple[str, np.ndarray]]:
        """Each input that these needs cover, with its fault at each row."""
        history, cycles = self.history, self.history.cycles
        times = history.times[self.rows] - lead_in
        reach = np.zeros(len(times), np.int8)
        found = [("", reach)]
        if needs.onsets:
            found += [("", self.catalogue)]
            found += [(name, lacks * np.int8(Fault.FACT_MISSING)) for name, lacks in self.facts.items()]
            if cycles.unlisted_from is not None:
                crosses = cycles.onset_before(times, needs.onsets) < cycles.unlisted_from
                reach[crosses & (times + lead_in > cycles.unlisted_from) & (self.catalogue == 0)] = Fault.FEW_CYCLES
        if needs.reads_streams and history.streams:
            level = span(level_span(history.scales))
            window = span(history.preparation.reach if needs.features else history.scales.window)
            window += self.margin + span(needs.lookback)
            reach[times - window < history.data_start] = Fault.FEW_CYCLES
            if history.whole_from is not None:
                reach[earliest_level(history.cycles, times, needs) - level < history.whole_from] = Fault.FEW_CYCLES
            now = times + lead_in
            least = np.minimum(now - span(needs.background), cycles.onset_before(now, 1) if needs.level_cycles else now)
            reach[now - window < history.data_start] = Fault.SHORT_FEED
            if history.whole_from is not None:
                reach[least - level < history.whole_from] = Fault.SHORT_FEED
            for place, stream in enumerate(history.streams):
                if needs.streams is None or stream in needs.streams:
                    fault = self.streams[:, place]
                    found.append((stream, fault if needs.levels else np.where(fault == Fault.RECENT_GAP, 0, fault)))
        return found


def earliest_level(cycles: Cycles, times: np.ndarray, needs: Needs) -> np.ndarray:
    """The time of the first level that a forecast at each time reads."""
    start = cycles.onset_before(times, needs.level_cycles) if needs.level_cycles else times
    return start - span(needs.background)


def find_faults(history: History, rows: np.ndarray, checks: Checks | None) -> Faults:
    """With no ``checks``, only what is missing is found."""
    times, cycles = history.times[rows], history.cycles
    streams, catalogue = np.zeros((len(rows), len(history.streams)), np.int8), np.zeros(len(rows), np.int8)
    facts = {}
    if checks:
        if checks.training_range and history.streams:
            streams[checks.training_range.is_outside(history, rows)] = Fault.OUT_OF_RANGE
        catalogue[history.elapsed_hours[rows] > checks.overdue_hours] = Fault.OVERDUE
        facts = {name: np.isnan(cycles.previous(name, times)) & (history.cycle[rows] > 0) for name in checks.facts}
    streams[np.isnan(history.levels[rows])] = Fault.RECENT_GAP
    streams[history.coverage[rows] < history.preparation.min_coverage] = Fault.LOW_COVERAGE
    if cycles.unlisted_from is not None:
        catalogue[(times > cycles.unlisted_from) & (cycles.onset_before(times, 1) < cycles.unlisted_from)] = (
            Fault.UNLISTED
        )
    return Faults(history, rows, streams, catalogue, facts, span(history.scales.interval) if checks else 0)
