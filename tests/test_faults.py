"""Kills, a full disk, a lost server, damaged caches and absurd input. The next run recovers by itself."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from eruptcast.data.io.output import write_table
from tests.support.processes import ERUPTCAST, answers, command, free_port, running, wait_until
from tests.support.sites import QUICK, SMALL_SITE, small_site

TRAIN = ["train", *SMALL_SITE, *QUICK, "site.name=geyser", "validation.n_bootstrap=100"]


def limited(folder, kind, size, *arguments):
    """Run a command under one of the system's limits on a process."""
    return subprocess.run(
        [*ERUPTCAST, *arguments],
        cwd=folder,
        preexec_fn=lambda: resource.setrlimit(kind, (size, size)),
        capture_output=True,
        text=True,
        timeout=300,
    )


def statuses(result):
    return [run.info.status for run in MlflowClient(result["tracking_uri"]).search_runs([result["experiment_id"]])]


def assert_every_version_forecasts(cli):
    versions = cli("models")["models"][0]["versions"]
    for version in versions:
        assert cli("predict", f"model_uri={version['model_uri']}", *SMALL_SITE, "output=p.csv")["rows"] > 800
    return versions


def test_train_is_killed_at_random_moments(cli, tmp_path):
    first = cli(*TRAIN)
    client, rng = MlflowClient(first["tracking_uri"]), random.Random(0)
    for _ in range(4):
        before = len(statuses(first))
        with running([*ERUPTCAST, *TRAIN], tmp_path) as process:
            wait_until(lambda before=before: len(statuses(first)) > before, process)
            time.sleep(rng.uniform(0, 5))
    last = cli(*TRAIN)
    assert (
        last["metrics"] == first["metrics"] == json.loads(Path(first["report"]).with_name("metrics.json").read_text())
    )
    assert client.get_run(first["run_id"]).data.metrics["brier_skill"] == first["metrics"]["brier_skill"]
    assert "KILLED" in statuses(last) and "RUNNING" not in statuses(last)
    assert_every_version_forecasts(cli)


@pytest.mark.parametrize("name", ["features", "predict"])
def test_a_kill_while_a_table_is_written_leaves_the_old_one_or_the_new(cli, tmp_path, name):
    model = [f"model_uri={cli(*TRAIN, 'validation=holdout')['model_uri']}"] if name == "predict" else []
    arguments = [name, *SMALL_SITE, *QUICK, *model, "output=out/table.csv"]
    cli(*arguments)
    whole = Path("out/table.csv").read_bytes()
    with running([*ERUPTCAST, *arguments], tmp_path) as process:
        while process.poll() is None and len(list(Path("out").iterdir())) == 1:
            time.sleep(0.001)
    assert Path("out/table.csv").read_bytes() == whole
    cli(*arguments)
    assert Path("out/table.csv").read_bytes() == whole


@pytest.mark.parametrize("size", [1_000, 900_000])
def test_a_disk_that_takes_no_more_loses_nothing(cli, tmp_path, size):
    first = cli(*TRAIN, "validation=holdout")
    done = limited(tmp_path, resource.RLIMIT_FSIZE, size, *TRAIN, "features.calculators=efficient")
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    assert cli(*TRAIN, "validation=holdout")["metrics"] == first["metrics"]
    assert len(assert_every_version_forecasts(cli)) == 2 and "RUNNING" not in statuses(first)


def test_the_tracking_server_stops_in_mid_run(tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    server = [sys.executable, "-m", "mlflow", "server", "--port", port, "--workers", 1]
    server += ["--backend-store-uri", "sqlite:///team.db", "--artifacts-destination", "team"]
    remote = {"MLFLOW_TRACKING_URI": url, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1"}
    (tmp_path / "client").mkdir()

    def runs():
        client = MlflowClient(url)
        return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])

    with running(server, tmp_path, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as first:
        wait_until(lambda: answers(f"{url}/health"), first)
        with running([*ERUPTCAST, *TRAIN], tmp_path / "client", **remote) as training:
            wait_until(runs, training)
            os.killpg(first.pid, signal.SIGKILL)
            assert training.wait(300) == 2
    message = (tmp_path / "client/process.log").read_text()
    assert "The tracking store" in message and "Traceback" not in message
    with running(server, tmp_path, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as second:
        wait_until(lambda: answers(f"{url}/health"), second)
        assert command(tmp_path / "client", *TRAIN, "validation=holdout", **remote)["model_uri"] == "models:/geyser/1"
        assert sorted({run.info.status for run in runs()}) == ["FINISHED", "KILLED"]


def test_several_commands_start_at_once_on_an_empty_store_and_cache(cli, tmp_path):
    shared = [*TRAIN[1:], "validation=holdout", "cache.folder=cache"]
    jobs = [["train"], ["train"], ["features", "output=f.parquet"], ["stress", "stress.studies=[interval]"]]
    with ThreadPoolExecutor(4) as pool:
        one, two, *_ = pool.map(lambda job: command(tmp_path, *job, *shared), jobs)
    assert one["metrics"] == two["metrics"] and set(statuses(one)) == {"FINISHED"}
    assert len(assert_every_version_forecasts(cli)) == 2


def test_truncated_cache_files_are_computed_again(cli):
    arguments = ["features", *SMALL_SITE, *QUICK, "cache.folder=cache", "output=f.parquet"]
    expected = pd.read_parquet(cli(*arguments)["output"])
    files = list(Path("cache").rglob("*.parquet"))
    assert files
    for path in files:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    pd.testing.assert_frame_equal(pd.read_parquet(cli(*arguments)["output"]), expected)


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-01-01"])
def test_a_stray_timestamp_is_named_under_a_memory_cap(tmp_path, stray):
    streams, catalogue = small_site(interval="1min", length="30d")
    table = streams.reset_index()
    table.loc[0 if stray < "2000" else len(table) - 1, "time"] = pd.Timestamp(stray, tz="UTC")
    write_table(table, tmp_path / "streams.csv")
    write_table(pd.DataFrame({"onset": catalogue.onsets}), tmp_path / "onsets.csv")
    done = limited(
        tmp_path, resource.RLIMIT_DATA, 2**31, "train", "site.streams=streams.csv", "site.eruptions=onsets.csv"
    )
    assert done.returncode == 2 and stray in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_a_step_of_a_second_over_ten_years_is_refused_under_a_memory_cap(tmp_path):
    site = ["site.simulation.length=3650d", "site.simulation.interval=10min"]
    done = limited(tmp_path, resource.RLIMIT_DATA, 2**31, "train", *site, "scales.step=1s")
    assert done.returncode == 2 and "scales.step=1s" in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_running_out_of_memory_names_the_cause(cli, monkeypatch):
    monkeypatch.setattr("eruptcast.cli.run_command", lambda *_: np.empty(2**60, np.uint8))
    assert "out of memory" in cli("train", exit_code=2)
