"""The gates that a version must pass to become the champion."""

from pydantic import Field

from eruptcast.config.base import Settings


class PromoteSettings(Settings):
    """The limits of the gates, and the override that passes them."""

    min_eruptions: int = Field(5, ge=1)
    """Held-out eruptions."""
    max_p_value: float = Field(0.05, gt=0, le=1)
    min_brier_skill: float = 0.0
    """The skill against climatology must be above this."""
    baseline_margin: float = Field(0.0, ge=0)
    """How far the Brier skill may fall below that of the best baseline."""
    max_calibration_error: float = Field(0.1, gt=0, le=1)
    max_bias: float = Field(2.0, ge=1)
    """The factor by which the mean probability may differ from the observed rate."""
    max_coverage_error: float = Field(0.05, ge=0, le=1)
    """How far the share of onsets inside the 50% or 90% span may be from that, beyond sampling error."""
    champion_margin: float = Field(0.01, ge=0)
    """How far the Brier skill may fall below the champion's, on the times that both forecast."""
    min_stability: float = Field(0.6, ge=0, le=1)
    """For a regime model, which has no skill to test: the agreement of its clusters across seeds."""
    reason: str | None = Field(None, max_length=1000)
    """Goes into the history. An override needs one."""
    override: bool = False
