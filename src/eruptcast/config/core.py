"""The keys that all commands share."""

from pathlib import Path

from pydantic import Field, field_validator

from eruptcast.config.base import Settings
from eruptcast.config.cache import CacheSettings
from eruptcast.config.cluster import ClusterSettings
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.promotion import PromoteSettings
from eruptcast.config.site import SiteSettings
from eruptcast.config.validation import ValidationSettings
from eruptcast.config.waveforms import IngestSettings


class UiSettings(Settings):
    """Where the MLflow UI listens."""

    host: str = "127.0.0.1"
    port: int = Field(5000, ge=1, le=65535)


class Config(ForecastSettings):
    """A forecaster's settings, its site, and where the work runs. A command adds its own section in a subclass."""

    site: SiteSettings = SiteSettings()
    ingest: IngestSettings = IngestSettings()
    validation: ValidationSettings = ValidationSettings()
    cache: CacheSettings = CacheSettings()
    cluster: ClusterSettings = ClusterSettings()

    ui: UiSettings = UiSettings()
    promote: PromoteSettings = PromoteSettings()

    model_uri: str | None = None
    forecast: str | None = None
    """For `score`: a table of `time` and `probability`."""
    runs: tuple[str, ...] = ()
    """For `compare`: the ids of the runs."""
    suite: str | None = None
    """For `benchmark`: a CSV file whose columns are keys, with a row for each site."""
    run_id: str | None = None
    """For `reproduce`."""
    output: Path | None = None
    n_jobs: int = -1
    """Cores to use; -1 is all of them."""

    @field_validator("n_jobs")
    @classmethod
    def _some_cores(cls, n_jobs: int) -> int:
        if n_jobs == 0:
            raise ValueError("give a number of cores, or -1 for all")
        return n_jobs
