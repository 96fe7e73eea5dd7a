"""Every key that the command line accepts."""

from collections.abc import Sequence
from pathlib import Path

from eruptcast.config.compose import compose
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.studies.stress.settings import StressConfig
from eruptcast.studies.templates.settings import TemplateConfig
from eruptcast.studies.transfer.settings import TransferConfig
from eruptcast.tuning.settings import RegimeSweepConfig


class FullConfig(RegimeSweepConfig, TransferConfig, TemplateConfig, MonitorConfig, StressConfig):
    """The shared keys, and the section of each command."""


def compose_config(overrides: Sequence[str] = (), config_dir: str | Path | None = None) -> FullConfig:
    """The packaged presets, then the files of ``config_dir``, then the ``key=value`` overrides."""
    return compose(FullConfig, overrides, config_dir)
