"""What defines a forecaster: time scales, features, the model and the alert rule."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from eruptcast.config.base import Duration, Settings, format_duration, parse_duration
from eruptcast.config.model import ModelSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.config.site import SiteConditions


class ScaleSettings(Settings):
    """A scale that is left out follows from the table; see `feature_extraction.scales`."""

    interval: Duration | None = None
    window: Duration | None = None
    step: Duration | None = None
    horizon: Duration | None = None
    horizons: tuple[str, ...] = Field((), max_length=20)
    """More horizons, each of which adds a column such as `probability_6h`."""

    @field_validator("horizons", mode="before")
    @classmethod
    def _as_typed(cls, horizons: Any) -> list[str]:
        """Each keeps its spelling, so that `1d` gives `probability_1d` and not `probability_24h`."""
        listed = horizons if isinstance(horizons, list | tuple) else [horizons]
        spelt = {parse_duration(one): one for one in listed if one is not None}
        return ["".join(one.split()) if isinstance(one, str) else format_duration(one) for one in spelt.values()]


class FeatureSettings(Settings):
    """How streams are scaled, and which features are computed on their windows."""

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

    @property
    def providers(self) -> list[str]:
        """The import path of each `FeatureProvider` that is switched on."""
        return ["eruptcast.studies.regimes.provider.RegimeFeatures"] if self.regimes else []


class AlertSettings(Settings):
    """When a forecast becomes an alert."""

    time_share: float = Field(0.2, gt=0, lt=1)
    """The share of recent time that the threshold puts in alert, as far as the probability is raised for that long."""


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
        if step and model.n_templates:
            model.template_points(step)
        return model
