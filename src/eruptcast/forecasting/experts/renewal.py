"""The renewal baseline of the Steamboat paper: the chance that a repose ends, given that it has lasted this long."""

from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from eruptcast.config.base import Settings
from eruptcast.data.grid import nanoseconds
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.folds import eruptions_in, next_eruption
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs

_SHAPES = (0.1, 25.0)
MIN_PROBABILITY = 1e-4


class Frechet(Settings):
    """A Fréchet distribution of reposes."""

    shape: float
    scale_hours: float

    def survival(self, elapsed_hours: np.ndarray, lead_hours: np.ndarray | float) -> np.ndarray:
        """``S(elapsed + lead) / S(elapsed)``."""
        with np.errstate(divide="ignore", over="ignore"):
            now, later = (
                -np.expm1(-((hours / self.scale_hours) ** -self.shape))
                for hours in (elapsed_hours, elapsed_hours + lead_hours)
            )
        return later / now

    def probability(self, elapsed_hours: np.ndarray, horizon_hours: float) -> np.ndarray:
        """The chance of an onset within the horizon."""
        return (1 - self.survival(elapsed_hours, horizon_hours)).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)


def fit_frechet(reposes_hours: np.ndarray) -> Frechet | None:
    """The maximum-likelihood fit, or None for fewer than two reposes."""
    from scipy.optimize import brentq

    logs = -np.log(reposes_hours[reposes_hours > 0])
    if len(logs) < 2:
        return None

    def slope(shape: float) -> float:
        return float(1 / shape + logs.mean() - (softmax(shape * logs) * logs).sum())

    low, high = _SHAPES
    shape = high if slope(high) > 0 else low if slope(low) < 0 else brentq(slope, low, high)
    return Frechet(shape=shape, scale_hours=np.exp((np.log(len(logs)) - logsumexp(shape * logs)) / shape))


class Renewal(Expert):
    """A Fréchet distribution fitted to past reposes. With too few, or no earlier onset, it is the base rate."""

    title = "time since the last eruption"
    needs = Needs(levels=False, onsets=1)

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        cycles = inputs.history.cycles
        before_the_record = np.arange(next_eruption(Inputs(inputs.history, np.array([0])))[0])
        ending = np.union1d(before_the_record, eruptions_in(inputs, labels))
        self.frechet_ = fit_frechet(cycles.reposes_of(nanoseconds(cycles.catalogue.onsets))[ending])
        self.base_rate_ = float(labels.mean())
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        if self.frechet_ is None:
            return np.full(len(inputs), self.base_rate_)
        probability = self.frechet_.probability(inputs.elapsed_hours, inputs.scales.horizon / HOUR)
        return np.nan_to_num(probability, nan=self.base_rate_)

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray | None:
        return None if self.frechet_ is None else self.frechet_.survival(inputs.elapsed_hours[:, None], leads)
