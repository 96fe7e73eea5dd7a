"""Find the settings that a run was made with, and say how a rerun differs from it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from eruptcast.errors import UserError
from eruptcast.tracking.runs import Run, open_run
from eruptcast.tracking.store import Store, StoreError
from eruptcast.tracking.tracked import CONFIG

_TIMINGS = re.compile(r"seconds|duration_s")


@dataclass(frozen=True, eq=False)
class LoggedRun:
    """What a run says of how it was made."""

    run: Run
    tags: dict[str, str]
    digests: dict[str, str]
    """Of each input, by its name."""

    @classmethod
    def read(cls, store: Store, run_id: str) -> "LoggedRun":
        """The run of this id, as the store has it now."""
        try:
            found = store.client.get_run(run_id)
        except StoreError as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise UserError(f"{store.shown_uri} has no run {run_id}. A run's page in the UI shows its id.") from None
        inputs = found.inputs.dataset_inputs if found.inputs else []
        digests = {item.dataset.name: item.dataset.digest for item in inputs}
        return cls(open_run(store, run_id), dict(found.data.tags), digests)

    @property
    def parent_id(self) -> str | None:
        """The run that it is nested in."""
        return self.tags.get("mlflow.parentRunId")

    @property
    def command(self) -> str:
        """A nested run that stands alone, such as a sweep's winner, is a training."""
        return "train" if self.parent_id else self.tags["command"]

    def settings(self) -> dict[str, Any]:
        """Its logged config, as nested values."""
        return dict(yaml.safe_load(Path(self.run.path(CONFIG)).read_text(encoding="utf-8")))


def rerunnable(store: Store, run_id: str) -> LoggedRun:
    """The run, or for a part of one, such as a fold or a trial, the run that it belongs to."""
    logged = LoggedRun.read(store, run_id)
    while logged.parent_id and not ("verdict" in logged.tags and logged.digests and logged.run.holds(CONFIG)):
        logged = LoggedRun.read(store, logged.parent_id)
    if "command" not in logged.tags or not logged.run.holds(CONFIG):
        raise UserError(f"The run {run_id} holds no {CONFIG}, so it cannot be run again. A monitor's run has none.")
    return logged


@dataclass(frozen=True)
class Differences:
    """How a rerun differs from the run that it repeats."""

    changed_data: list[str]
    """The inputs whose digests differ."""
    changed_code: tuple[str, str] | None
    """The version and digest of the code, then and now."""
    n_compared: int
    """The metrics that both runs have."""
    changed_metrics: dict[str, tuple[float, float]]

    @classmethod
    def between(cls, first: LoggedRun, again: LoggedRun) -> "Differences":
        """Metrics agree to six digits or not at all. Timings are not compared."""
        before, after = first.run.logged_metrics(), again.run.logged_metrics()
        shared = [key for key in after if key in before and not _TIMINGS.search(key)]
        changed = [key for key in shared if not math.isclose(before[key], after[key], rel_tol=1e-6, abs_tol=1e-9)]
        code = _code(first), _code(again)
        return cls(
            changed_data=[name for name, digest in first.digests.items() if again.digests.get(name) != digest],
            changed_code=code if code[0] != code[1] else None,
            n_compared=len(shared),
            changed_metrics={key: (before[key], after[key]) for key in changed},
        )


def _code(logged: LoggedRun) -> str:
    while logged.parent_id:
        logged = LoggedRun.read(logged.run.store, logged.parent_id)
    return f"{logged.tags.get('eruptcast.version')} ({logged.tags.get('eruptcast.code_digest')})"
