"""The sites and pools of a transfer study."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from eruptcast.config.base import Duration, Settings
from eruptcast.config.core import Config
from eruptcast.config.site import SiteSettings

WORLD = "world"
"""The pool of every site."""


class PoolSimulationSettings(Settings):
    """The pool that is studied when no sites are listed."""

    n_sites: int = Field(10, ge=3, le=100)
    mean_length: Duration = timedelta(days=120)
    mean_eruptions: float = Field(3.0, ge=1, le=1000)
    shared: float = Field(0.8, ge=0, le=1)
    """The share of sites whose precursor is that of a family, magmatic or phreatic. Each other site has its own."""
    precursor_strength: float = Field(1.0, ge=0, le=2)
    precursor_length: Duration = timedelta(hours=36)


class TransferSettings(Settings):
    """The keys under `transfer`."""

    sites: dict[str, SiteSettings] = Field(default_factory=dict)
    """One for each volcano, by name, with the keys of `site`."""
    simulation: PoolSimulationSettings = PoolSimulationSettings()
    pool: str = WORLD
    """The pool whose scores head the run, and whose model is registered: `world` or a tag."""
    sources: Literal["all", "chosen"] = "all"
    """Whether that model learns from all of the pool, or from the volcanoes that a nested loop chooses."""
    studies: tuple[Literal["pools", "tailored", "chosen", "blended", "curve"], ...] = (
        "pools",
        "tailored",
        "chosen",
        "blended",
        "curve",
    )
    windows: int = Field(48, ge=4, le=2000)
    """The pre-eruptive windows that each volcano brings to training. It brings five times as many quiet ones."""
    tailored_eruptions: int = Field(4, ge=3)
    """A volcano with this many eruptions also gets a model of its own."""
    pool_worth: float = Field(5.0, gt=0)
    """With this many local eruptions, a blend weighs the local model and the pooled one equally."""


class TransferConfig(Config):
    """The keys that `transfer` reads."""

    transfer: TransferSettings = TransferSettings()
