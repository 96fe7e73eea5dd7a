"""What a sweep searches, and how."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from eruptcast.config.base import Settings, format_duration, parse_duration
from eruptcast.config.compose import with_values
from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.secrets import mask_secrets
from eruptcast.studies.regimes.settings import RegimeConfig

MAX_CHOICES = 1000


class Range(Settings):
    """Any number from ``low`` to ``high``; whole numbers if both are."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 with log")
        return self


Space = dict[str, tuple[Any, ...] | Range]
"""Dotted config keys, each with its choices or its range."""


class SearchSettings(Settings):
    """A search over config keys, for any command."""

    name: str = Field("default", pattern=r"^[\w.-]{1,80}$")
    """Part of the study's name. Another name starts afresh."""
    space: Space = Field(default_factory=dict)
    """Nested as the config is, or dotted. Each key has a list, `{low, high, step}` or `{low, high, log}`."""
    trials: int = Field(20, ge=1, le=10_000)
    """In the whole study, over every resumption. Impossible combinations do not count."""
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    prune: bool = True
    prune_after: int = Field(8, ge=1)
    """Trials that must be complete before any is pruned."""
    storage: str | None = Field(None, repr=False)
    """A PostgreSQL or SQLite URL. By default `$ERUPTCAST_STUDIES`, or else `optuna.db` beside the tracking store."""

    @field_validator("space", mode="before")
    @classmethod
    def _flat(cls, space: Any) -> Any:
        if not isinstance(space, Mapping | None):
            raise ValueError("give each key its choices, as in sweep.space.scales.window=[6h,12h]")
        return {key: _dimension(key, value) for key, value in dict(_leaves(space or {})).items() if value is not None}

    @field_serializer("storage")
    def _without_password(self, storage: str | None) -> str | None:
        """Settings are printed and logged, so no dump of them holds the password."""
        one_word = (storage or "").replace(" ", "%20")  # or the mask would take a space for the end of the URL
        return storage if (masked := mask_secrets(one_word)) == one_word else str(masked)


class SweepSettings(SearchSettings):
    """A search, and how it scores a forecaster."""

    folds: int = Field(4, ge=1, le=50)
    """Inner walk-forward folds, all before the test period."""
    objective: Literal["brier_skill", "log_skill", "pinball_skill"] = "brier_skill"
    """`pinball_skill` scores the forecast time of the next onset, always against the renewal baseline's."""
    baseline: Literal["climatology", "renewal"] = "climatology"
    """What skill is measured against, at each trial's own horizon."""
    trial_classifiers: int | None = Field(None, ge=1)
    """The most members of a trial's forest, unless their number is searched. The winner is tested with them all."""
    multi_objective: bool = False
    """Also minimise the time in alert that it takes to catch `catch_share` of the eruptions."""
    catch_share: float = Field(0.8, gt=0, le=1)
    max_time_in_alert: float = Field(1.0, gt=0, le=1)
    """The winner is the most skilful trial that needs no more time in alert than this."""


def extremes(values: tuple[Any, ...] | Range) -> tuple[Any, ...]:
    """A key's choices, or the two ends of its range."""
    return (values.low, values.high) if isinstance(values, Range) else values


def check_space(settings: SearchSettings, config: Config) -> None:
    """Refuse a key that ``config`` does not have, and a value that its key can never take."""
    for key, values in settings.space.items():
        if isinstance(values, Range) and settings.sampler == "grid":
            raise UserError(f"A grid needs a list for {key}, or a range with a step.")
        for value in extremes(values):
            try:
                with_values(config, {key: value})
            except UserError as error:
                raise UserError(f"In the space to search: {error}") from None
            except (TypeError, AttributeError):
                raise UserError(f"In the space to search: unknown key {key}. --cfg lists the keys.") from None


def _leaves(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        if isinstance(value, Mapping) and not {"low", "high"} & set(value):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _dimension(key: str, value: Any) -> tuple[Any, ...] | Range:
    if isinstance(value, Range):
        return value
    if isinstance(value, Mapping):
        try:
            return _stepped(**value) if "step" in value else Range(**value)
        except (TypeError, ValueError):
            raise ValueError(
                f"{key} is not a range. Give numbers as {{low, high}}, rising, with log: true only above 0; or "
                f"numbers or durations as {{low, high, step}}, making at most {MAX_CHOICES} values"
            ) from None
    choices = value if isinstance(value, list | tuple) else [value]
    if not 1 <= len(choices) <= MAX_CHOICES:
        raise ValueError(f"{key} needs 1 to {MAX_CHOICES} choices; null takes it out of the space")
    return tuple(choice for place, choice in enumerate(choices) if choice not in choices[:place])


def _stepped(low: Any, high: Any, step: Any) -> tuple[Any, ...]:
    timed = isinstance(low, str)
    if timed:
        low, high, step = map(parse_duration, (low, high, step))
    if not (low < high and low < low + step and (high - low) / step < MAX_CHOICES):
        raise ValueError
    values = (low + count * step for count in range(int((high - low) / step + 1e-9) + 1))
    return tuple(format_duration(value) if timed else round(value, 12) for value in values)


class SweepConfig(Config):
    """The keys that `sweep` reads."""

    sweep: SweepSettings = SweepSettings()


class RegimeSweepConfig(RegimeConfig, SweepConfig):
    """The keys that `regimes regimes.tune=true` reads."""
