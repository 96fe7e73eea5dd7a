"""The forecast that knows nothing but how often the site erupts."""

from typing import Self

import numpy as np

from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs


class Climatology(Expert):
    """The share of training times that had an onset within the horizon. Skill is measured against it."""

    title = "how often the site erupts"
    needs = Needs(levels=False, onsets=0)

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        self.base_rate_ = float(labels.mean())
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return np.full(len(inputs), self.base_rate_)

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray:
        return np.tile((1 - self.base_rate_) ** (leads / (inputs.scales.horizon / HOUR)), (len(inputs), 1))
