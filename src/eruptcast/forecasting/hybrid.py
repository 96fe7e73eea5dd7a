"""The default model: the mixture of every expert that suits a site."""

from collections.abc import Callable
from typing import Any

from eruptcast.config.model import ForestSettings
from eruptcast.errors import UserError
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.experts.amplitude import Amplitude
from eruptcast.forecasting.experts.analogues import Analogues, facts_given
from eruptcast.forecasting.experts.climatology import Climatology
from eruptcast.forecasting.experts.clusters import SelfExciting
from eruptcast.forecasting.experts.consensus import Consensus
from eruptcast.forecasting.experts.levels import Recharge, Unrest, UnrestAndTime
from eruptcast.forecasting.experts.recovery import AccumulationClock, LevelAndTimeClock, LevelClock
from eruptcast.forecasting.experts.renewal import Renewal
from eruptcast.forecasting.experts.reposes import DriftingReposes, LatestReposes, UsualReposes
from eruptcast.forecasting.experts.stack import Stack
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.mixture import Mixture

# The streams share each prior, so that adding streams does not crowd out the experts of the catalogue.
_FOR_EACH_STREAM: dict[str, tuple[Callable[[str], Expert], float]] = {
    "recovery": (LevelClock, 1.0),
    "recovery_and_time": (LevelAndTimeClock, 2.0),
    "accumulation": (AccumulationClock, 1.0),
    "unrest": (Unrest, 4.0),
    "recharge": (Recharge, 2.0),
}
_OWN_PRIOR = 4.0


class Hybrid(Mixture):
    """The baselines, the consensus, and clocks of time and of recovery, weighted by their track records.

    Its experts follow from the record: some for each stream, and one for each column of the catalogue. It works on
    a catalogue alone.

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
        facts, streams = facts_given(inputs), inputs.streams
        members: dict[str, tuple[Expert, float]] = {
            "climatology": (Climatology(), 2.0),
            "renewal": (Renewal(), 2.0),
            "latest_reposes": (LatestReposes(), 1.0),
            "drifting_reposes": (DriftingReposes(), 1.0),
            "usual_reposes": (UsualReposes(), 1.0),
            "after_repose": (Analogues(), 1.0),
            "clusters": (SelfExciting(), 0.5),
        }
        members |= {f"after/{fact}": (Analogues(fact), 1 / len(facts)) for fact in facts}
        if streams:
            members["amplitude"] = (Amplitude(), 4.0)
            members["consensus"] = (Consensus(self.forest, self.seed), 2.0)
            members["stack"] = (Stack(self.forest, self.seed), 2.0)
            members["unrest_and_time"] = (UnrestAndTime(), 1.0)
        for name, (kind, prior) in _FOR_EACH_STREAM.items():
            members |= {f"{name}/{stream}": (kind(stream), prior / len(streams)) for stream in streams}
        if taken := [name for name in self.experts or {} if name in members]:
            raise UserError(f"The hybrid has an expert of its own named {taken[0]!r}. Give yours another name.")
        return members | {name: (expert, _OWN_PRIOR) for name, expert in (self.experts or {}).items()}
