"""A space of config keys as Optuna sees it, and the choice of the next point in it."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from eruptcast.config.base import parse_duration
from eruptcast.errors import UserError
from eruptcast.tuning.settings import Range, SearchSettings, Space

Point = dict[str, Any]
Goals = Mapping[str, Literal["maximize", "minimize"]]
Outcome = Literal["running", "complete", "pruned", "skipped", "failed", "lost"]

STATES: dict[Outcome, TrialState] = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "skipped": TrialState.PRUNED,  # the sampler learns to avoid these, whereas it ignores a failure
    "failed": TrialState.FAIL,
    "lost": TrialState.FAIL,
}
_MOST_LOSSES = 3
"""A point whose process has died this often may be the cause, and is given up."""
_DIAGONAL = (1 / 6, 1 / 2, 5 / 6)
_DRAWS = {"tpe": 5, "random": 200}

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class Trial:
    number: int
    params: Point
    outcome: Outcome
    scores: dict[str, float] = field(default_factory=dict)
    """After its last stage."""
    curve: tuple[float, ...] = ()
    """The first goal after each stage."""
    reason: str = ""
    run_id: str | None = None


def label(value: Any) -> Any:
    """A choice as Optuna can store it."""
    return value if isinstance(value, str | int | float | None) else json.dumps(value)


def magnitude(value: Any) -> float | None:
    """A number itself, or a duration in hours. None for a choice that has no size."""
    if isinstance(value, str):
        with suppress(UserError):
            return parse_duration(value).total_seconds() / 3600
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def check_space(settings: SearchSettings, apply: Callable[[Point], object]) -> None:
    """Refuse a key that does not exist, and a value that its key can never take. ``apply`` sets keys in a config."""
    if not settings.space:
        raise UserError("There is nothing to search. Give a space, as in sweep.space.scales.window=[6h,12h].")
    for key, values in settings.space.items():
        if isinstance(values, Range) and settings.sampler == "grid":
            raise UserError(f"A grid needs a list for {key}, or a range with a step.")
        for value in (values.low, values.high) if isinstance(values, Range) else values:
            try:
                apply({key: value})
            except UserError as error:
                raise UserError(f"In the space to search: {error}") from None
            except (TypeError, AttributeError):
                raise UserError(f"In the space to search: unknown key {key}. --cfg lists the keys.") from None


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """With choices under their own names, as a dashboard shows them."""
    return {key: _distribution(values) for key, values in space.items()}


def propose(space: Space, goals: Goals, trials: Sequence[Trial], sampler: str, seed: int) -> Point | None:
    """A point that no trial has tried, or None if there is none left. Points that were lost come first.

    The draw depends on the seed and the trials alone, so a resumed study goes on as it would have.
    """
    kept = [trial for trial in trials if trial.outcome != "lost"]
    tried = {_key(trial.params) for trial in kept}
    lost = [trial.params for trial in trials if trial.outcome == "lost"]
    tried |= {_key(point) for point in lost if lost.count(point) >= _MOST_LOSSES}
    drawn = () if sampler == "grid" else _draws(space, goals, kept, sampler, seed)
    return next((point for point in itertools.chain(lost, drawn, _grid(space)) if _key(point) not in tried), None)


def pruning_bars(trials: Sequence[Trial], direction: str, least: int) -> list[float]:
    """What a trial must reach after each stage but the last, given the complete ones.

    The bar rises to their median as stages pass, since the first stages hold few eruptions and say little.
    """
    curves = [trial.curve for trial in trials if trial.outcome == "complete"]
    if len(curves) < least:
        return []
    stages = list(zip(*curves, strict=False))[:-1]
    shares = [0.5 * (number + 1) / len(stages) for number in range(len(stages))]
    return [
        float(np.quantile(values, share if direction == "maximize" else 1 - share))
        for values, share in zip(stages, shares, strict=True)
    ]


def pareto_front(trials: Sequence[Trial], goals: Goals) -> list[Trial]:
    """The complete trials that no other beats on every goal, best on the first goal first."""
    complete = [trial for trial in trials if trial.outcome == "complete"]
    signs = np.array([-1 if direction == "maximize" else 1 for direction in goals.values()])
    costs = np.array([[trial.scores[goal] for goal in goals] for trial in complete]).reshape(-1, len(goals)) * signs
    front = [i for i, cost in enumerate(costs) if not ((costs <= cost).all(axis=1) & (costs < cost).any(axis=1)).any()]
    return [complete[i] for i in sorted(front, key=lambda i: tuple(costs[i]))]


def importances(space: Space, goals: Goals, trials: Sequence[Trial]) -> dict[str, float]:
    """Each key's share in the first goal, by Optuna's PED-ANOVA. Empty with too few complete trials to say."""
    goal = next(iter(goals))
    complete = [trial for trial in trials if trial.outcome == "complete"]
    varied = [key for key in space if len({repr(trial.params[key]) for trial in complete}) > 1]
    if len(complete) < 4 or not varied or len({trial.scores[goal] for trial in complete}) < 2:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=max(0.25, 2.5 / len(complete)))
    study = _ordered_study(space, {goal: goals[goal]}, complete)
    return optuna.importance.get_param_importances(study, evaluator=evaluator, params=varied)


def in_order(choices: Sequence[Any]) -> list[Any]:
    """By size, after any that have none."""
    return sorted(choices, key=lambda choice: -math.inf if (size := magnitude(choice)) is None else size)


def _key(point: Point) -> str:
    return json.dumps(point, sort_keys=True)


def _distribution(values: tuple[Any, ...] | Range) -> BaseDistribution:
    if not isinstance(values, Range):
        return CategoricalDistribution([label(value) for value in values])
    if isinstance(values.low, int) and isinstance(values.high, int):
        return IntDistribution(values.low, values.high, log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def _ranks(space: Space) -> dict[str, BaseDistribution]:
    """Choices as their places, so that the sampler knows 12h to lie between 6h and 24h."""
    found = distributions(space)
    for key, values in space.items():
        if not isinstance(values, Range):
            sized = len(values) > 2 and all(value is None or magnitude(value) is not None for value in values)
            found[key] = IntDistribution(0, len(values) - 1) if sized else CategoricalDistribution(range(len(values)))
    return found


def _ordered_study(space: Space, goals: Goals, trials: Sequence[Trial]) -> optuna.Study:
    study, ranks = optuna.create_study(directions=list(goals.values())), _ranks(space)
    choices = {key: in_order(values) for key, values in space.items() if not isinstance(values, Range)}
    for trial in trials:
        places = {key: choices[key].index(value) if key in choices else value for key, value in trial.params.items()}
        study.add_trial(
            optuna.create_trial(
                state=STATES[trial.outcome],
                params=places,
                distributions=ranks,
                values=[trial.scores[goal] for goal in goals] if trial.outcome == "complete" else None,
                intermediate_values=dict(enumerate(trial.curve)) if len(goals) == 1 else {},
            )
        )
    return study


def _draws(space: Space, goals: Goals, trials: Sequence[Trial], sampler: str, seed: int) -> Iterator[Point]:
    """The sampler's proposals, and then random ones in case it only repeats itself."""
    rng, ranks = np.random.default_rng([seed, len(trials)]), _ranks(space)
    if sampler == "tpe" and len(trials) < len(_DIAGONAL) and (timed := _scales_at(space, _DIAGONAL[len(trials)])):
        yield next(_draws(space, goals, trials, "random", seed)) | timed
    skipped = sum(trial.outcome == "skipped" for trial in trials)
    for kind in dict.fromkeys([sampler, "random"]):
        study = _ordered_study(space, goals, trials if kind == "tpe" else [])
        own_seed = int(rng.integers(2**32))
        study.sampler = (
            optuna.samplers.TPESampler(seed=own_seed, n_startup_trials=10 + skipped)
            if kind == "tpe"
            else optuna.samplers.RandomSampler(own_seed)
        )
        for _ in range(_DRAWS[kind]):
            drawn = study.ask(ranks).params
            yield {
                key: drawn[key] if isinstance(values, Range) else in_order(values)[drawn[key]]
                for key, values in space.items()
            }


def _scales_at(space: Space, share: float) -> Point:
    """Every duration at one place in its range, if there are several.

    A process's time scales tend to be short or long together, and random draws seldom put them all at one end.
    """
    timed = {
        key: in_order(values)
        for key, values in space.items()
        if not isinstance(values, Range) and any(isinstance(value, str) and magnitude(value) for value in values)
    }
    return {key: values[int(share * len(values))] for key, values in timed.items()} if len(timed) > 1 else {}


def _grid(space: Space) -> Iterator[Point]:
    """Every combination, with the first key changing fastest. None if some key has a range."""
    lists = {key: values for key, values in reversed(space.items()) if not isinstance(values, Range)}
    if len(lists) == len(space):
        for combination in itertools.product(*lists.values()):
            yield dict(zip(space, reversed(combination), strict=True))
