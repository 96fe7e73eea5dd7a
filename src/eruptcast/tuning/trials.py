"""One trial of a search: how it is scored and pruned, and what the study keeps of it."""

import math
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import optuna
from optuna.trial import TrialState

from eruptcast.errors import UserError
from eruptcast.tracking.provenance import this_process

Point = dict[str, Any]
"""A value for each key of a space."""
Goals = Mapping[str, Literal["maximize", "minimize"]]
"""The scores to optimise. The first one ranks the trials."""
Stages = Callable[[], Iterable[Mapping[str, float]]]
"""Scores one config. It yields the scores so far after each stage, among them every goal."""
Outcome = Literal["running", "complete", "pruned", "skipped", "failed", "lost"]

STATES: dict[Outcome, TrialState] = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "skipped": TrialState.PRUNED,  # the sampler learns to avoid these, whereas it ignores a failure
    "failed": TrialState.FAIL,
    "lost": TrialState.FAIL,
}


@dataclass(frozen=True)
class Trial:
    """A trial of a study. ``scores`` are those after its last stage, and ``curve`` is the first goal after each."""

    number: int
    params: Point
    outcome: Outcome
    scores: dict[str, float] = field(default_factory=dict)
    curve: tuple[float, ...] = ()
    reason: str = ""
    run_id: str | None = None


@dataclass(frozen=True)
class TrialResult:
    """What a worker returns: the scores after each stage that it ran, or the reason why it has none."""

    outcome: Outcome
    stages: list[dict[str, float]] = field(default_factory=list)
    reason: str = ""
    trace: str = ""
    seconds: float = 0.0
    process: str | None = None


def evaluate(stages: Stages, goals: Goals, rivals: optuna.Study | None = None) -> TrialResult:
    """Run the stages, or as many as keep up with the complete trials in ``rivals``. It needs no database."""
    goal, started = next(iter(goals)), time.perf_counter()
    done: list[dict[str, float]] = []

    def ending(outcome: Outcome, reason: str = "", trace: str = "") -> TrialResult:
        kept = done if outcome in ("complete", "pruned") else []
        return TrialResult(outcome, kept, reason, trace, time.perf_counter() - started, this_process())

    try:
        for stage, scores in enumerate(stages()):
            if undefined := [name for name in goals if not math.isfinite(scores[name])]:
                return ending("skipped", f"Its {undefined[0]} is not defined.")
            done.append({name: float(value) for name, value in scores.items() if math.isfinite(value)})
            if rivals and should_prune(rivals, stage, scores[goal]):
                return ending("pruned", f"Behind the complete trials after fold {stage + 1}.")
    except UserError as error:
        return ending("skipped", str(error))
    except Exception as error:  # noqa: BLE001 - one trial's fault must not end the search
        return ending("failed", f"{type(error).__name__}: {error}", traceback.format_exc())
    return ending("complete") if done else ending("skipped", "It has nothing to score.")


def should_prune(rivals: optuna.Study, stage: int, value: float) -> bool:
    """Optuna's percentile rule. The bar rises to the median as stages pass, since the first hold few eruptions."""
    n_checks = len(rivals.best_trial.intermediate_values) - 1
    if stage >= n_checks:
        return False
    pruner = optuna.pruners.PercentilePruner(100 - 50 * (stage + 1) / n_checks, n_startup_trials=1)
    return pruner.prune(rivals, optuna.create_trial(state=TrialState.RUNNING, intermediate_values={stage: value}))
