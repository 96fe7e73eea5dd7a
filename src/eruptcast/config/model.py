"""Which model forecasts: a packaged one by its name, or any class by its import path."""

from datetime import timedelta
from functools import cache
from typing import Any

import yaml
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from eruptcast.config.base import Duration, Settings, format_duration
from eruptcast.config.presets import PRESETS
from eruptcast.errors import UserError

TARGET = "_target_"
DEFAULT_MODEL = "hybrid"
PAPER_LENGTHS = tuple(timedelta(hours=hours) for hours in (1.5, 3, 6, 12, 18, 24, 48))
FEWEST_POINTS, MOST_POINTS = 6, 1000
TEMPLATE_PROVIDER = "eruptcast.studies.templates.provider.add_templates"
"""What adds features to a forest when `n_templates` is above 0."""


class ForestSettings(Settings):
    """The keys of the papers' consensus forest."""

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


class ModelSettings(ForestSettings):
    """The keys under `model`: a preset's `name` or a class's `_target_`, and that class's parameters."""

    name: str = DEFAULT_MODEL
    """A preset of `conf/model`. Beside a `_target_` it is only a label."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """`_target_` and the other keys that go to the class. In config they stand beside `name`."""

    @property
    def class_spec(self) -> dict[str, Any]:
        """`_target_`, and the arguments of that class."""
        return dict(self.parameters) if TARGET in self.parameters else model_presets()[self.name] | self.parameters

    @model_validator(mode="before")
    @classmethod
    def _gather_parameters(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values, presets = dict(values), model_presets()
        name, target = values.pop("name", DEFAULT_MODEL), values.pop(TARGET, None)
        if target:  # every other key is the class's own, even one that is named like a forest's
            label = str(target).rpartition(".")[2] if name in presets else name
            return {"name": label, "parameters": {TARGET: target, **values}}
        if name not in presets:
            raise UserError(
                f"{name!r} is not a model; choose one of {', '.join(presets)}, or name a class with model._target_"
            )
        takes_any = not presets[name][TARGET].startswith("eruptcast.")
        own = [key for key in values if key not in cls.model_fields and (takes_any or key in presets[name])]
        return {"name": name, "parameters": {key: values.pop(key) for key in own}, **values}

    @model_serializer(mode="wrap")
    def _flat(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values = dump(self)
        parameters = values.pop("parameters", {})
        return ({"name": self.name} if TARGET in parameters else values) | parameters


@cache
def model_presets() -> dict[str, dict[str, Any]]:
    """The class and arguments of each packaged model, by its name."""
    return {path.stem: yaml.safe_load(path.read_bytes()) for path in sorted(PRESETS.glob("model/*.yaml"))}
