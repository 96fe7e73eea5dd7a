"""Keep every core or worker busy with a study's trials, each in a nested MLflow run."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import optuna

from eruptcast.cluster import WorkersKilledError
from eruptcast.config.compose import config_yaml, with_values
from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.parallel import start_task, task_slots
from eruptcast.tracking.resuming import close_children
from eruptcast.tracking.runs import Run
from eruptcast.tuning.settings import SearchSettings
from eruptcast.tuning.space import from_labels, magnitude, propose, ranked_study
from eruptcast.tuning.study import SharedStudy
from eruptcast.tuning.trials import Stages, TrialResult, evaluate

log = logging.getLogger(__name__)
_POLL_SECONDS = 3
_MOST_SKIPS_PER_TRIAL, _FEWEST_SKIPS = 5, 50


@dataclass(eq=False)
class TrialScheduler:
    """Asks the study for trials, scores them in threads or on Dask workers, and tells it the results."""

    parent: Run
    study: SharedStudy
    config: Config
    settings: SearchSettings
    prepare: Callable[[Any], Stages]
    _runs: dict[optuna.Trial, tuple[Run, ExitStack]] = field(default_factory=dict)
    _running: dict[Future[TrialResult], optuna.Trial] = field(default_factory=dict)
    _any_running: bool = False

    def run(self) -> None:
        """Returns once no trial is wanted or running, here or in another process that shares the study."""
        try:
            while True:
                if len(self._running) < task_slots(self.config.n_jobs) and (trial := self._ask()):
                    self._start(trial)
                elif self._running:
                    self._collect()
                elif self._any_running:
                    time.sleep(_POLL_SECONDS)
                else:
                    return
        finally:
            for trial in list(self._runs):
                with suppress(Exception):  # a store may be what failed; the next run finds the trial lost
                    self._finish(trial, TrialResult("lost", reason="It was interrupted."))

    def _ask(self) -> optuna.Trial | None:
        settings, study = self.settings, self.study
        with study.alone("choosing"):
            study.fail_abandoned()
            trials = study.trials()
            close_children(self.parent, "trial", [trial.number for trial in trials if trial.outcome == "lost"])
            counts = Counter(trial.outcome for trial in trials)
            self._any_running = counts["running"] > 0
            hopeless = counts["skipped"] >= max(_FEWEST_SKIPS, _MOST_SKIPS_PER_TRIAL * settings.trials)
            if hopeless or len(trials) - counts["skipped"] - counts["lost"] >= settings.trials:
                return None
            point = propose(study.space, study.goals, trials, settings.sampler, self.config.seed)
            return None if point is None else study.ask(point)

    def _start(self, trial: optuna.Trial) -> None:
        stack, point = ExitStack(), from_labels(self.study.space, trial.params)
        run = stack.enter_context(self.parent.child(f"trial {trial.number:03d}", {"trial": trial.number}))
        self._runs[trial] = run, stack
        trial.set_user_attr("run_id", run.run_id)
        run.params({key: str(value) for key, value in trial.params.items()})
        try:
            config = with_values(self.config, point)
            stages = self.prepare(config)
        except UserError as error:
            self._finish(trial, TrialResult("skipped", reason=str(error)))
            return
        complete, goals = [one for one in self.study.trials() if one.outcome == "complete"], self.study.goals
        prunes = self.settings.prune and len(goals) == 1 and len(complete) >= self.settings.prune_after
        rivals = ranked_study({}, goals, complete) if prunes else None
        self._running[start_task(partial(evaluate, stages, goals, rivals))] = trial
        run.text("config.yaml", config_yaml(config))

    def _collect(self) -> None:
        self.study.heartbeat(self._runs)
        for future in wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done:
            try:
                result = future.result()
            except WorkersKilledError as error:
                result = TrialResult("failed", reason=str(error))
            self._finish(self._running.pop(future), result)

    def _finish(self, trial: optuna.Trial, result: TrialResult) -> None:
        """MLflow first and the study last, so that a trial which the study holds is whole in both."""
        (run, stack), goals = self._runs[trial], self.study.goals
        with stack:
            _log_result(run, trial.params, result, next(iter(goals)))
        if status := {"failed": "FAILED", "lost": "KILLED"}.get(result.outcome):
            run.store.client.set_terminated(run.run_id, status)
        self.study.tell(trial, result)
        del self._runs[trial]
        point = " ".join(f"{key}={value}" for key, value in trial.params.items())
        found = ", ".join(f"{goal} {scores[goal]:.3f}" for scores in result.stages[-1:] for goal in goals)
        log.info("Trial %d %s: %s [%s]", trial.number, result.outcome, found or result.reason, point)


def _log_result(run: Run, params: dict[str, Any], result: TrialResult, goal: str) -> None:
    """No score has a plain key, which only a tested forecast may have. Only a complete trial's are under `inner/`."""
    metrics = {  # MLflow sorts params as text, so each that has a size is also a metric
        f"param/{key}{'_hours' if isinstance(value, str) else ''}": size
        for key, value in params.items()
        if (size := magnitude(value)) is not None
    }
    if result.outcome == "complete":
        metrics |= {f"inner/{name}": value for name, value in result.stages[-1].items()}
    run.metrics(metrics | {"seconds": result.seconds})
    run.series(f"by_fold/{goal}", [scores[goal] for scores in result.stages])
    run.tags({"outcome": result.outcome, "reason": result.reason or None, "worker": result.process})
    if result.trace:
        run.text("traceback.txt", result.trace)
