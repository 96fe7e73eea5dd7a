"""Clocks of time: the next repose is like the recent ones. They need no fitting, and read the catalogue alone."""

import numpy as np

from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.expert import Expert, Prediction
from eruptcast.forecasting.experts.repose_curves import ReposeCurves
from eruptcast.forecasting.experts.student import effective_count, error_spread, fit_student, preceding, recency
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs

PRIOR_LOG_SPREAD = 0.25
"""The spread of the log repose that is assumed before any is seen. It counts as one cycle."""
SURPRISE = 0.05
"""The share of a distribution that is kept for a repose unlike any before."""
_LATEST, _REMEMBERED = 10, 30


class Clock(Expert):
    """An expert whose probability is read from its own survival curve. A subclass writes `survival`."""

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return self.predict(inputs, None).probability

    def predict(self, inputs: Inputs, leads: np.ndarray | None) -> Prediction:
        curve = self.survival(inputs, np.r_[inputs.scales.horizon / HOUR, () if leads is None else leads])
        return Prediction(1 - curve[:, 0], None if leads is None else curve[:, 1:])


def hours_survived(inputs: Inputs) -> np.ndarray:
    """The length that each time's repose is known to exceed. Reposes are whole rows, so that is half a row less."""
    return inputs.elapsed_hours - inputs.history.cycles.resolution / HOUR / 2


class ReposeClock(Clock):
    """A distribution for each cycle's repose, from the reposes before it. Censored ones are left out."""

    online = True
    needs = Needs(levels=False, onsets=_REMEMBERED + 1)

    def curves(self, log_reposes: np.ndarray) -> ReposeCurves:
        """A row for each cycle, from the log reposes that end at each onset."""
        raise NotImplementedError

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        history = inputs.history
        curves = history.memo.get(type(self).__name__, lambda: self.curves(np.log(history.cycles.reposes)))
        return curves.survival(history.cycle[inputs.rows], hours_survived(inputs), leads)


class LatestReposes(ReposeClock):
    """A Student distribution of the last two or three log reposes, for a site that has fallen into a rhythm."""

    title = "the last few reposes"
    needs = Needs(levels=False, onsets=_LATEST + 1)

    def curves(self, log_reposes: np.ndarray) -> ReposeCurves:
        centre, spread = fit_student(preceding(log_reposes, _LATEST), recency(_LATEST, 1.5), PRIOR_LOG_SPREAD)
        return ReposeCurves.smooth(centre[:, None], np.ones((len(centre), 1)), centre, spread, SURPRISE)


class UsualReposes(ReposeClock):
    """A kernel estimate of the log reposes, which fade over 8 cycles. It can have two modes, or a long tail."""

    title = "the usual reposes"

    def curves(self, log_reposes: np.ndarray) -> ReposeCurves:
        earlier = preceding(log_reposes, _REMEMBERED)
        weights = np.isfinite(earlier) * recency(_REMEMBERED, 8)
        centre, spread = fit_student(earlier, weights, PRIOR_LOG_SPREAD)
        return ReposeCurves.smooth(earlier, weights, centre, bandwidth(spread, weights), SURPRISE)


class DriftingReposes(ReposeClock):
    """The level of the last few log reposes, with a kernel estimate of how far that level has missed before."""

    title = "the drift of the reposes"
    needs = Needs(levels=False, onsets=_REMEMBERED + _LATEST + 1)

    def curves(self, log_reposes: np.ndarray) -> ReposeCurves:
        centre, _ = fit_student(preceding(log_reposes, _LATEST), recency(_LATEST, 2), PRIOR_LOG_SPREAD)
        errors = preceding(log_reposes - centre[:-1], _REMEMBERED)
        weights = np.isfinite(errors) * recency(_REMEMBERED, 10)
        spread = np.where(weights.any(axis=1), error_spread(errors, weights, PRIOR_LOG_SPREAD), np.nan)
        # The errors are drawn in a little, as the kernels add a spread of their own.
        return ReposeCurves.smooth(
            centre[:, None] + 0.8 * errors, weights, centre, bandwidth(spread, weights), SURPRISE
        )


def bandwidth(spread: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scott's rule."""
    return spread * effective_count(weights).clip(1) ** -0.2
