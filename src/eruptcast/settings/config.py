"""Every key that a command accepts."""

from pathlib import Path

from pydantic import Field, field_validator

from eruptcast.settings.base import Settings
from eruptcast.settings.cache import CacheSettings
from eruptcast.settings.cluster import ClusterSettings
from eruptcast.settings.forecast import ForecastSettings
from eruptcast.settings.monitor import MonitorSettings
from eruptcast.settings.promotion import PromoteSettings
from eruptcast.settings.regimes import RegimeSettings
from eruptcast.settings.site import SiteSettings
from eruptcast.settings.stress import StressSettings
from eruptcast.settings.sweep import SweepSettings
from eruptcast.settings.templates import TemplateSettings
from eruptcast.settings.transfer import TransferSettings
from eruptcast.settings.validation import ValidationSettings
from eruptcast.settings.waveforms import IngestSettings


class UiSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(5000, ge=1, le=65535)


class Config(ForecastSettings):
    site: SiteSettings = SiteSettings()
    ingest: IngestSettings = IngestSettings()
    validation: ValidationSettings = ValidationSettings()
    cache: CacheSettings = CacheSettings()
    cluster: ClusterSettings = ClusterSettings()

    ui: UiSettings = UiSettings()
    stress: StressSettings = StressSettings()
    sweep: SweepSettings = SweepSettings()
    promote: PromoteSettings = PromoteSettings()
    monitor: MonitorSettings = MonitorSettings()
    templates: TemplateSettings = TemplateSettings()
    transfer: TransferSettings = TransferSettings()
    regimes: RegimeSettings = RegimeSettings()

    model_uri: str | None = None
    output: Path | None = None
    n_jobs: int = -1
    """Cores to use; -1 is all of them."""

    @field_validator("n_jobs")
    @classmethod
    def _some_cores(cls, n_jobs: int) -> int:
        if n_jobs == 0:
            raise ValueError("give a number of cores, or -1 for all")
        return n_jobs
