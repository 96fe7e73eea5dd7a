"""Hold a record against a model's checks: what is unsound at each time, and what lately was."""

from dataclasses import dataclass

import numpy as np

from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.cycles import ALWAYS, span
from eruptcast.forecasting.faults import WORST_TOLERATED, Fault
from eruptcast.forecasting.gaps import gaps_in_cycle, gaps_in_window
from eruptcast.forecasting.history import History
from eruptcast.forecasting.training_range import TrainingRange

CYCLES_MARKED = 4
"""For how many cycles, its own included, a fault that is over keeps forecasts `degraded`."""
_LASTING_WINDOWS = 2


@dataclass(frozen=True, eq=False)
class Findings:
    """What the checks say of some rows of a history."""

    streams: np.ndarray
    """A `Fault` for each row and stream."""
    catalogue: np.ndarray
    """A `Fault` for each row, which leaves the time since the last onset unknown."""
    last_unsound: np.ndarray
    """For each row and stream, the last time at which it was stuck or out of range; `ALWAYS` if not lately."""
    last_foreign: np.ndarray
    """Likewise for other units, which alone put levels so far out that no later cycle can be compared with them."""
    last_doubted: np.ndarray
    """For each row, the last time at which the streams had long shown an unlisted eruption."""
    last_overdue: np.ndarray
    """For each row, the start of the last finished repose that was too long to believe."""
    gap_in_cycle: np.ndarray
    """For each row and stream."""
    facts: dict[str, np.ndarray]
    """Where the last eruption lacks a column that the model reads."""


def apply_checks(history: History, rows: np.ndarray, checks: Checks) -> Findings:
    """The findings on some rows, in order. They read back through `CYCLES_MARKED` cycles."""
    times, cycles = history.times[rows], history.cycles
    lately = places = np.arange(len(rows))
    if checks.training_range and len(rows):
        start = min(cycles.onset_before(times[:1], CYCLES_MARKED)[0], times[0] - span(checks.lookback))
        start -= span(_LASTING_WINDOWS * history.scales.window + history.scales.step)
        lately = np.arange(np.searchsorted(history.times, start), rows[-1] + 1)
        places = rows - lately[0]
    streams = np.zeros((len(lately), len(history.streams)), np.int8)
    last_unsound = last_foreign = np.broadcast_to(ALWAYS, streams.shape)
    if checks.training_range and streams.size:
        streams = checks.training_range.faults(history, lately)
        if isinstance(checks.training_range, TrainingRange):
            last_unsound, last_foreign = _lasting(streams, history, lately)

    catalogue = (history.elapsed_hours[rows] > checks.overdue_hours) * np.int8(Fault.OVERDUE)
    last_overdue = np.r_[ALWAYS, _latest(cycles.reposes > checks.overdue_hours, np.roll(cycles.onsets, 1))]
    last_doubted = np.broadcast_to(ALWAYS, len(lately))
    if checks.signatures and len(rows):
        sound_since_onset = last_unsound <= cycles.onset_before(history.times[lately], 1)[:, None]
        unlisted, for_long = checks.unlisted_eruptions(
            history, lately, sound_since_onset & (streams <= WORST_TOLERATED)
        )
        catalogue[unlisted[places]] = Fault.SHOWN
        last_doubted = _latest(for_long, history.times[lately] - cycles.delay)

    streams, gap_in_cycle = streams[places], np.zeros((len(rows), len(history.streams)), bool)
    if checks.whole_streams:
        whole = np.isin(history.streams, checks.whole_streams)
        streams[(streams == 0) & whole & gaps_in_window(history)[rows]] = Fault.GAP_IN_WINDOW
        gap_in_cycle = whole & gaps_in_cycle(history)[rows]
    return Findings(
        streams=streams,
        catalogue=catalogue,
        last_unsound=last_unsound[places],
        last_foreign=last_foreign[places],
        last_doubted=last_doubted[places],
        last_overdue=last_overdue[history.cycle[rows]],
        gap_in_cycle=gap_in_cycle,
        facts={name: np.isnan(cycles.previous(name, times)) & (history.cycle[rows] > 0) for name in checks.facts},
    )


def _lasting(found: np.ndarray, history: History, rows: np.ndarray) -> list[np.ndarray]:
    """For each row and stream, the last time with a fault that marks later rows; and the last in other units."""
    times = history.times[rows]
    # An eruption or a thin window proves no fault, and a brief excursion may well be real.
    judged = (history.coverage[rows] >= history.preparation.min_coverage) & ~history.cycles.erupting(times)[:, None]
    last_inside = np.maximum(_latest(found != Fault.OUT_OF_RANGE, times[:, None]), times[0])
    outside = times[:, None] - last_inside > span(_LASTING_WINDOWS * history.scales.window)
    foreign = found == Fault.OTHER_UNITS
    return [_latest(flags & judged, times[:, None]) for flags in (outside | foreign | (found == Fault.STUCK), foreign)]


def _latest(flags: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Down the rows, the last time at which the flag was set; `ALWAYS` before the first."""
    return np.maximum.accumulate(np.where(flags, times, ALWAYS), axis=0)
