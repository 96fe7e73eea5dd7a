"""`reproduce`: run a run again from its logged config, and say what differs."""

import importlib
import logging
import tempfile
from typing import Any

from eruptcast.config.compose import check_config
from eruptcast.errors import UserError
from eruptcast.result import Result, Table
from eruptcast.schema import FullConfig
from eruptcast.tracking.reproduction import Differences, LoggedRun, rerunnable
from eruptcast.tracking.runs import reproducing
from eruptcast.tracking.store import open_store
from eruptcast.words import counted, listed

log = logging.getLogger(__name__)
# These keys say where the work runs and its files are now, so they come from this command line and not the run.
_OF_THIS_MACHINE = {"n_jobs", "cache", "cluster", "ui", "monitor", "output"}
_SITE_FILES = {"streams", "eruptions", "events", "unobserved", "waveforms", "inventory"}
_ROWS_SHOWN = 10


def run(config: FullConfig) -> Result:
    """Run it again, and say what has changed."""
    if not config.run_id:
        raise UserError("Say which run, as in run_id=RUN. A run's page in the UI shows its id.")
    with open_store(create=False) as store, tempfile.TemporaryDirectory() as scratch:
        first = rerunnable(store, config.run_id)
        log.info("Running %s again from the config of the run %s", first.command, first.run.run_id)
        with reproducing(first.run.run_id):
            command = importlib.import_module(f"eruptcast.commands.{first.command}")
            result = command.run(_settings(first, config, scratch))
        again = LoggedRun.read(store, result.data["run_id"])
        found = Differences.between(first, again)
    sentences = _sentences(found, bool(first.digests))
    data = {
        **again.run.identity,
        "original_run_id": first.run.run_id,
        "command": first.command,
        "simulated": again.tags.get("simulated") == "true",
        "data_changed": bool(found.changed_data) if first.digests else None,
        "code_changed": bool(found.changed_code),
        "metrics_agree": bool(found.n_compared) and not found.changed_metrics,
        "changed_metrics": found.changed_metrics,
        "verdict": " ".join(sentences),
        "metrics": result.data.get("metrics", {}),
    }
    rows = [[key, f"{then:.6g}", f"{now:.6g}"] for key, (then, now) in found.changed_metrics.items()]
    tables = [Table("Metrics that differ", ["Metric", "Then", "Now"], rows[:_ROWS_SHOWN])] if rows else []
    ending = f"The rerun is {again.run.run_id}{' (SIMULATED DATA)' * data['simulated']}. No version was registered."
    return Result(data, [*tables, *sentences, ending])


def _settings(first: LoggedRun, given: FullConfig, scratch: str) -> FullConfig:
    values: dict[str, Any] = first.settings() | given.model_dump(mode="json", include=_OF_THIS_MACHINE)
    values |= given.model_dump(mode="json", include={"forecast", "suite"}, exclude_none=True)
    values["site"] |= given.site.model_dump(mode="json", include=_SITE_FILES, exclude_none=True)
    if first.command not in ("benchmark", "transfer", "compare"):  # a default name follows from the files' paths
        values["site"]["name"] = first.tags.get("site")
    values["sweep"] = values.get("sweep", {}) | {"storage": f"sqlite:///{scratch}/optuna.db"}  # or it would resume
    return check_config(FullConfig, values)


def _sentences(found: Differences, digested: bool) -> list[str]:
    data = "The data is the same." if digested else "The run holds no digest of its data."
    code = "The code is the same."
    if found.changed_data:
        data = f"The data has changed: the digest differs for {listed(found.changed_data)}."
    if found.changed_code:
        code = f"The code has changed, from {found.changed_code[0]} to {found.changed_code[1]}."
    if found.changed_metrics:
        metrics = f"The metrics differ: {len(found.changed_metrics)} of {found.n_compared}."
    elif found.n_compared:
        metrics = f"The metrics agree: {counted(found.n_compared, 'was', 'were')} compared."
    else:
        metrics = "The two runs have no metric in common."
    return [data, code, metrics]
