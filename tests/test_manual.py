"""The pages that walk a user through something run as they stand, and so do the examples in `help()`."""

import doctest
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

import eruptcast
from eruptcast.tracking.loading import model_folder
from eruptcast.tracking.registry import artifact_location
from eruptcast.tracking.store import open_store
from tests.support.clean_environment import clean_environment
from tests.support.manual import run_page
from tests.support.processes import answers, free_port, running, wait_until


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_users_expert_goes_through_a_sweep_promotion_the_monitor_and_a_clean_server(tmp_path):
    assert run_page("own_model.md") == 6
    issued = pd.read_csv("monitor/geyser/forecasts.csv").query("role == 'champion'").iloc[-1]
    model = eruptcast.load_forecaster("models:/geyser@champion")
    assert type(model.expert).__name__ == "Pulsing" and model.expert.lag != 1
    with model_folder("models:/geyser@champion") as folder:
        assert {path.suffix for path in folder.rglob("*.*")} <= {".json", ".npz", ".skops", ".py", ".parquet"}
    with open_store() as store:
        stored = artifact_location(store, "models:/geyser@champion").removeprefix("file://")

    Path("pulsing.py").unlink()
    tools = clean_environment(tmp_path / "clean", Path(stored, "requirements.txt").read_text().split())
    alone = {"PATH": f"{tools}:/usr/bin:/bin", "PYTHONPATH": "", "MLFLOW_DISABLE_TELEMETRY": "true"}
    assert subprocess.run([tools / "python", "-c", "import eruptcast"], env=alone, capture_output=True).returncode
    url = f"http://127.0.0.1:{(port := free_port())}"
    serve = [tools / "mlflow", "models", "serve", "-m", stored, "-p", port, "--env-manager", "local"]
    rows = pd.read_csv("demo/streams.csv").query("'2000-09-08' <= time < '2000-09-10T12'").to_csv(index=False)
    with running(serve, tmp_path, **alone) as server:
        wait_until(lambda: answers(f"{url}/ping"), server)
        answer = requests.post(f"{url}/invocations", data=rows, headers={"Content-Type": "text/csv"}, timeout=200)
    assert answer.ok, answer.text
    served = answer.json()["predictions"][-1]
    assert served["status"] == issued["status"] == "ok"
    np.testing.assert_allclose(served["probability"], issued["probability"], rtol=1e-6)


def test_a_catalogue_alone_becomes_a_live_time_of_the_next_eruption():
    assert run_page("catalogue.md") == 4
    issued = pd.read_csv("monitor/geyser/forecasts.csv").iloc[-1]
    early, middle, late = (pd.Timestamp(issued[f"onset_p{share}"]) for share in ("05", "50", "95"))
    onsets = eruptcast.read_eruptions("demo/eruptions.csv").onsets
    coming = onsets[onsets.searchsorted(pd.Timestamp(issued["time"]))]
    assert early < middle < late < early + pd.Timedelta("30min") and abs(coming - middle) < pd.Timedelta("20min")
    assert json.loads(Path("monitor/geyser/status.json").read_text())["simulated"]


def test_the_python_page(capsys):
    assert run_page("python.md") == 2
    assert "Brier skill" in capsys.readouterr().out
    assert not Path("mlruns").exists() and eruptcast.load_forecaster("my_model").stream_names


@pytest.mark.parametrize(
    "name", ["Forecaster", "Expert", "RegimeModel", "backtest", "score", "compare", "read_streams", "read_eruptions"]
)
def test_help_has_an_example_that_runs(name):
    thing = getattr(eruptcast, name)
    names = vars(sys.modules[thing.__module__]) | {"eruptcast": eruptcast}
    tests = doctest.DocTestFinder().find(thing, name, globs=names)
    results = [doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test) for test in tests]
    assert sum(result.attempted for result in results) and not any(result.failed for result in results)
