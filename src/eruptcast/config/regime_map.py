"""How tremor regimes are found."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from eruptcast.config.base import Duration, Settings


class MapSettings(Settings):
    """All that decides a map and the regimes that are read from it."""

    streams: str | tuple[str, ...] | None = None
    """By default the 2-5 Hz RSAM, or every stream of a table that has none."""
    window: Duration | None = None
    """By default `scales.window`, or else 12 hours."""
    weighting: Literal["persistence", "equal"] = "persistence"
    """`persistence` favours the features that hold their value for days. `equal` is the paper's."""
    map_size: int = Field(5, ge=2, le=30)
    """Neurons along each side."""
    k: int | None = Field(None, ge=2, le=30)
    """By default a vote among 4 to 10."""
    min_persistence: float = Field(0.35, ge=0, lt=1)
    """Two clusters are joined if time separates them less than this: 0 is as by chance, and 1 wholly. 0 joins none."""
    bandwidth: Duration = timedelta(days=2)
    """The standard deviation of the density's Gaussian kernel."""
    min_length: Duration = timedelta(days=5)
    """The data that a regime needs. A gap of this length ends one."""
