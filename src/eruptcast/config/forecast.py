"""What defines a forecaster: time scales, features, the model and the alert rule."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from eruptcast.config.base import Duration, Settings, format_duration
from eruptcast.config.regime_map import MapSettings
from eruptcast.config.site import SiteConditions
from eruptcast.errors import UserError

PAPER_LENGTHS = tuple(timedelta(hours=hours) for hours in (1.5, 3, 6, 12, 18, 24, 48))
FEWEST_POINTS, MOST_POINTS = 6, 1000


class ScaleSettings(Settings):
    """A scale that is left out follows from the table; see `features.scales.resolve_scales`."""

    interval: Duration | None = None
    window: Duration | None = None
    step: Duration | None = None
    horizon: Duration | None = None
    horizons: tuple[Duration, ...] = Field((), max_length=20)
    """More horizons, each of which adds a column such as `probability_6h`."""


class FeatureSettings(Settings):
    scaling: Literal["auto", "zsc2", "standard", "none"] = "auto"
    """`auto` is `zsc2` for a positive stream and `standard` for any other."""
    baseline: Duration = timedelta(days=30)
    """The start of the record, on which scaling is fitted."""
    min_coverage: float = Field(0.8, gt=0, le=1)
    calculators: str | dict[str, list[dict[str, Any]] | None] = "paper"
    """`paper`, `comprehensive`, `efficient`, `minimal`, or tsfresh's mapping of calculators to parameters."""
    regimes: MapSettings | None = None
    """`true`, or a regime map's keys: the map's causal reading joins the features. It is frozen before the test."""

    @field_validator("regimes", mode="before")
    @classmethod
    def _switched(cls, regimes: Any) -> Any:
        return ({} if regimes else None) if isinstance(regimes, bool) else regimes


class ModelSettings(Settings):
    name: Literal["hybrid", "consensus", "renewal"] = "hybrid"
    n_classifiers: int = Field(100, ge=1, le=10_000)
    n_features: int = Field(20, ge=1, le=1000)
    """Features that each member keeps."""
    undersampling: float = Field(0.75, gt=0, le=10)
    """Pre-eruptive windows over quiet ones, in a member's sample."""
    classifier: str | None = None
    """A scikit-learn classifier's import path. By default the members are decision trees."""
    grid: dict[str, tuple[Any, ...]] | None = None
    """The values of each parameter that a member chooses among. The paper's grid, for the default trees."""
    inner_folds: int = Field(4, ge=2, le=20)
    smoothing: Duration | None = None
    """The span of the moving average. A sixth of the horizon by default."""
    n_templates: int = Field(0, ge=0, le=1000)
    """Precursor templates whose correlations join the forest's features. Each fit chooses its own."""
    template_lengths: tuple[Duration, ...] = Field(PAPER_LENGTHS, min_length=1, max_length=50)

    def template_points(self, step: timedelta) -> list[int]:
        """The lengths in steps, without those that hold too few steps to correlate."""
        points = {length // step for length in self.template_lengths}
        if usable := sorted(count for count in points if FEWEST_POINTS <= count <= MOST_POINTS):
            return usable
        raise UserError(
            f"No length in model.template_lengths holds {FEWEST_POINTS} to {MOST_POINTS:,} steps of "
            f"{format_duration(step)}. Change the lengths or scales.step, or set model.n_templates=0."
        )


class AlertSettings(Settings):
    time_share: float = Field(0.2, gt=0, lt=1)
    """The share of the training period that the alert threshold puts in alert."""


class ForecastSettings(Settings):
    """All that decides what a forecaster learns from a record."""

    site: SiteConditions = SiteConditions()
    scales: ScaleSettings = ScaleSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    alerts: AlertSettings = AlertSettings()
    seed: int = Field(0, ge=0)

    @field_validator("model")
    @classmethod
    def _templates_suit_the_step(cls, model: ModelSettings, info: ValidationInfo) -> ModelSettings:
        step = info.data.get("scales", ScaleSettings()).step
        if step and model.n_templates and model.name != "renewal":
            model.template_points(step)
        return model
