"""A space of config keys as Optuna sees it, and the choice of the next point in it."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from eruptcast.config.base import parse_duration
from eruptcast.errors import UserError
from eruptcast.tuning.settings import Range, Space
from eruptcast.tuning.trials import STATES, Goals, Point, Trial

_MOST_LOSSES = 3
"""A point whose process has died this often may be the cause, and is given up."""
_DIAGONAL = (1 / 6, 1 / 2, 5 / 6)
_DRAWS = {"tpe": 5, "random": 200}

optuna.logging.set_verbosity(optuna.logging.WARNING)


def label(value: Any) -> Any:
    """A choice as Optuna can store it."""
    return value if isinstance(value, str | int | float | None) else json.dumps(value)


def magnitude(value: Any) -> float | None:
    """A number itself, or a duration in hours. None for a choice that has no size."""
    if isinstance(value, str):
        with suppress(UserError):
            return parse_duration(value).total_seconds() / 3600
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def from_labels(space: Space, labels: Mapping[str, Any]) -> Point:
    """The point that Optuna stores as these labels."""
    return {
        key: labels[key] if isinstance(values, Range) else next(x for x in values if label(x) == labels[key])
        for key, values in space.items()
    }


def ordered_choices(space: Space) -> dict[str, list[Any]]:
    """Each list of choices by size, after any choices that have none. Ranges are left out."""
    return {
        key: sorted(values, key=lambda choice: -math.inf if (size := magnitude(choice)) is None else size)
        for key, values in space.items()
        if not isinstance(values, Range)
    }


def distributions(space: Space, *, ranked: bool = False) -> dict[str, BaseDistribution]:
    """Choices by name, as a dashboard shows them; or by rank, so that a sampler knows 12h to lie between 6h and 24h."""
    found: dict[str, BaseDistribution] = {}
    for key, values in space.items():
        if isinstance(values, Range):
            whole = isinstance(values.low, int) and isinstance(values.high, int)
            found[key] = (IntDistribution if whole else FloatDistribution)(**values.model_dump())
        elif ranked and len(values) > 2 and all(value is None or magnitude(value) is not None for value in values):
            found[key] = IntDistribution(0, len(values) - 1)
        else:
            found[key] = CategoricalDistribution(range(len(values)) if ranked else [label(x) for x in values])
    return found


def ranked_study(space: Space, goals: Goals, trials: Sequence[Trial]) -> optuna.Study:
    """The trials as a study in memory, numbered afresh, with each choice as its rank."""
    study = optuna.create_study(directions=list(goals.values()))
    ranks, choices = distributions(space, ranked=True), ordered_choices(space)
    study.add_trials(
        optuna.create_trial(
            state=STATES[trial.outcome],
            params={k: choices[k].index(trial.params[k]) if k in choices else trial.params[k] for k in space},
            distributions=ranks,
            values=[trial.scores[goal] for goal in goals] if trial.outcome == "complete" else None,
            intermediate_values=dict(enumerate(trial.curve)),
        )
        for trial in trials
    )
    return study


def importances(space: Space, goals: Goals, complete: Sequence[Trial]) -> dict[str, float]:
    """Each key's share in the first goal, by Optuna's fANOVA. Empty with too few complete trials to say."""
    goal = next(iter(goals))
    varied = [key for key in space if len({repr(trial.params[key]) for trial in complete}) > 1]
    if len(complete) < 4 or not varied or len({trial.scores[goal] for trial in complete}) < 2:
        return {}
    evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
    study = ranked_study(space, {goal: goals[goal]}, complete)
    return optuna.importance.get_param_importances(study, evaluator=evaluator, params=varied)


def propose(space: Space, goals: Goals, trials: Sequence[Trial], sampler: str, seed: int) -> Point | None:
    """A point that no trial has tried, or None if there is none left. Points that were lost come first.

    Optuna's samplers repeat points, so they draw in memory until one is new. The draw depends on the seed and the
    trials alone, so a resumed study goes on as it would have.
    """
    kept = [trial for trial in trials if trial.outcome != "lost"]
    lost = [trial.params for trial in trials if trial.outcome == "lost"]
    tried = [trial.params for trial in kept] + [point for point in lost if lost.count(point) >= _MOST_LOSSES]
    drawn = () if sampler == "grid" else _draws(space, goals, kept, sampler, seed)
    return next((point for point in itertools.chain(lost, drawn, _grid(space)) if point not in tried), None)


def _draws(space: Space, goals: Goals, trials: Sequence[Trial], sampler: str, seed: int) -> Iterator[Point]:
    """The sampler's proposals, and then random ones in case it only repeats itself."""
    rng, choices = np.random.default_rng([seed, len(trials)]), ordered_choices(space)
    timed = {key: values for key, values in choices.items() if any(isinstance(x, str) and magnitude(x) for x in values)}
    if sampler == "tpe" and len(trials) < len(_DIAGONAL) and len(timed) > 1:
        # A process's time scales tend to be short or long together, and random draws seldom put them all at one end.
        diagonal = {key: values[int(_DIAGONAL[len(trials)] * len(values))] for key, values in timed.items()}
        yield next(_draws(space, goals, trials, "random", seed)) | diagonal
    n_startup = 10 + sum(trial.outcome == "skipped" for trial in trials)
    for kind in dict.fromkeys([sampler, "random"]):
        study, own_seed = ranked_study(space, goals, trials if kind == "tpe" else []), int(rng.integers(2**32))
        if kind == "tpe":
            study.sampler = optuna.samplers.TPESampler(seed=own_seed, n_startup_trials=n_startup)
        else:
            study.sampler = optuna.samplers.RandomSampler(own_seed)
        for _ in range(_DRAWS[kind]):
            drawn = study.ask(distributions(space, ranked=True)).params
            yield {key: choices[key][value] if key in choices else value for key, value in drawn.items()}


def _grid(space: Space) -> Iterator[Point]:
    """Every combination, with the first key changing fastest. None if some key has a range."""
    lists = {key: values for key, values in reversed(space.items()) if not isinstance(values, Range)}
    if len(lists) == len(space):
        for combination in itertools.product(*lists.values()):
            yield dict(zip(space, reversed(combination), strict=True))
