"""How waveforms become streams, and the services that records are fetched from."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import Field, field_validator

from eruptcast.config.base import Duration, Moment, Settings

Band = tuple[float, float]

PAPER_BANDS: dict[str, Band] = {"rsam": (2, 5), "mf": (4.5, 8), "hf": (8, 16)}
REGIME_BANDS: dict[str, Band] = {
    f"rsam_{low:g}-{high:g}": (low, high)
    for low, high in zip(
        (0.01, 0.03, 0.2, 0.5, 1, 1.2, 2, 2, 3.5, 5, 6, 10, 15),
        (15, 0.12, 5, 1.1, 2.9, 5, 5, 6.5, 4, 10, 8, 15, 25),
        strict=True,
    )
}
_DERIVED = {"standard": ("dsar", "entropy"), "papers": ("dsar",), "regimes": ()}
_RESERVED = (*PAPER_BANDS, "dsar", "entropy", "coverage", "time", "eruption")


def settling_s(band: Band) -> float:
    """The seconds in which the slowest ringing of a 4-corner Butterworth band-pass falls by e^8."""
    low, high = band
    return 8 * (high + low) / (2 * math.pi * math.sin(math.pi / 8) * low * (high - low))


class IngestSettings(Settings):
    """The stream recipe."""

    preset: Literal["standard", "papers", "regimes"] = "standard"
    """`papers` is rsam, mf, hf and dsar; `standard` adds entropy; `regimes` is 13 bands."""
    bands: dict[str, Band] = Field(default_factory=dict, max_length=100)
    """More streams, as `name: [low, high]` in Hz."""
    earthquake_filter: bool = False
    min_coverage: float = Field(0.8, gt=0, le=1)
    """The share of an interval that must be measured for it to have a value."""

    @field_validator("bands")
    @classmethod
    def _sound_bands(cls, bands: dict[str, Band]) -> dict[str, Band]:
        for name, (low, high) in bands.items():
            if name.lower() in _RESERVED or "__" in name or not re.fullmatch(r"[^\W\d_][\w.-]*", name):
                raise ValueError(
                    f"{name!r} cannot name a band; use letters, digits and single underscores, "
                    f"and none of {', '.join(_RESERVED)}"
                )
            if not 0 < low < high:
                raise ValueError(f"{name} must be [low, high] in Hz, with 0 < low < high")
            if settling_s((low, high)) > 7200:
                raise ValueError(f"a filter for {name} would ring for over 2 hours; widen or raise the band")
        return bands

    @property
    def all_bands(self) -> dict[str, Band]:
        """The preset's bands, and then the user's."""
        return (REGIME_BANDS if self.preset == "regimes" else PAPER_BANDS) | self.bands

    @property
    def streams(self) -> list[str]:
        """The names of the columns, in order."""
        return [*self.all_bands, *_DERIVED[self.preset]]

    @property
    def default_interval(self) -> timedelta:
        """The interval where `scales.interval` is not given."""
        return timedelta(seconds=10) if self.preset == "regimes" else timedelta(minutes=10)


class FdsnSettings(Settings):
    """The `site.fdsn` keys: a service of waveforms, and how patient to be with it."""

    service: str
    """A data centre's name in ObsPy, or a base URL."""
    settle: Duration = timedelta(days=3)
    """How long data may take to reach the service. Until then a day's gaps are asked for again."""
    retries: int = Field(4, ge=0, le=20)
    backoff_s: float = Field(2.0, ge=0)
    """The wait before the first retry. It doubles each time."""
    timeout: Duration = timedelta(minutes=2)

    @field_validator("service")
    @classmethod
    def _no_password(cls, service: str) -> str:
        if "@" in service:
            raise ValueError("put credentials in ERUPTCAST_FDSN_USER and ERUPTCAST_FDSN_PASSWORD, not the URL")
        return service


class GeyserTimesSettings(Settings):
    """The `site.geysertimes` keys: whose eruptions to fetch."""

    geyser: str
    """The geyser's number or name at GeyserTimes."""
    service: str = "https://www.geysertimes.org"
    since: Moment = datetime(2018, 1, 1, tzinfo=UTC)
    """The start of the catalogue, unless `site.start` is earlier."""
