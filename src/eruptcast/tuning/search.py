"""A resumable Optuna search over config keys, for any command.

A command says what to optimise, and how one config is scored::

    def prepare(trial: SweepConfig) -> Stages:           # runs here; UserError skips the combination
        return partial(score, record.streams, trial)

    def score(streams, trial):                      # runs in a thread or on a Dask worker, so it must pickle
        yield {"error": ..., "silhouette": ...}     # once, or after each fold so that weak trials are pruned

    goals = {"error": "minimize"}                   # two or more make the search multi-objective
    with open_search("regimes", config, record, config.sweep, goals, fixed=config.regimes.model_dump()) as search:
        search.explore(prepare)                     # returns once the study has `trials` trials
        sections = search.log_summary()             # trials.csv and the figures, as sections for `render_study`
        best = with_values(config, search.front[0].params)
        search.show_winner(search.front[0])
        ...                                         # log the winner to search.run, or to a child of it
        return Result({**search.result(search.front[0]), ...})

`open_search` takes the place of `tracked_run`. The same command resumes the same study and the same parent run, so
log params that may change between resumptions to a child. Only this process talks to the study and to MLflow.
"""

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.reporting.pages import Section
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.resuming import rename, resumed_run
from eruptcast.tracking.runs import Run
from eruptcast.tracking.store import open_store
from eruptcast.tuning.figures import in_words, search_figures, shown_value, trial_table
from eruptcast.tuning.identity import refuse_changes, study_name
from eruptcast.tuning.scheduler import TrialScheduler
from eruptcast.tuning.settings import SearchSettings, SweepConfig, check_space
from eruptcast.tuning.space import ranked_study
from eruptcast.tuning.study import SharedStudy, open_study
from eruptcast.tuning.trials import STATES, Goals, Stages, Trial
from eruptcast.words import listed

log = logging.getLogger(__name__)
_CHANGEABLE = ("trials", "sampler", "prune", "prune_after", "trial_classifiers", "max_time_in_alert")
"""The keys under `sweep` that a resumption may change."""
_OUTCOMES = (
    "A trial is one combination of settings. A pruned trial was stopped for falling behind, a skipped one cannot work "
    "on this record, and a lost one was interrupted and tried again."
)


@dataclass(frozen=True, eq=False)
class Search:
    """An open study, and the MLflow run that its trials are nested in."""

    run: Run
    study: SharedStudy
    config: SweepConfig
    record: Record
    settings: SearchSettings

    def explore(self, prepare: Callable[[Any], Stages]) -> None:
        """Run trials until the study has enough, or the space has no more. Refuses a study with none complete."""
        settings = self.settings
        size = math.prod(len(values) for values in settings.space.values() if isinstance(values, tuple))
        if settings.sampler == "grid" and size > settings.trials:
            log.warning("The grid has %d points, and sweep.trials=%d stops short of them.", size, settings.trials)
        TrialScheduler(self.run, self.study, self.config, settings, prepare).run()
        if not self.front:
            reasons = Counter(trial.reason for trial in self.study.trials())
            commonest = "".join(f"\n  {count} x {reason}" for reason, count in reasons.most_common(3))
            raise UserError(f"No trial could be completed. Change the space, under another sweep.name.{commonest}")

    @property
    def front(self) -> list[Trial]:
        """The complete trials that no other beats on every goal, best on the first goal first."""
        complete, goals = [trial for trial in self.study.trials() if trial.outcome == "complete"], self.study.goals
        unbeaten = ranked_study({}, goals, complete).best_trials
        unbeaten.sort(key=lambda trial: trial.values[0], reverse=next(iter(goals.values())) == "maximize")
        return [complete[trial.number] for trial in unbeaten]

    def log_summary(self) -> list[Section]:
        """Log `trials.csv` and the figures, and return them as sections for `render_study`."""
        trials, space, goals = self.study.trials(), self.study.space, self.study.goals
        table = trial_table(trials, goals)
        self.run.table("trials.csv", table)
        figures = search_figures(trials, space, goals, self.front)
        images = log_figures(self.run, self.record, {name: figure for name, (_, figure) in figures.items()})
        counts = listed(f"{count} {outcome}" for outcome, count in Counter(table["outcome"]).items())
        shown = table[["trial", "outcome", *space, *goals, "reason"]].rename(columns=in_words)
        captioned = {figures[name][0]: png for name, png in images.items()}
        return [Section("The trials", f"{counts}. {_OUTCOMES}", shown, captioned)]

    def show_winner(self, best: Trial) -> None:
        """Put a trial's settings in the parent run's name and tags. Unlike params, these can change with the winner."""
        values = {key: shown_value(value) for key, value in best.params.items()}
        self.run.tags({"best_trial": best.number} | {f"winner.{key}": value for key, value in values.items()})
        short = " ".join(f"{key.rpartition('.')[2]}={value}" for key, value in values.items())
        command = self.run.inherited["command"]
        rename(self.run, f"{command} {self.settings.name}{' (simulated data)' * self.record.simulated}: {short}")

    def result(self, best: Trial) -> dict[str, Any]:
        """The keys of a command's result that every search has."""
        counts = Counter(trial.outcome for trial in self.study.trials())
        return {
            **self.run.identity,
            "study": self.study.name,
            "storage": self.study.shown_url,
            **{f"trials_{outcome}": counts[outcome] for outcome in STATES if outcome != "running"},
            "best_trial": best.number,
            "best_params": best.params,
        }


@contextmanager
def open_search(
    command: str,
    config: SweepConfig,
    record: Record,
    settings: SearchSettings,
    goals: Goals,
    *,
    fixed: Mapping[str, Any],
    unused: Collection[str] = (),
) -> Iterator[Search]:
    """Start or resume a study and its parent run, whose params are the settings that every trial shares.

    ``fixed`` is all that decides a trial's value besides the record and the space. Other values of it make another
    study, whereas a changed record or space is refused. ``unused`` are keys that were dropped from the space. A
    password survives no `with_values`, so pass ``settings`` as they were composed.
    """
    check_space(settings, config)
    name = study_name(record.name, command, settings.name, fixed, goals, config.seed)
    changeable = {f"sweep.{key}": getattr(settings, key, None) for key in _CHANGEABLE}
    with open_store() as store:
        beside = f"sqlite:///{(store.folder or Path('mlruns')) / 'optuna.db'}"
        address = settings.storage or os.environ.get("ERUPTCAST_STUDIES") or beside
        with open_study(address, name, settings.space, goals) as study, ExitStack() as stack:
            with study.alone("opening"):
                refuse_changes(study.optuna, record, settings, unused)
                run_id, omit = study.optuna.user_attrs.get("run_id"), [*settings.space, *changeable]
                run = stack.enter_context(resumed_run(store, run_id, command, config, record, omit))
                study.optuna.set_user_attr("run_id", run.run_id)
            run.tags({"study": name, "study_storage": study.shown_url} | changeable)
            log.info("%s the study %s", "Resuming" if study.trials() else "Starting", name)
            yield Search(run, study, config, record, settings)
