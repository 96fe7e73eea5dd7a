"""The robustness studies."""

from typing import Literal

from pydantic import Field, PositiveInt

from eruptcast.config.base import Duration, Settings
from eruptcast.config.core import Config

Study = Literal["training_size", "classifier_count", "interval", "faults"]


class StressSettings(Settings):
    """The keys under `stress`."""

    studies: tuple[Study, ...] = Field(("training_size", "classifier_count", "interval", "faults"), min_length=1)
    draws: int = Field(5, ge=2, le=100)
    """Repeats of each case, with other eruptions, seeds or faults."""
    classifier_counts: tuple[PositiveInt, ...] = Field((1, 3, 10, 30, 100, 300), min_length=1)
    intervals: tuple[Duration, ...] | None = None
    """By default the record's own, and ten times it, or the nearest that the window and step allow."""


class StressConfig(Config):
    """The keys that `stress` reads."""

    stress: StressSettings = StressSettings()
