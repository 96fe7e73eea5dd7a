"""The amplitude baseline of the Steamboat paper."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
from scipy.special import expit

from eruptcast.errors import UserError
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.logistic import Logistic, fit_logistic
from eruptcast.forecasting.needs import Needs

AMPLITUDE_SPAN = timedelta(hours=6)
_MOST_KEPT = 2048


@dataclass(frozen=True, eq=False)
class PercentileModel:
    """A logistic regression on where a value falls among those of training."""

    reference: np.ndarray
    """Training's values in order, thinned evenly if they are many."""
    regression: Logistic
    brier_ratio: float
    """Its Brier score in training, over that of the base rate."""

    @classmethod
    def fit(cls, values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Self:
        """Weights are in eruptions. A missing value counts as an average one."""
        reference = np.sort(values[np.isfinite(values)])
        if len(reference) > _MOST_KEPT:
            reference = reference[np.linspace(0, len(reference) - 1, _MOST_KEPT).round().astype(int)]
        seen = _percentile(values, reference)
        regression, rate = fit_logistic(seen, labels, weights, ridge=0.1), np.average(labels, weights=weights)
        brier = np.average((expit(regression.log_odds(seen)) - labels) ** 2, weights=weights)
        return cls(reference, regression, float(brier / max(rate * (1 - rate), 1e-12)))

    def probability(self, values: np.ndarray) -> np.ndarray:
        """NaN stays NaN."""
        chance = expit(self.regression.log_odds(_percentile(values, self.reference)))
        return np.where(np.isnan(values), np.nan, chance)


class Amplitude(Expert):
    """A stream's median over the last 6 hours, as a percentile of training's, turned into a probability.

    Parameters
    ----------
    stream : str, optional
        By default, the stream that forecasts the training period best.
    """

    def __init__(self, stream: str | None = None) -> None:
        self.stream = stream

    @property
    def title(self) -> str:
        return f"the amplitude of {getattr(self, 'stream_', self.stream) or 'a stream'}"

    @property
    def needs(self) -> Needs:
        stream = getattr(self, "stream_", self.stream)
        return Needs(onsets=0, streams=stream and (stream,), lookback=getattr(self, "lookback_", timedelta(0)))

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        if self.stream is not None and self.stream not in inputs.streams:
            raise UserError(f"model.stream={self.stream} is not a stream; choose one of {', '.join(inputs.streams)}.")
        weights = np.full(len(labels), inputs.scales.step / inputs.scales.horizon)
        streams = inputs.streams if self.stream is None else [self.stream]
        models = {stream: PercentileModel.fit(_medians(inputs, stream), labels, weights) for stream in streams}
        self.stream_ = min(models, key=lambda stream: models[stream].brier_ratio)
        self.model_ = models[self.stream_]
        self.lookback_ = max(timedelta(0), AMPLITUDE_SPAN - inputs.scales.window)
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return self.model_.probability(_medians(inputs, self.stream_))


def _medians(inputs: Inputs, stream: str) -> np.ndarray:
    return inputs.history.medians(AMPLITUDE_SPAN)[inputs.rows, inputs.streams.index(stream)]


def _percentile(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """As one column, from 0 to 1. A tie counts half."""
    below = np.searchsorted(reference, values, side="left") + np.searchsorted(reference, values, side="right")
    return np.where(np.isnan(values), np.nan, below / (2 * max(1, len(reference))))[:, None]
