"""Whether a forecast has all its inputs, and if not, what it lacks."""

from dataclasses import dataclass

import numpy as np

from eruptcast.feature_extraction.cycle import level_span
from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.cycles import ALWAYS, Cycles, span
from eruptcast.forecasting.faults import NO_FORECAST, WORST_TOLERATED, Fault, reason_of, status_of
from eruptcast.forecasting.findings import CYCLES_MARKED, Findings, apply_checks
from eruptcast.forecasting.history import History
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.table import DEGRADED, ERUPTING, OK, REASONS, UNOBSERVED

CYCLES_SPOILT = 2
"""An expert that compares cycles sits out for a cycle in which a stream had other units, and for the next."""


@dataclass(frozen=True, eq=False)
class Faults:
    """The faults of some rows of a history, whichever expert reads them."""

    history: History
    rows: np.ndarray
    found: Findings
    margin: int
    """Nanoseconds before the window that scaling reads. A fit does without them at the start of its record."""

    def allow(self, needs: Needs) -> np.ndarray:
        """Whether an expert with these needs has enough to forecast each row."""
        return ~np.any([fault > WORST_TOLERATED for _, fault in self._of_inputs(needs, 0)], axis=0)

    def describe(self, needs: Needs, has_probability: np.ndarray, lead_in: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each row's status, and its reason in words. The row also depends on the ``lead_in`` nanoseconds before it."""
        subjects, faults = zip(*self._of_inputs(needs, lead_in), strict=True)
        status = np.where(has_probability, OK, NO_FORECAST).astype(object)
        reason = np.where(has_probability, "", "The model gave no probability.").astype(object)
        faulty = np.flatnonzero(np.any(faults, axis=0))
        cases, case_of = np.unique(np.array(faults)[:, faulty], axis=1, return_inverse=True)
        for number, case in enumerate(cases.T):
            here = faulty[case_of == number]
            status[here] = np.where(has_probability[here], DEGRADED, status_of(case.max()))
            reason[here] = reason_of(zip(subjects, case, strict=True))
        times, cycles = self.history.times[self.rows], self.history.cycles
        for found_at, name in ((cycles.unobserved(times), UNOBSERVED), (cycles.erupting(times), ERUPTING)):
            status[found_at], reason[found_at] = name, REASONS[name]
        return status, reason

    def _of_inputs(self, needs: Needs, lead_in: int) -> list[tuple[str, np.ndarray]]:
        """Each input that these needs cover, with its fault at each row."""
        found = [("", self._reach(needs, lead_in))]
        if needs.onsets:
            doubted = self.found.last_doubted > self._cycles_back(min(needs.level_cycles, CYCLES_MARKED))
            doubted |= self.found.last_overdue >= np.maximum(
                self._cycles_back(min(needs.onsets, CYCLES_MARKED)), ALWAYS + 1
            )
            found += [("", np.maximum(self.found.catalogue, doubted * np.int8(Fault.EARLIER_DOUBT)))]
            found += [(name, lacks * np.int8(Fault.FACT_MISSING)) for name, lacks in self.found.facts.items()]
        if needs.reads_streams:
            now = self.history.times[self.rows]
            spoilt_from = self._cycles_back(min(needs.level_cycles, CYCLES_SPOILT))
            marked_from = self._cycles_back(min(needs.level_cycles, CYCLES_MARKED))
            marked_from = np.minimum(marked_from, now - span(needs.lookback) - lead_in)
            for place, stream in enumerate(self.history.streams):
                if needs.streams is None or stream in needs.streams:
                    fault, last = self.found.streams[:, place], self.found.last_unsound[:, place]
                    fault = fault if needs.levels else np.where(fault == Fault.RECENT_GAP, Fault.GAP_IN_WINDOW, fault)
                    earlier = np.select(
                        [
                            self.found.last_foreign[:, place] > spoilt_from,
                            last > marked_from,
                            self.found.gap_in_cycle[:, place] & bool(needs.level_cycles),
                        ],
                        [Fault.FAULT_IN_CYCLE, Fault.EARLIER_FAULT, Fault.GAP_IN_CYCLE],
                    )
                    found.append((stream, np.maximum(fault, earlier).astype(np.int8)))
        return found

    def _cycles_back(self, count: int) -> np.ndarray:
        """The start of the last ``count`` cycles at each row: the row's own time for none."""
        times = self.history.times[self.rows]
        return self.history.cycles.onset_before(times, count) if count else times

    def _reach(self, needs: Needs, lead_in: int) -> np.ndarray:
        """Where the data that was given starts too late."""
        history, cycles = self.history, self.history.cycles
        now = history.times[self.rows]
        times, reach = now - lead_in, np.zeros(len(now), np.int8)
        if needs.onsets and cycles.unlisted_from is not None:
            crosses = cycles.onset_before(times, needs.onsets) < cycles.unlisted_from
            reach[crosses & (now > cycles.unlisted_from) & (self.found.catalogue == 0)] = Fault.FEW_CYCLES
        if needs.reads_streams and history.streams:
            window = span(history.preparation.reach if needs.features else history.scales.window)
            window += self.margin + span(needs.lookback)
            reach[times - window < history.data_start] = Fault.FEW_CYCLES
            if history.whole_from is not None:
                first_level = history.whole_from + span(level_span(history.scales))
                reach[earliest_level(cycles, times, needs) < first_level] = Fault.FEW_CYCLES
                least = np.minimum(now - span(needs.background), self._cycles_back(min(needs.level_cycles, 1)))
                reach[least < first_level] = Fault.SHORT_FEED
            reach[now - window < history.data_start] = Fault.SHORT_FEED
        return reach


def earliest_level(cycles: Cycles, times: np.ndarray, needs: Needs) -> np.ndarray:
    """The time of the first level that a forecast at each time reads."""
    start = cycles.onset_before(times, needs.level_cycles) if needs.level_cycles else times
    return start - span(needs.background)


def find_faults(history: History, rows: np.ndarray, checks: Checks | None) -> Faults:
    """The faults of some rows, in order. With no ``checks``, only what is missing is found."""
    times, cycles = history.times[rows], history.cycles
    found = apply_checks(history, rows, checks or Checks())
    found.streams[np.isnan(history.levels[rows]) & (found.streams <= WORST_TOLERATED)] = Fault.RECENT_GAP
    found.streams[history.coverage[rows] < history.preparation.min_coverage] = Fault.LOW_COVERAGE
    if cycles.unlisted_from is not None:
        stale = (times > cycles.unlisted_from) & (cycles.onset_before(times, 1) < cycles.unlisted_from)
        found.catalogue[stale & (found.catalogue < Fault.UNLISTED)] = Fault.UNLISTED
    return Faults(history, rows, found, span(history.scales.interval) if checks else 0)
