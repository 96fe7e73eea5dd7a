"""Keep every core or worker busy with a search's trials, and account for each in the study and in MLflow."""

import logging
import math
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from eruptcast.cluster import WorkersKilledError
from eruptcast.config.compose import config_yaml, with_values
from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.parallel import start_task, task_slots
from eruptcast.tracking.provenance import has_died, this_process
from eruptcast.tracking.resuming import close_children
from eruptcast.tracking.runs import Run
from eruptcast.tuning.settings import SearchSettings
from eruptcast.tuning.space import Goals, Outcome, Trial, label, magnitude, propose, pruning_bars
from eruptcast.tuning.study import Ledger

Stages = Callable[[], Iterable[Mapping[str, float]]]
"""Scores one config. It yields the scores so far after each stage, among them every goal."""

log = logging.getLogger(__name__)
_POLL_SECONDS = 3
_COUNTED = ("running", "complete", "pruned", "failed")
_MOST_SKIPS_PER_TRIAL, _FEWEST_SKIPS = 5, 50


@dataclass(frozen=True)
class Verdict:
    """What came of a trial's stages."""

    outcome: Outcome
    stages: list[dict[str, float]] = field(default_factory=list)
    reason: str = ""
    trace: str = ""
    seconds: float = 0.0
    process: str | None = None


def evaluate(stages: Stages, goals: Goals, bars: Sequence[float]) -> Verdict:
    """Run the stages until one falls short of its bar. It needs neither the study nor the tracking store."""
    (goal, direction), started = next(iter(goals.items())), time.perf_counter()
    done: list[dict[str, float]] = []

    def ending(outcome: Outcome, reason: str = "", trace: str = "") -> Verdict:
        return Verdict(outcome, done, reason, trace, time.perf_counter() - started, this_process())

    try:
        for number, scores in enumerate(stages()):
            if undefined := [name for name in goals if not math.isfinite(scores[name])]:
                return ending("skipped", f"Its {undefined[0]} is not defined.")
            done.append({name: float(value) for name, value in scores.items() if math.isfinite(value)})
            if number < len(bars) and (scores[goal] - bars[number]) * (1 if direction == "maximize" else -1) < 0:
                return ending("pruned", f"Short of {bars[number]:.3f} after fold {number + 1}.")
    except UserError as error:
        return ending("skipped", str(error))
    except Exception as error:  # noqa: BLE001 - one trial's fault must not end the search
        return ending("failed", f"{type(error).__name__}: {error}", traceback.format_exc())
    return ending("complete") if done else ending("skipped", "It has nothing to score.")


def run_trials(
    parent: Run, ledger: Ledger, config: Config, settings: SearchSettings, prepare: Callable[[Any], Stages]
) -> None:
    """Returns once no trial is running, here or in another process that shares the study."""
    crew = _Crew(parent, ledger, config, settings, prepare)
    try:
        while True:
            while len(crew.running) < task_slots(config.n_jobs) and crew.start():
                crew.collect(0)
            if crew.running:
                crew.collect(_POLL_SECONDS)
            elif any(trial.outcome == "running" for trial in ledger.trials()):
                time.sleep(_POLL_SECONDS)
            elif not crew.start():
                return
    finally:
        for number in list(crew.open):
            with suppress(Exception):  # a store may be what failed; the next run finds the trial abandoned
                crew.finish(number, Verdict("lost", reason="It was interrupted."))


