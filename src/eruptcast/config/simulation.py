"""The simulated geyser. The defaults give a record of Steamboat's size."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import Field

from eruptcast.config.base import Duration, Moment, Settings


class SimulationSettings(Settings):
    """The keys under `site.simulation`."""

    seed: int | None = Field(None, ge=0)
    """The run's own seed by default."""
    start: Moment = datetime(2000, 3, 1, tzinfo=UTC)
    length: Duration = timedelta(days=305)
    interval: Duration = timedelta(minutes=1)
    mean_repose: Duration = timedelta(hours=222)
    repose_variation: float = Field(0.7, gt=0, le=3)
    """Deviation of the reposes over their mean. At 1 the eruptions are memoryless."""
    precursor_strength: float = Field(1.0, ge=0, le=2)
    precursor_length: Duration = timedelta(hours=30)
    precursor_share: float = Field(0.85, ge=0, le=1)
    """The share of eruptions that have a precursor."""
    precursor_stream: Literal["rsam", "mf", "hf"] = "mf"
    precursor_period_rows: float = Field(7.0, ge=2.5)
    """The period of the pulsing that the precursor adds to the stream's texture."""
    gap_share: float = Field(0.02, ge=0, le=0.9)
    earthquakes_per_day: float = Field(0.7, ge=0)
