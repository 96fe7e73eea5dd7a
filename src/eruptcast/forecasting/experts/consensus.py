"""The papers' model as an expert."""

from typing import Self

import numpy as np

from eruptcast.config.model import ForestSettings
from eruptcast.forecasting.calibration import Isotonic, fit_isotonic
from eruptcast.forecasting.consensus.voter import READS_FEATURES, Voter, fit_voter
from eruptcast.forecasting.expert import Driver, Expert, Prediction
from eruptcast.forecasting.folds import eruptions_in
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs


class Consensus(Expert):
    """Many small classifiers vote on the texture of the streams (Dempsey et al. 2020; Ardid et al. 2025).

    Isotonic regression on out-of-fold votes, and then a moving average, make the share of votes a probability.

    Parameters
    ----------
    forest : ForestSettings, optional
        The number of members, their features and so on. By default, the papers'.
    seed : int, optional
        By default, the forecaster's.
    """

    title = "signal texture (the consensus forest)"
    costly = True
    voter_: Voter
    isotonic_: Isotonic

    def __init__(self, forest: ForestSettings | None = None, seed: int | None = None) -> None:
        self.forest, self.seed = forest, seed

    @property
    def needs(self) -> Needs:
        fitted = hasattr(self, "voter_")
        return READS_FEATURES.model_copy(update={"lookback": self.voter_.lookback}) if fitted else READS_FEATURES

    @property
    def voters(self) -> list[Voter]:
        return [self.voter_]

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        self.voter_, votes = fit_voter(inputs, labels, self.forest or ForestSettings(), self.seed or 0)
        self.isotonic_ = fit_isotonic(votes, labels, len(eruptions_in(inputs, labels)))
        self.held_out = self.voter_.smoothed(self.isotonic_.probability(votes), inputs)
        return self

    def predict(self, inputs: Inputs, leads: np.ndarray | None) -> Prediction:
        votes, longer, places = self.voter_.votes(inputs)
        return Prediction(self.voter_.smoothed(self.isotonic_.probability(votes), longer)[places], score=votes[places])

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return self.predict(inputs, None).probability

    def explain(self, inputs: Inputs, base_rate: float) -> list[Driver]:
        return self.voter_.drivers(inputs)