@dataclass(eq=False)
class _Crew:
    parent: Run
    ledger: Ledger
    config: Config
    settings: SearchSettings
    prepare: Callable[[Any], Stages]
    open: dict[int, tuple[Trial, Run | None, ExitStack]] = field(default_factory=dict)
    running: dict[Future[Verdict], int] = field(default_factory=dict)
    touched: float = 0.0

    def start(self) -> bool:
        """Begin the next trial, if the study wants one."""
        with self.ledger.alone("choosing"):
            for abandoned in self.ledger.abandoned(has_died):
                close_children(self.parent, "trial", abandoned.number)
                self.ledger.end(replace(abandoned, outcome="lost", reason="Its process died."))
            trials, settings, goals = self.ledger.trials(), self.settings, self.ledger.goals
            counts = Counter[str](trial.outcome for trial in trials)
            hopeless = counts["skipped"] >= max(_FEWEST_SKIPS, _MOST_SKIPS_PER_TRIAL * settings.trials)
            if hopeless or sum(counts[outcome] for outcome in _COUNTED) >= settings.trials:
                return False
            point = propose(settings.space, goals, trials, settings.sampler, self.config.seed)
            if point is None:
                return False
            trial, stack = self.ledger.begin(point, this_process()), ExitStack()
            self.open[trial.number] = (trial, None, stack)
        run = stack.enter_context(self.parent.child(f"trial {trial.number:03d}", {"trial": trial.number}))
        trial = replace(trial, run_id=run.run_id)
        self.open[trial.number] = (trial, run, stack)
        self.ledger.touch(trial)
        run.params({key: str(label(value)) for key, value in point.items()})
        run.metrics(_sortable(point))
        try:
            config = with_values(self.config, point)
            stages = self.prepare(config)
        except UserError as error:
            self.finish(trial.number, Verdict("skipped", reason=str(error)))
            return True
        run.text("config.yaml", config_yaml(config))
        prunes = settings.prune and len(goals) == 1
        bars = pruning_bars(trials, next(iter(goals.values())), settings.prune_after) if prunes else []
        self.running[start_task(partial(evaluate, stages, goals, bars))] = trial.number
        return True

    def collect(self, seconds: float) -> None:
        for future in wait(self.running, seconds, FIRST_COMPLETED).done:
            try:
                verdict = future.result()
            except WorkersKilledError as error:
                verdict = Verdict("failed", reason=str(error))
            self.finish(self.running.pop(future), verdict)
        if time.monotonic() - self.touched > 10 * _POLL_SECONDS:
            self.touched = time.monotonic()
            for trial, _, _ in self.open.values():
                self.ledger.touch(trial)

    def finish(self, number: int, verdict: Verdict) -> None:
        """MLflow first and the study last, so that a trial which the study holds is whole in both."""
        (trial, run, stack), goal = self.open[number], next(iter(self.ledger.goals))
        stages = verdict.stages if verdict.outcome in ("complete", "pruned") else []
        scores = stages[-1] | {"seconds": verdict.seconds} if stages else {}
        if run:
            for step, stage in enumerate(stages):
                run.metrics({f"by_fold/{goal}": stage[goal]}, step)
            # A pruned trial was scored on fewer folds, so its scores must not sort among the others.
            run.metrics({("" if verdict.outcome == "complete" else "partial/") + name: x for name, x in scores.items()})
            run.tags({"outcome": verdict.outcome, "reason": verdict.reason or None, "worker": verdict.process})
            if verdict.trace:
                run.text("traceback.txt", verdict.trace)
            stack.close()
            if status := {"failed": "FAILED", "lost": "KILLED"}.get(verdict.outcome):
                run.store.client.set_terminated(run.run_id, status)
        curve = tuple(stage[goal] for stage in stages)
        self.ledger.end(replace(trial, outcome=verdict.outcome, scores=scores, curve=curve, reason=verdict.reason))
        del self.open[number]
        point = " ".join(f"{key}={label(value)}" for key, value in trial.params.items())
        found = ", ".join(f"{name} {scores[name]:.3f}" for name in self.ledger.goals) if scores else verdict.reason
        log.info("Trial %d %s: %s [%s]", number, verdict.outcome, found, point)


def _sortable(point: Mapping[str, object]) -> dict[str, float]:
    """MLflow sorts params as text, so each that has a size is also a metric."""
    return {
        f"param/{key}{'_hours' * isinstance(value, str)}": size
        for key, value in point.items()
        if (size := magnitude(value)) is not None
    }
