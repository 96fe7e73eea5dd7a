"""An expert for sites whose eruptions come in clusters."""

from typing import Self

import numpy as np

from eruptcast.feature_extraction.cycle import NANOSECONDS_PER_HOUR
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.experts.analogues import learnt_onsets
from eruptcast.forecasting.experts.reposes import Clock, hours_survived
from eruptcast.forecasting.experts.student import preceding
from eruptcast.forecasting.history import History
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs

_REMEMBERED = 30
_DECAY_HORIZONS = np.array([1 / 16, 1 / 4, 1, 4, 16])
_PRIOR_ONSETS = 0.1
_ITERATIONS = 40


class SelfExciting(Clock):
    """A Hawkes process: a steady rate, to which each onset adds a rate that dies away.

    The added rate is a sum of exponentials, which last from a sixteenth of a horizon to 16 horizons. Their sizes
    are fitted to the training reposes by expectation-maximisation.
    """

    title = "clustering of the recent eruptions"
    needs = Needs(levels=False, onsets=_REMEMBERED)

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        history, decays = inputs.history, _decay_hours(inputs.history)
        ending = learnt_onsets(inputs, labels)
        ending = ending[np.isfinite(history.cycles.reposes[ending])]
        self.rates_ = np.full(len(decays) + 1, np.nan)
        if len(ending) < 2:
            return self
        reposes, excited = history.cycles.reposes[ending, None], _excitement(history)[ending]
        at_onsets = np.c_[np.ones(len(ending)), excited * np.exp(-reposes / decays) / decays]
        exposure = np.c_[reposes, excited * -np.expm1(-reposes / decays)].sum(axis=0)
        rates = len(ending) / exposure / len(exposure)
        for _ in range(_ITERATIONS):
            parts = at_onsets * rates
            rates = ((parts / parts.sum(axis=1, keepdims=True)).sum(axis=0) + _PRIOR_ONSETS) / exposure
        self.rates_ = rates
        return self

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        history, decays = inputs.history, _decay_hours(inputs.history)
        excited = _excitement(history)[history.cycle[inputs.rows]] * np.exp(-hours_survived(inputs)[:, None] / decays)
        hazard = self.rates_[0] * leads
        for size, decay in zip((excited * self.rates_[1:]).T, decays, strict=True):
            hazard = hazard - size[:, None] * np.expm1(-leads / decay)
        return np.exp(-hazard)


def _decay_hours(history: History) -> np.ndarray:
    return np.maximum(history.scales.horizon / HOUR * _DECAY_HORIZONS, history.cycles.resolution / HOUR)


def _excitement(history: History) -> np.ndarray:
    """Cycles by decay times: what is left of the earlier onsets when each cycle begins."""

    def compute() -> np.ndarray:
        gaps = np.diff(history.cycles.onsets, append=history.cycles.onsets[-1:]) / NANOSECONDS_PER_HOUR
        ages = preceding(gaps, _REMEMBERED - 1)[:-1, ::-1].cumsum(axis=1)
        left = [1 + np.nansum(np.exp(-ages / decay), axis=1) for decay in _decay_hours(history)]
        return np.vstack([np.zeros(len(left)), np.column_stack(left)])

    return history.memo.get("excitement", compute)
