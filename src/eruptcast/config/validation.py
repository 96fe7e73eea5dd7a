"""How a forecaster is tested."""

from typing import Literal

from pydantic import Field

from eruptcast.config.base import Duration, Moment, Settings


class ValidationSettings(Settings):
    """The keys under `validation`: how a record is split, and how its scores get their intervals."""

    name: Literal["walk_forward", "holdout", "leave_eruption_out"] = "walk_forward"
    test_start: Moment | None = None
    first_eruptions: int = Field(5, ge=2)
    """Without a `test_start`, a walk forward begins once this many eruptions can be trained on."""
    n_bootstrap: int = Field(1000, ge=100, le=100_000)
    """Draws behind each interval."""
    tolerance: Duration | None = None
    """Adds `onset_hit_rate`: the share of onsets within this of the median that was forecast."""
