"""Where computed features, ingested days and downloads are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field

from eruptcast.config.base import Settings


class CacheSettings(Settings):
    """The `cache` keys. Anything in the cache can be made or fetched again."""

    enabled: bool = True
    folder: Path | None = None
    """By default `$ERUPTCAST_CACHE`, or else the user's cache folder."""
    limit_gb: float = Field(10.0, gt=0)
    """Past this size, the features used least recently are dropped."""
    waveforms_gb: float = Field(20.0, ge=0)
    """The same for the raw waveforms of FDSN services."""
    clear: bool = False
    """Makes the `cache` command empty it."""

    @property
    def root(self) -> Path:
        """The folder in use."""
        return Path(self.folder or os.environ.get("ERUPTCAST_CACHE") or user_cache_path("eruptcast")).expanduser()


def kernel_folder() -> Path:
    """Where compiled kernels are kept. They belong to the machine, so `cache.folder` does not move them."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("eruptcast")) / "kernels"
