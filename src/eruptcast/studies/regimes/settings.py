"""The keys of the `regimes` command."""

from typing import Literal

from pydantic import Field

from eruptcast.config.core import Config
from eruptcast.config.regime_map import MapSettings


class RegimeSettings(MapSettings):
    """The keys under `regimes`."""

    mode: Literal["retrospective", "causal"] = "retrospective"
    """Which of the two analyses gives the result's `regimes`."""
    n_seeds: int = Field(5, ge=2, le=100)
    """The refits over which stability is measured."""
    names: dict[str, str] = Field(default_factory=dict)
    """Your names for the types, as `B: pressurisation`."""
    tune: bool = False
    """Search the settings first, with `sweep.trials` trials."""
    simulated_states: int = Field(3, ge=1, le=6)
    """The states of the record that is simulated when no site is given. 1 is a stationary record."""


class RegimeConfig(Config):
    """The keys that `regimes` reads."""

    regimes: RegimeSettings = RegimeSettings()
