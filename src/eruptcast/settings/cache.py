"""Where computed features and ingested days are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field

from eruptcast.settings.base import Settings


class CacheSettings(Settings):
    enabled: bool = True
    folder: Path | None = None
    """By default `$ERUPTCAST_CACHE`, or else the user's cache folder."""
    limit_gb: float = Field(10.0, gt=0)

    @property
    def root(self) -> Path:
        return Path(
            self.folder or os.environ.get("ERUPTCAST_CACHE") or user_cache_path("eruptcast")
        ).expanduser()
