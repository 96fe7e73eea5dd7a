"""Runs that outlive the process that opened them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from eruptcast.config.compose import config_yaml
from eruptcast.config.core import Config
from eruptcast.data.record import Record
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.runs import Run, open_run, reopen
from eruptcast.tracking.store import Store
from eruptcast.tracking.tracked import tracked_run

_INHERITED = ("command", "site", "simulated", "credit")


@contextmanager
def resumed_run(
    store: Store, run_id: str | None, command: str, config: Config, record: Record, omit: Collection[str]
) -> Iterator[Run]:
    """The run of this id, running again; or a new `tracked_run`, if the store does not hold it."""
    client = store.client
    found = run_id and client.search_runs([store.experiment_id(record.name)], f"attributes.run_id = '{run_id}'")
    if not run_id or not found:
        with tracked_run(command, config, record, omit=omit) as run:
            yield run
        return
    tags = found[0].data.tags
    run = replace(open_run(store, run_id), inherited={name: tags.get(name) for name in _INHERITED})
    with reopen(run):
        run.text("config.yaml", mask_secrets(config_yaml(config)))
        yield run


def rename(run: Run, name: str) -> None:
    """Give a run another name."""
    run.store.client.update_run(run.run_id, name=name[:250])


def close_children(parent: Run, tag: str, values: Collection[object]) -> None:
    """End as KILLED the open nested runs whose tag has one of these values, with the runs inside them."""
    if not values:
        return
    client = parent.store.client
    running = client.search_runs([parent.experiment_id], "attributes.status = 'RUNNING'")
    inside = {run.info.run_id: run.data.tags.get("mlflow.parentRunId") for run in running}
    ended = {run.info.run_id for run in running if run.data.tags.get(tag) in {*map(str, values)}}
    ended = {run_id for run_id in ended if inside[run_id] == parent.run_id}
    for run_id in ended | {run_id for run_id, outer in inside.items() if outer in ended}:
        client.set_terminated(run_id, "KILLED")
