"""`ui`: the MLflow UI on this store."""

import logging
import socket

from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.result import Result

log = logging.getLogger(__name__)


def run(config: Config) -> Result:
    from eruptcast.tracking.server import newest_experiment, serve_ui
    from eruptcast.tracking.store import open_store

    host, port = config.ui.host, config.ui.port
    with open_store() as store:
        if store.uri.startswith("http"):
            return Result({"url": store.shown_uri}, [f"The tracking server has its own UI at {store.shown_uri}"])
        try:
            socket.create_server((host, port)).close()
        except OSError as error:
            raise UserError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another ui.port.") from None
        url = f"http://{host}:{port}/#/experiments/{newest_experiment(store)}/runs"
    log.info("Starting the MLflow UI at %s (Ctrl-C stops it)", url)
    return Result({"url": url}, exit_code=serve_ui(store, host, port))
