"""Run MLflow's own UI on a store."""

import os
import sys
from contextlib import suppress

import psutil

from eruptcast.tracking.store import Store


def newest_experiment(store: Store) -> str:
    """The experiment of the latest run."""
    experiments = [experiment.experiment_id for experiment in store.client.search_experiments()]
    runs = store.client.search_runs(experiments, max_results=1)
    return str(runs[0].info.experiment_id) if runs else "0"


def serve_ui(store: Store, host: str, port: int) -> int:
    """Block until interrupted. The store goes by the environment, where a password is not listed with the process."""
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--host", host, "--port", str(port), "--workers", "1", "--uvicorn-opts", "--log-level warning"]
    if store.folder:
        options += ["--no-serve-artifacts", "--default-artifact-root", (store.folder / "artifacts").as_uri()]
    server = psutil.Popen([sys.executable, "-m", "mlflow", "server", *options], env=environment, stdout=2)
    try:
        return int(server.wait())
    except KeyboardInterrupt:
        return 0
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.terminate()
