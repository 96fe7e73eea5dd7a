"""`ui`: the MLflow UI on this store."""

import logging
import socket

from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.result import Result
from eruptcast.tracking.server import runs_page, serve_ui, ui_address
from eruptcast.tracking.store import open_store

log = logging.getLogger(__name__)


def run(config: Config) -> Result:
    """Serve the UI until interrupted."""
    host, port = config.ui.host, config.ui.port
    with open_store() as store:
        url = ui_address(store, config.ui) + runs_page(store, config.site.name)
    if store.is_server:
        return Result({"url": url}, [f"The tracking server has its own UI. The runs are at {url}"])
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another ui.port.") from None
    log.info("Starting the MLflow UI (Ctrl-C stops it). The runs are at\n%s", url)
    return Result({"url": url}, exit_code=serve_ui(store, host, port))
