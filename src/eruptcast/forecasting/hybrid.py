"""The default model: the mixture of every expert that suits a site."""

from typing import Any

from eruptcast.config.model import ForestSettings
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.experts.amplitude import Amplitude
from eruptcast.forecasting.experts.climatology import Climatology
from eruptcast.forecasting.experts.consensus import Consensus
from eruptcast.forecasting.experts.renewal import Renewal
from eruptcast.forecasting.experts.stack import Stack
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.mixture import Mixture


class Hybrid(Mixture):
    """The baselines, the consensus and the stack, weighted by their track records. It works on a catalogue alone.

    Parameters
    ----------
    experts : dict, optional
        Your own experts or scikit-learn classifiers by name, which join the built-in ones.
    forest : ForestSettings, optional
    seed : int, optional
        As for `Consensus`.
    """

    def __init__(
        self, experts: dict[str, Any] | None = None, forest: ForestSettings | None = None, seed: int | None = None
    ) -> None:
        self.experts, self.forest, self.seed = experts, forest, seed

    def members(self, inputs: Inputs) -> dict[str, tuple[Expert, float]]:
        members: dict[str, tuple[Expert, float]] = {"climatology": (Climatology(), 0.3), "renewal": (Renewal(), 1.0)}
        if inputs.streams:
            members["amplitude"] = (Amplitude(), 1.0)
            members["consensus"] = (Consensus(self.forest, self.seed), 1.0)
            members["stack"] = (Stack(self.forest, self.seed), 1.0)
        return members | super().members(inputs)
