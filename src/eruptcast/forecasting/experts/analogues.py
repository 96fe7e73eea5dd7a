"""The reposes that followed eruptions like the last one: as long, as large, or after as long a repose."""

from typing import Self

import numpy as np

from eruptcast.forecasting.experts.repose_curves import ReposeCurves
from eruptcast.forecasting.experts.reposes import PRIOR_LOG_SPREAD, SURPRISE, Clock, bandwidth, hours_survived
from eruptcast.forecasting.experts.student import effective_count, fit_student, recency
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs

_MOST_ANALOGUES, _FEWEST_ANALOGUES = 400, 3
_LEAST_HALF_LIFE_CYCLES = 15
_SLOPE_RIDGE = 3.0
_NARROWING = 0.6
_SAME_LOG_RATIO = 0.01


class Analogues(Clock):
    """A kernel estimate of the log repose, from training eruptions that resemble the last one.

    Each counts by how near its value is to the last eruption's, and is moved along the local trend of repose
    against value. With few eruptions that is a regression. With many it follows a curve or a step, such as Old
    Faithful's short and long eruptions.

    Parameters
    ----------
    fact : str, optional
        `duration`, or a numeric column of the catalogue. By default, the repose before the eruption.
    """

    def __init__(self, fact: str | None = None) -> None:
        self.fact = fact

    @property
    def title(self) -> str:
        return f"the last eruption's {self.fact}" if self.fact else "what followed reposes like the last"

    @property
    def needs(self) -> Needs:
        return Needs(levels=False, onsets=2, facts=(self.fact,) if self.fact else ())

    @property
    def facts(self) -> tuple[str, ...]:
        return (self.fact,) if self.fact and len(self.values_) else ()

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        cycles = inputs.history.cycles
        ending = learnt_onsets(inputs, labels)
        ending = ending[ending > 0]
        values = cycles.previous(self.fact, cycles.onsets[ending]) if self.fact else cycles.reposes[ending - 1]
        known = np.flatnonzero(np.isfinite(values + cycles.reposes[ending]))[-_MOST_ANALOGUES:]
        values, reposes = values[known], cycles.reposes[ending][known]
        if len(known) < _FEWEST_ANALOGUES or not np.ptp(values) or (self.fact and _restates(values, reposes)):
            values = reposes = np.empty(0)
        self.values_, self.log_reposes_ = values, np.log(reposes)
        return self

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        history = inputs.history
        last = (
            inputs.previous(self.fact)
            if self.fact
            else np.r_[np.nan, history.cycles.reposes][history.cycle[inputs.rows]]
        )
        known, curve = np.isfinite(last), np.full((len(inputs), len(leads)), np.nan)
        if len(self.values_) and known.any():
            distinct, row = np.unique(last[known].clip(self.values_.min(), self.values_.max()), return_inverse=True)
            curve[known] = self._curves(distinct).survival(row, hours_survived(inputs)[known], leads)
        return curve

    def _curves(self, last: np.ndarray) -> ReposeCurves:
        values, count = self.values_, len(self.values_)
        if values.min() > 0:
            values, last = np.log(values), np.log(last)
        else:  # as near a logarithm as zeros and signs allow, so that one huge value does not make the rest alike
            usual = np.median(np.abs(values[values != 0]))
            values, last = np.arcsinh(values / usual), np.arcsinh(last / usual)
        distance = (values - last[:, None]) / (2 * values.std() * count**-0.25)
        # The second nearest counts as a whole eruption, so that a value unlike any has analogues too.
        squares = distance**2
        nearness = np.exp(-(squares - np.partition(squares, 1, axis=1)[:, 1:2]).clip(0) / 2)
        weights = nearness * recency(count, max(_LEAST_HALF_LIFE_CYCLES, count / 2))
        offset = distance - (weights * distance).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        slope = (weights * offset * self.log_reposes_).sum(axis=1) / ((weights * offset**2).sum(axis=1) + _SLOPE_RIDGE)
        moved = self.log_reposes_ - slope[:, None] * distance
        centre, spread = fit_student(moved, weights, PRIOR_LOG_SPREAD)
        surprise = np.minimum(1 / (effective_count(weights) + 1), SURPRISE)
        return ReposeCurves.smooth(moved, weights, centre, _NARROWING * bandwidth(spread, weights), surprise)


def facts_given(inputs: Inputs) -> list[str]:
    """The catalogue's columns, and `duration`, that have had different values by the last of these times."""
    cycles = inputs.history.cycles
    known = cycles.facts_known_at <= inputs.history.times[inputs.rows[-1]]
    return [name for name, values in cycles.facts.items() if len(np.unique(values[known & np.isfinite(values)])) > 1]


def learnt_onsets(inputs: Inputs, labels: np.ndarray) -> np.ndarray:
    """The places in `Cycles.onsets` of the onsets that follow a pre-eruptive training time, or precede the record."""
    history = inputs.history
    following = np.searchsorted(history.cycles.onsets, history.times[inputs.rows[labels == 1]])
    return np.union1d(np.arange(history.cycle[0]), following[following < len(history.cycles.onsets)])


def _restates(values: np.ndarray, reposes: np.ndarray) -> bool:
    """Whether a column is the following repose itself, in some unit. Nobody knew that when the eruption ended."""
    if values.min() <= 0:
        return False
    ratios = np.log(values / reposes)
    apart, varied = (np.median(np.abs(logs - np.median(logs))) for logs in (ratios, np.log(reposes)))
    return bool(apart < min(_SAME_LOG_RATIO, varied / 10))
