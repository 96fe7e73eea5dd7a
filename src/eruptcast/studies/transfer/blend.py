"""A pooled model and a site's own, in a mean that leans to the local one as its eruptions accrue."""

import numpy as np

from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.consensus.voter import Voter
from eruptcast.forecasting.expert import Driver, Expert, Prediction
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.predictor import Predictor


class Blend(Expert):
    """The weighted mean of two fitted consensus models."""

    def __init__(self, pooled: Expert, local: Expert, weight: float) -> None:
        self.pooled, self.local, self.weight = pooled, local, weight

    @property
    def needs(self) -> Needs:
        return Needs.of_all([self.pooled.needs, self.local.needs])

    @property
    def voters(self) -> list[Voter]:
        return [*self.pooled.voters, *self.local.voters]

    def predict(self, inputs: Inputs, leads: np.ndarray | None) -> Prediction:
        pooled, local = self.pooled.predict(inputs, None), self.local.predict(inputs, None)
        assert pooled.score is not None and local.score is not None
        probability = (1 - self.weight) * pooled.probability + self.weight * local.probability
        return Prediction(probability, score=(1 - self.weight) * pooled.score + self.weight * local.score)

    def explain(self, inputs: Inputs, base_rate: float) -> list[Driver]:
        return self.pooled.explain(inputs, base_rate)


def blend(pooled: Predictor, local: Predictor, pool_worth: float) -> Predictor:
    """With ``pool_worth`` local eruptions, the two weigh the same."""
    theirs, own = pooled.parameters, local.parameters
    weight = own.n_eruptions / (own.n_eruptions + pool_worth)
    base_rate = (1 - weight) * theirs.base_rate + weight * own.base_rate
    threshold = (1 - weight) * theirs.alerts.threshold + weight * own.alerts.threshold
    changes = {"base_rate": base_rate, "alerts": AlertRule.at(threshold, base_rate, theirs.alerts.hold)}
    return Predictor(Blend(pooled.expert, local.expert, weight), theirs.model_copy(update=changes))
