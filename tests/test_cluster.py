"""Commands on a real Dask cluster, and a sweep on all of a team's servers."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import optuna
import pandas as pd
import pytest

from eruptcast.cluster import Cluster
from eruptcast.config.base import parse_duration
from eruptcast.config.cluster import ClusterSettings
from eruptcast.config.compose import with_values
from eruptcast.errors import UserError
from eruptcast.evaluation.job import plan_job
from eruptcast.parallel import map_tasks, on_cluster, start_task, task_slots
from eruptcast.schema import compose_config
from eruptcast.tuning.plan import plan_sweep
from tests.support.processes import free_port, process, wait_until
from tests.support.sweeps import SMALL, runs_of, trial_runs
from tests.support.team import PASSWORD, dask_cluster, mlflow_server, postgresql
from tests.support.waveforms import noise, trace, write_sds


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), 2) as started:
        yield started


@contextmanager
def sending(client, **keys):
    with on_cluster(ClusterSettings(scheduler=client.scheduler.address, **keys)):
        yield


@pytest.fixture
def sent(monkeypatch):
    """The names of the functions that were mapped on the cluster."""
    names, original = [], Cluster.map

    def noting(self, function, *rest):
        names.append(getattr(function, "func", function).__qualname__)
        return original(self, function, *rest)

    monkeypatch.setattr(Cluster, "map", noting)
    return names


def test_tasks_run_on_the_workers_in_order_and_their_errors_come_back(cluster):
    client, _, workers = cluster
    items = [(len, [number]) for number in range(20)]  # Dask would take these for calls
    with sending(client):
        outcomes = list(map_tasks(lambda item: (item, os.getpid()), items, n_jobs=-1))
        assert (task_slots(-1), task_slots(1)) == (2, 1)
        with pytest.raises(UserError, match="not a duration"):
            list(map_tasks(parse_duration, ["1h", "soon"], n_jobs=-1))
    assert [item for item, _ in outcomes] == items
    assert {pid for _, pid in outcomes} <= {worker.pid for worker in workers.values()}


def test_features_and_folds_are_the_same_on_the_cluster(cluster, sent):
    job = plan_job(compose_config([*SMALL, "validation=walk_forward", "scales.window=48h", "cache.enabled=false"]))
    with sending(cluster[0]):
        table = job.backtest().forecast
    assert set(sent) == {"_run", "_fit", "run_fold"}  # features, a mixture's refits, and folds
    pd.testing.assert_frame_equal(table, job.backtest().forecast)


def test_one_key_sends_the_days_of_an_ingest_to_the_cluster(cluster, sent, cli, tmp_path):
    write_sds(tmp_path / "sds", trace(noise(3600), start="2021-03-02T23:30"))
    keys = ["site.waveforms=sds", "cache.enabled=false"]
    cli("ingest", *keys, "output=there.csv", f"cluster.scheduler={cluster[0].scheduler.address}")
    assert "DayTask.run" in sent
    cli("ingest", *keys, "output=here.csv")
    assert Path("there.csv").read_text() == Path("here.csv").read_text()


def test_a_scheduler_that_is_not_there_is_refused(cli):
    keys = [f"cluster.scheduler=tcp://127.0.0.1:{free_port()}", "cluster.timeout=1s"]
    assert "No Dask scheduler answers" in cli("train", *keys, exit_code=2)


@pytest.mark.parametrize(("dying", "message"), [("worker", "no worker"), ("scheduler", "was lost")])
def test_a_cluster_that_dies_ends_the_wait_with_a_message(tmp_path, dying, message):
    with dask_cluster(tmp_path, 1) as (client, scheduler, workers), sending(client, timeout="5s"):
        future = start_task(lambda: (tmp_path / "begun").touch() or time.sleep(600))
        wait_until((tmp_path / "begun").exists)
        (scheduler if dying == "scheduler" else workers["worker-0"]).kill()
        with pytest.raises(UserError, match=message):
            future.result()


def test_a_team_sweep_survives_a_killed_worker_with_every_trial_accounted_for(tmp_path, monkeypatch):
    keys = [*SMALL, "sweep=time_scales", "sweep.space.scales.step=null", "sweep.trials=8"]
    monkeypatch.chdir(tmp_path)
    with postgresql() as storage, mlflow_server(tmp_path) as server, dask_cluster(tmp_path, 2) as (client, _, workers):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        team = [f"sweep.storage={storage}", f"cluster.scheduler={client.scheduler.address}"]
        command = [sys.executable, "-m", "eruptcast", "sweep", *keys, *team, "--json"]
        log, victim = tmp_path / "sweep.log", workers["worker-0"]
        (address,) = (at for at, info in client.scheduler_info()["workers"].items() if info["name"] == "worker-0")
        with log.open("w") as stderr, process(*command, stdout=subprocess.PIPE, stderr=stderr) as sweep:
            wait_until(lambda: "complete" in log.read_text() or sweep.poll() is not None)
            victim.send_signal(signal.SIGSTOP)  # so that it surely holds a trial when it is killed
            wait_until(lambda: client.processing()[address] or sweep.poll() is not None)
            assert sweep.poll() is None, log.read_text()
            victim.kill()
            printed = sweep.communicate()[0].decode()
        assert sweep.returncode == 0, log.read_text()
        result = json.loads(printed)
        trials = optuna.load_study(study_name=result["study"], storage=storage).trials
        runs, nested = runs_of(result["experiment_id"]), trial_runs(result)

    assert [trial.state.name for trial in trials] == ["COMPLETE"] * 8 and result["trials_complete"] == 8
    assert len({repr(sorted(trial.params.items())) for trial in trials}) == 8
    assert [run.data.metrics["inner/brier_skill"] for run in nested] == pytest.approx([trial.value for trial in trials])
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert {int(run.data.tags["worker"].split()[1]) for run in nested} <= {worker.pid for worker in workers.values()}
    assert result["tracking_uri"] == server and result["model_uri"].endswith("/1")
    plan = plan_sweep(compose_config([*keys, "n_jobs=1"]))
    here = [list(plan.trial(with_values(plan.config, trial.params))())[-1]["brier_skill"] for trial in trials]
    assert here == pytest.approx([trial.value for trial in trials])
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in [printed.encode(), *written])
