"""Small logistic models of where the streams' levels stand among those of training."""

from datetime import timedelta
from typing import Self

import numpy as np
from scipy.special import expit

from eruptcast.feature_extraction.cycle import BACKGROUND_HORIZONS
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.experts.reposes import UsualReposes
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.logistic import fit_logistic
from eruptcast.forecasting.needs import Needs

_HALF_LIFE_CYCLES, _REMEMBERED = 8, 50
_MOST_QUIET_ROWS, _MOST_KNOTS = 2000, 64
_BURSTS_PER_HORIZON = 16


class PercentileRegression(Expert):
    """A logistic regression on the percentiles of some measures, which no spike or change of units can upset.

    Recent cycles count most. A subclass writes `measures`.
    """

    ridge = 1.0
    """In eruptions."""
    horizon_ = timedelta(0)

    def measures(self, inputs: Inputs) -> np.ndarray:
        """Times by measures."""
        raise NotImplementedError

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        cycle = inputs.history.cycle[inputs.rows]
        age = cycle[labels == 1][-1] - cycle
        quiet, eruptive = (np.flatnonzero((age < _REMEMBERED) & (labels == label)) for label in (0, 1))
        stride = max(1, -(-len(quiet) // _MOST_QUIET_ROWS))
        kept = np.union1d(quiet[::stride], eruptive)
        measures, labels = self.measures(inputs[kept]), labels[kept]
        counts = np.where(labels == 1, 1.0, stride)
        weights = counts * 0.5 ** (age[kept].clip(0) / _HALF_LIFE_CYCLES) * (inputs.scales.step / inputs.scales.horizon)
        self.horizon_ = inputs.scales.horizon
        self.scales_ = [_percentile_scale(values, counts) for values in measures.T]
        self.regression_ = fit_logistic(self._percentiles(measures), labels, weights, self.ridge)
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return expit(self.regression_.log_odds(self._percentiles(self.measures(inputs))))

    def _percentiles(self, measures: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [np.interp(values, *scale) for values, scale in zip(measures.T, self.scales_, strict=True)]
        )


class Recharge(PercentileRegression):
    """One stream's level, and how far that is above its level at the last onset.

    Parameters
    ----------
    stream : str
    """

    ridge = 0.3

    def __init__(self, stream: str) -> None:
        self.stream = stream

    @property
    def title(self) -> str:
        return f"the level of {self.stream}, against that at the last onset"

    @property
    def needs(self) -> Needs:
        return Needs(streams=(self.stream,), onsets=2)

    def measures(self, inputs: Inputs) -> np.ndarray:
        features, place = inputs.history.cycle_features, inputs.streams.index(self.stream)
        return np.column_stack([features[name][inputs.rows, place] for name in ("level", "above_last_onset")])


class Unrest(PercentileRegression):
    """One stream's latest burst, its level, its background, and its level above that background.

    Parameters
    ----------
    stream : str
    """

    def __init__(self, stream: str) -> None:
        self.stream = stream

    @property
    def title(self) -> str:
        return f"the level of {self.stream}, from its latest rows to its background"

    @property
    def needs(self) -> Needs:
        return Needs(streams=(self.stream,), onsets=0, background=BACKGROUND_HORIZONS * self.horizon_)

    def measures(self, inputs: Inputs) -> np.ndarray:
        return np.column_stack([matrix[:, inputs.streams.index(self.stream)] for matrix in _spans(inputs)])


class UnrestAndTime(PercentileRegression):
    """The measures of `Unrest` for every stream, with the forecast of `UsualReposes`."""

    title = "the levels of all the streams, with the usual reposes"

    @property
    def needs(self) -> Needs:
        return Needs(onsets=UsualReposes.needs.onsets, cycles=0, background=BACKGROUND_HORIZONS * self.horizon_)

    def measures(self, inputs: Inputs) -> np.ndarray:
        return np.column_stack([*_spans(inputs), UsualReposes().forecast(inputs).clip(0.002, 0.98)])


def _spans(inputs: Inputs) -> list[np.ndarray]:
    """Each as times by streams."""
    history, scales = inputs.history, inputs.scales
    burst = history.medians(min(scales.horizon / _BURSTS_PER_HORIZON, scales.window))[inputs.rows]
    level, anomaly = history.levels[inputs.rows], history.cycle_features["anomaly"][inputs.rows]
    return [burst, level, (level - anomaly).round(9), anomaly]


def _percentile_scale(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Some of the distinct values, and below them their percentiles. A tie counts half."""
    known = np.isfinite(values)
    if not known.any():
        return np.zeros((2, 1))
    knots, which = np.unique(values[known], return_inverse=True)
    mass = np.bincount(which, counts[known])
    percentiles = (mass.cumsum() - mass / 2) / mass.sum()
    kept = np.unique(np.searchsorted(percentiles, np.linspace(0, 1, _MOST_KNOTS)).clip(max=len(knots) - 1))
    kept = np.union1d(kept, (kept - 1).clip(0))
    return np.array([knots[kept], percentiles[kept]])
