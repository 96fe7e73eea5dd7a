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
        ...                                         # log the winner to search.run, or to a child of it
        return Result({**search.result(search.front[0]), ...})

`open_search` takes the place of `tracked_run`. The same command resumes the same study and the same parent run, so
log params that may change between resumptions to a child. Only this process talks to the study and to MLflow.
"""

import hashlib
import json
import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.reporting.pages import Section
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.resuming import resumed_run
from eruptcast.tracking.runs import Run, content_digest
from eruptcast.tracking.store import open_store
from eruptcast.tuning.figures import search_figures, trial_table
from eruptcast.tuning.settings import SearchSettings, SweepConfig
from eruptcast.tuning.space import STATES, Goals, Trial, check_space, importances, pareto_front
from eruptcast.tuning.study import Ledger, open_ledger
from eruptcast.tuning.trials import Stages, run_trials

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Search:
    run: Run
    ledger: Ledger
    config: SweepConfig
    record: Record
    settings: SearchSettings

    def explore(self, prepare: Callable[[Any], Stages]) -> None:
        """Run trials until the study has enough, or the space has no more. Refuses a study with none complete."""
        settings = self.settings
        size = math.prod(len(values) for values in settings.space.values() if isinstance(values, tuple))
        if settings.sampler == "grid" and size > settings.trials:
            log.warning("The grid has %d points, and sweep.trials=%d stops short of them.", size, settings.trials)
        run_trials(self.run, self.ledger, self.config, settings, prepare)
        if not self.front:
            reasons = Counter(trial.reason for trial in self.ledger.trials())
            listed = "".join(f"\n  {count} x {reason}" for reason, count in reasons.most_common(3))
            raise UserError(f"No trial could be completed. Change the space, under another sweep.name.{listed}")

    @property
    def front(self) -> list[Trial]:
        """The trials that no other beats, best on the first goal first."""
        return pareto_front(self.ledger.trials(), self.ledger.goals)

    def log_summary(self) -> list[Section]:
        trials, space, goals = self.ledger.trials(), self.ledger.space, self.ledger.goals
        table = trial_table(trials, goals)
        self.run.table("trials.csv", table)
        figures = search_figures(trials, space, goals, importances(space, goals, trials), self.front)
        images = log_figures(self.run, self.record, {name: figure for name, (_, figure) in figures.items()})
        counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter(table["outcome"]).items())
        shown = table[["trial", "outcome", *space, *goals, "reason"]]
        return [Section("Trials", f"{counts}.", shown, {figures[name][0]: png for name, png in images.items()})]

    def result(self, best: Trial) -> dict[str, Any]:
        """The keys of a command's result that every search has."""
        counts = Counter(trial.outcome for trial in self.ledger.trials())
        return {
            **self.run.identity,
            "study": self.ledger.name,
            "storage": self.ledger.shown_url,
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
) -> Iterator[Search]:
    """Start or resume a study and its parent run.

    ``fixed`` is all that decides a trial's value besides the record and the space. Other values of it make another
    study, whereas a changed record or space is refused. A password survives no `with_values`, so pass ``settings``
    as they were composed.
    """
    check_space(settings, partial(with_values, config))
    recipe = json.dumps([fixed, list(goals.items()), config.seed], sort_keys=True, default=str)
    name = f"{record.name[:200]}.{command}.{settings.name}.{hashlib.sha256(recipe.encode()).hexdigest()[:6]}"
    with open_store() as store:
        beside = f"sqlite:///{(store.folder or Path('mlruns')) / 'optuna.db'}"
        address = settings.storage or os.environ.get("ERUPTCAST_STUDIES") or beside
        with open_ledger(address, name, settings.space, goals) as ledger, ExitStack() as stack:
            with ledger.alone("opening"):
                _refuse_changes(ledger, record, settings)
                run = stack.enter_context(resumed_run(store, ledger.recall("run_id"), command, config, record))
                ledger.remember("run_id", run.run_id)
            run.tags({"study": name, "study_storage": ledger.shown_url})
            log.info("%s the study %s", "Resuming" if ledger.trials() else "Starting", name)
            yield Search(run, ledger, config, record, settings)


def _refuse_changes(ledger: Ledger, record: Record, settings: SearchSettings) -> None:
    catalogue = record.catalogue
    eruptions = None if catalogue is None else pd.DataFrame({"onset": catalogue.onsets, "end": catalogue.ends})
    frames = {"the streams": record.streams, "the eruptions": eruptions}
    now = {name: content_digest(frame) for name, frame in frames.items() if frame is not None}
    now |= {f"the space ({key})": values for key, values in settings.model_dump(mode="json")["space"].items()}
    before = ledger.recall("identity") or now
    if changed := [name for name in before | now if before.get(name) != now.get(name)]:
        raise UserError(
            f"The study {ledger.name} cannot take more trials, because of a change in {' and '.join(changed)} since "
            "it began. Undo the change to resume it, or start afresh with sweep.name=NEW."
        )
    ledger.remember("identity", now)
