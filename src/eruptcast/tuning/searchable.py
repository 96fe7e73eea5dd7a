"""Which keys a sweep may search, and which of those mean nothing to its model."""

from eruptcast.config.compose import with_values
from eruptcast.config.model import TARGET, ForestSettings
from eruptcast.errors import UserError
from eruptcast.forecasting.building import build_expert, grows_a_forest
from eruptcast.forecasting.expert import Expert
from eruptcast.tuning.settings import SweepConfig, check_space, extremes

_OF_STREAMS = ("features", "ingest", "site.columns", "site.channel", "site.keep_junk")
_SEARCHABLE = ("scales", "model", "site.start", *_OF_STREAMS)
_MODEL_CHOICES = ("model.name", f"model.{TARGET}")


def check_sweep_space(config: SweepConfig) -> None:
    """Refuse a key that would change the test, and a parameter that the model's class does not have."""
    space = config.sweep.space
    check_space(config.sweep, config)
    if refused := [key for key in space if not _is_under(key, _SEARCHABLE)]:
        raise UserError(
            f"A sweep cannot search {refused[0]}, which changes either the test or nothing but luck in a trial's "
            f"score. It searches keys under {', '.join(_SEARCHABLE)}. To compare others, use "
            "`eruptcast train --multirun`."
        )
    if not any(key in space for key in _MODEL_CHOICES):
        own = [key for key in space if key.startswith("model.") and not _is_the_forests(key)]
        build_expert(with_values(config, {key: extremes(space[key])[0] for key in own}).model, config.seed)


def unused_keys(config: SweepConfig, *, has_streams: bool) -> list[str]:
    """The keys of the space that none of its models reads, so that trials which differ in them would be alike."""
    space = config.sweep.space
    models = [{key: value} for key in _MODEL_CHOICES for value in extremes(space.get(key, ()))] or [{}]
    experts = [build_expert(with_values(config, model).model, config.seed) for model in models]
    return [key for key in space if not any(_reads(expert, key, has_streams) for expert in experts)]


def _reads(expert: Expert, key: str, has_streams: bool) -> bool:
    if _is_the_forests(key):
        own = {name.removeprefix("estimator__") for name in expert.get_params()}
        return key.split(".")[1] in own or (has_streams and grows_a_forest(expert))
    if _is_under(key, ("features.calculators", "features.regimes")):
        return has_streams and expert.needs.features
    if _is_under(key, ("scales.window", "scales.interval", *_OF_STREAMS)):
        return has_streams and expert.needs.reads_streams
    return True


def _is_the_forests(key: str) -> bool:
    return _is_under(key, tuple(f"model.{name}" for name in ForestSettings.model_fields))


def _is_under(key: str, sections: tuple[str, ...]) -> bool:
    return f"{key}.".startswith(tuple(f"{section}." for section in sections))
