"""A team's MLflow server, with PostgreSQL and an S3-compatible store, all on loopback and with dummy keys."""

import sys
from contextlib import ExitStack
from pathlib import Path

import boto3
import mlflow.store.artifact.artifact_repo
import pytest

from eruptcast.errors import UserError
from eruptcast.tracking.runs import start_run
from eruptcast.tracking.store import open_store
from tests.support.processes import answers, free_port, running, wait_until
from tests.support.team import postgresql
from tests.support.trained import GEYSER


@pytest.fixture(autouse=True)
def endpoint(monkeypatch, tmp_path):
    """Where the S3 store listens. The client reads none of the user's keys, and asks no metadata service for any."""
    url = f"http://127.0.0.1:{free_port()}"
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "AWS_MAX_ATTEMPTS": "1",
        "MLFLOW_S3_ENDPOINT_URL": url,
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    return url


@pytest.fixture
def bucket(endpoint, tmp_path, monkeypatch):
    """Start the servers and point the commands at them. Returns a function that lists the bucket."""
    url, folder = f"http://127.0.0.1:{(port := free_port())}", tmp_path / "servers"
    folder.mkdir()
    with ExitStack() as stack:
        moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", endpoint.rpartition(":")[2]]
        s3 = stack.enter_context(running(moto, folder))
        options = ["--host", "127.0.0.1", "--port", port, "--workers", 1]
        options += ["--no-serve-artifacts", "--default-artifact-root", "s3://runs/eruptcast"]
        environment = {
            "MLFLOW_BACKEND_STORE_URI": stack.enter_context(postgresql()),
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        command = [sys.executable, "-m", "mlflow", "server", *options]
        server = stack.enter_context(running(command, folder, **environment))
        wait_until(lambda: answers(endpoint), s3)
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="runs")
        wait_until(lambda: answers(f"{url}/health"), server)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        pages = client.get_paginator("list_objects_v2")
        yield lambda: list(pages.paginate(Bucket="runs").search("Contents[].Key"))


def test_train_promote_and_monitor_on_postgresql_and_s3(bucket, geyser_site, cli, monkeypatch):
    repository, fetched = mlflow.store.artifact.artifact_repo.ArtifactRepository, []
    download = repository.download_artifacts

    def noting(self, artifact_path, *others, **more):
        fetched.append(artifact_path)
        return download(self, artifact_path, *others, **more)

    monkeypatch.setattr(repository, "download_artifacts", noting)
    trained = cli("train", *geyser_site, *GEYSER)
    assert not fetched and all(Path(path).stat().st_size for path in [trained["report"], *trained["figures"].values()])
    assert any(key.endswith(f"{trained['run_id']}/artifacts/figures/timeline.png") for key in bucket())
    assert cli("promote")["champion"] == 1
    (model,) = cli("models")["models"]
    assert model["versions"][0]["gates_summary"] == "all passed" and model["history"][0]["action"] == "promote"
    assert f"/#/experiments/{trained['experiment_id']}/runs?" in cli("ui")["url"]

    live = cli("monitor", *geyser_site, "site.name=geyser", "monitor.once=true", "monitor.now=2000-06-05T00:05Z")
    assert live["latest"]["status"] == "ok"
    with open_store() as store:
        (watched,) = store.client.search_runs([trained["experiment_id"]], "tags.command = 'monitor'")
    assert "drift/mean" in watched.data.metrics and not Path("mlruns").exists()


@pytest.mark.parametrize(("missing", "words"), [("boto3", r"\[s3\]"), (None, "Could not connect")])
def test_an_s3_store_that_cannot_be_used_is_reported_in_words(geyser, cli, monkeypatch, missing, words):
    if missing:
        monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(UserError, match=words), open_store() as store:
        store.client.create_experiment("far", "s3://runs/far")
        with start_run(store, "far", "train", {}) as run:
            run.text("note.txt", "")


@pytest.mark.parametrize("command", ["models", "ui"])
def test_a_missing_driver_and_a_bucket_as_the_store_name_the_extra(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"postgresql://127.0.0.1:{free_port()}/runs?password=hunter2")
    message = cli(command, exit_code=2)
    assert "[postgresql]" in message and "hunter2" not in message
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "s3://runs/eruptcast")
    assert "[s3]" in cli(command, exit_code=2)
