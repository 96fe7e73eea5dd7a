"""What a fit learns of sound inputs, so that a later forecast can tell when its own are not."""

from datetime import timedelta
from typing import Self

import numpy as np

from eruptcast.config.base import Settings
from eruptcast.feature_extraction.cycle import NANOSECONDS_PER_HOUR
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.cycles import ALWAYS, span
from eruptcast.forecasting.eruption_signature import EruptionSignature, Mark, overdue_limit
from eruptcast.forecasting.gaps import WHOLE_WINDOW
from eruptcast.forecasting.history import History
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.stream_measures import MARK_WIDTHS, measure_marks
from eruptcast.forecasting.training_range import Format1Range, TrainingRange

_USUALLY_GIVEN, _USUALLY_WHOLE = 0.9, 0.75


class Checks(Settings):
    """What training showed of sound inputs."""

    training_range: TrainingRange | Format1Range | None = None
    signatures: tuple[EruptionSignature, ...] = ()
    """One for each stream that shows the eruptions reliably."""
    repose_limit_hours: float | None = None
    facts: tuple[str, ...] = ()
    """The catalogue's columns that nearly every training eruption had."""
    whole_streams: tuple[str, ...] = ()
    """Those that seldom had gaps in training, so that the model was not tested with gaps in them."""

    @classmethod
    def fit(cls, history: History, rows: np.ndarray, needs: Needs, facts: tuple[str, ...] = ()) -> Self:
        """Learn from the training rows of a model with these needs, which reads these columns of the catalogue."""
        cycles, between = history.cycles, np.arange(rows[0], rows[-1] + 1)
        # No label is learnt inside an eruption, but what the streams do there is sound.
        seen = cycles.erupting(history.times[between]) | cycles.unobserved(history.times[between])
        seen[rows - rows[0]] = True
        known = slice(int(cycles.at(history.times[rows[-1:]] + span(history.scales.horizon))[0]))
        reposes = cycles.reposes[known]
        reads_streams = bool(history.streams) and needs.reads_streams
        reads_cycle = reads_streams and needs.onsets and needs.level_cycles and np.isfinite(reposes).any()
        return cls(
            training_range=TrainingRange.fit(history, between[seen]) if reads_streams else None,
            signatures=_fit_signatures(history, between[seen], float(np.nanmedian(reposes))) if reads_cycle else (),
            repose_limit_hours=overdue_limit(reposes),
            facts=[name for name in facts if np.isfinite(cycles.facts[name][known]).mean() >= _USUALLY_GIVEN],
            whole_streams=_whole_streams(history, rows) if reads_streams else (),
        )

    @classmethod
    def of_baseline(cls, history: History, rows: np.ndarray) -> Self:
        """From a quiet period, which holds no unrest: a forecast must not fall silent when that comes."""
        limits = TrainingRange.fit(history, rows).model_copy(update={"holds_unrest": False})
        return cls(training_range=limits, whole_streams=_whole_streams(history, rows))

    @property
    def lookback(self) -> timedelta:
        """How much further back than an expert these checks read the streams."""
        return self.training_range.lookback if self.training_range else timedelta(0)

    @property
    def overdue_hours(self) -> float:
        """The repose beyond which the catalogue is doubted."""
        return self.repose_limit_hours or np.inf

    def unlisted_eruptions(
        self, history: History, rows: np.ndarray, believed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether the streams show an eruption that the catalogue should list by now, and whether it is long overdue.

        ``rows`` are consecutive, and the verdicts hold from the first onset among them. ``believed`` says, for each
        row and stream, whether to heed its marks: a change of gain can look like an eruption too.
        """
        times, cycles = history.times[rows], history.cycles
        over = np.r_[ALWAYS, cycles.ends][history.cycle[rows]]
        is_new = np.diff(history.cycle[rows], prepend=-1) != 0
        cycle_start = np.maximum.accumulate(np.where(is_new, np.arange(len(rows)), 0))
        unlisted, for_long = np.zeros((2, len(rows)), bool)
        for signature in self.signatures:
            settling = round(signature.settling_hours * NANOSECONDS_PER_HOUR)
            shown = (_marks(history)[signature.mark][rows] > signature.threshold) & (times > over + settling)
            count = np.r_[0, np.cumsum(shown)]
            heeded = believed[:, history.streams.index(signature.stream)]
            for found, wait in ((unlisted, cycles.delay), (for_long, cycles.delay + settling)):
                found |= heeded & (count[np.searchsorted(times, times - wait, side="right")] > count[cycle_start])
        return unlisted & (over > ALWAYS), for_long & (over > ALWAYS)


def _whole_streams(history: History, rows: np.ndarray) -> list[str]:
    shares = (history.coverage[rows] >= WHOLE_WINDOW).mean(axis=0)
    return [name for name, share in zip(history.streams, shares, strict=True) if share >= _USUALLY_WHOLE]


def _fit_signatures(history: History, rows: np.ndarray, usual_repose_hours: float) -> list[EruptionSignature]:
    # Training knows when each onset was, however late the catalogue lists it.
    times, cycles = history.times[rows], history.cycles
    cycle = np.searchsorted(cycles.onsets, times)
    hours = (times - np.r_[ALWAYS, cycles.ends][cycle].astype(float)).clip(0) / NANOSECONDS_PER_HOUR
    hours[(cycle == 0) | cycles.unobserved(times + cycles.delay)] = np.nan
    found = (
        EruptionSignature.fit(
            {mark: sizes[rows] for mark, sizes in _marks(history).items() if mark[0] == stream},
            cycle,
            hours,
            step_hours=history.scales.step / HOUR,
            usual_repose_hours=usual_repose_hours,
        )
        for stream in history.streams
    )
    return [signature for signature in found if signature]


def _marks(history: History) -> dict[Mark, np.ndarray]:
    def compute() -> dict[Mark, np.ndarray]:
        scales, levels = history.scales, history.preparation.standardised(history.clean)
        step, widest = -(-scales.step // scales.interval), max(1, scales.window // scales.interval // 2)
        return {
            (stream, width, kind): sizes
            for stream in history.streams
            for width in MARK_WIDTHS
            if width <= widest
            for kind, sizes in measure_marks(levels[stream].to_numpy(), history.window_ends, width, step).items()
        }

    return history.memo.get("eruption marks", compute)
