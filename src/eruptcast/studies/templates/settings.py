"""The search for precursor templates."""

from pydantic import Field

from eruptcast.config.base import Duration, Settings
from eruptcast.config.core import Config
from eruptcast.config.model import FEWEST_POINTS, PAPER_LENGTHS


class TemplateSettings(Settings):
    """The keys under `templates`."""

    lengths: tuple[Duration, ...] = Field(PAPER_LENGTHS, min_length=1, max_length=50)
    min_points: int = Field(FEWEST_POINTS, ge=4, le=100)
    """A length gets a finer step than `scales.step` where it would hold fewer points than this."""
    fdr: float = Field(0.05, gt=0, le=0.5)
    """The false discovery rate of the search, and the level of the tests that follow it."""
    best_share: float = Field(0.05, gt=0, le=1)
    """The share of the significant templates that are counted by length, stream and family."""
    n_shifts: int = Field(19, ge=1, le=999)
    """Shifted catalogues, each of which is searched in full."""
    n_held_out: int = Field(20, ge=1, le=1000)
    """The best templates, one to a feature, that are scored on the held-out eruptions."""


class TemplateConfig(Config):
    """The keys that `templates` reads."""

    templates: TemplateSettings = TemplateSettings()
