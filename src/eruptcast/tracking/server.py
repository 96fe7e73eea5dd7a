"""Run MLflow's own UI on a store, and link to its pages."""

import os
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from eruptcast.config.core import UiSettings
from eruptcast.errors import UserError
from eruptcast.tracking.store import Store
from eruptcast.tracking.view import RUNS_VIEW, TRAINING_PAGES, VIEW_KEY


def ui_address(store: Store, settings: UiSettings) -> str:
    """Where the store's UI is: a tracking server's own address, or the one that `ui` listens on."""
    if not store.is_server:
        return f"http://{f'[{settings.host}]' if ':' in settings.host else settings.host}:{settings.port}"
    parts = urlsplit(store.uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def runs_page(store: Store, site: str | None = None) -> str:
    """The path of a site's runs table, with columns of skill. By default the site is that of the latest run."""
    experiments = [one for one in store.client.search_experiments() if site in (None, one.name)]
    if not experiments:
        raise UserError(f"{store.shown_uri} has no runs of the site {site}.")
    latest = store.client.search_runs([one.experiment_id for one in experiments], max_results=1)
    experiment = store.client.get_experiment(latest[0].info.experiment_id) if latest else experiments[0]
    for key in RUNS_VIEW.keys() - experiment.tags.keys():
        store.client.set_experiment_tag(experiment.experiment_id, key, RUNS_VIEW[key])
    return f"/#/experiments/{experiment.experiment_id}/runs?{TRAINING_PAGES}&viewStateShareKey={VIEW_KEY}"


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
