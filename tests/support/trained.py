"""A SIMULATED geyser in files, and a model of it that passes the gates. Import the fixtures into a conftest.py."""

import json
import shutil

import pandas as pd
import pytest
from filelock import FileLock

from eruptcast.data.io.output import write_table
from eruptcast.data.record import SIMULATED_MARKER
from eruptcast.tracking.history import move_champion
from eruptcast.tracking.registry import aliases, find_version, register
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import open_store
from tests.support.processes import command
from tests.support.sites import QUICK, small_site

GEYSER = [*QUICK, "site.name=geyser", "validation.n_bootstrap=200"]
"""What the model is trained with, beside `geyser_site`: a 12 hour window, a 2 hour step and an 18 hour horizon."""


@pytest.fixture(scope="session")
def geyser_files(tmp_path_factory, worker_id):
    """A folder with streams.csv (100 days from 1 March 2000, a row every 10 minutes) and eruptions.csv."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "geyser"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / SIMULATED_MARKER).exists():
            streams, catalogue = small_site(length="100d")
            write_table(streams, folder / "streams.csv")
            write_table(pd.DataFrame({"onset": catalogue.onsets}), folder / "eruptions.csv")
            (folder / SIMULATED_MARKER).write_text("Simulated data.\n")
    return folder


@pytest.fixture(scope="session")
def geyser_site(geyser_files):
    """The overrides that name those files."""
    return [f"site.{name}={geyser_files}/{name}.csv" for name in ("streams", "eruptions")]


@pytest.fixture(scope="session")
def geyser_trained(geyser_files, geyser_site):
    """The folder and the result of one training of the default model, for all workers. Do not change its store."""
    with FileLock(geyser_files.with_suffix(".lock")):
        if not (geyser_files / "result.json").exists():
            result = command(geyser_files, "train", *geyser_site, *GEYSER)
            (geyser_files / "result.json").write_text(json.dumps(result))
    return geyser_files, json.loads((geyser_files / "result.json").read_text())


@pytest.fixture
def geyser(geyser_trained, tmp_path):
    """The result of that training, with a copy of its store in the test's own folder. It is models:/geyser/1."""
    shutil.copytree(geyser_trained[0] / "mlruns", tmp_path / "mlruns")
    return geyser_trained[1]


def another_version(name="geyser", **tags):
    """Register version 1's model and evidence again, as the challenger, and return its URI."""
    with open_store() as store:
        first = find_version(store, f"models:/{name}/1")
        logged = store.client.get_run(first.run_id).outputs.model_outputs[0].model_id
        return register(open_run(store, first.run_id), f"models:/{logged}", name, "", first.tags | tags).uri


def make_champion(uri="models:/geyser/1"):
    """Move the alias without the gates, one of which starts a process."""
    with open_store() as store:
        version = find_version(store, uri)
        move_champion(store, version, aliases(store, version.name).get("champion"), "promote")
