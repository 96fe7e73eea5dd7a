"""A team's servers as real processes on loopback: PostgreSQL, an MLflow server, and a Dask scheduler with workers."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.processes import free_port, process, wait_until

PASSWORD = "s3cret-pw"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def postgresql():
    """Yields a URL with a password, which the server checks."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PostgreSQL is not installed: apt-get install postgresql")
    port, programs = free_port(), found[-1].parent
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        initdb = [programs / "initdb", "data", "-U", "team", "--pwfile=password", "-A", "scram-sha-256", "--no-sync"]
        subprocess.run([*initdb, "-E", "UTF8", "--no-locale"], **options)
        control = [programs / "pg_ctl", "-D", "data", "-l", "log"]
        subprocess.run([*control, "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start"], **options)
        try:
            yield f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **options)


@contextmanager
def mlflow_server(folder):
    port = free_port()
    store = ["--backend-store-uri", f"sqlite:///{folder}/server.db", "--artifacts-destination", folder / "artifacts"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    with process(*command, *store, env=environment, cwd=folder) as server:
        wait_until(lambda: listens(port) or server.poll() is not None)
        assert server.poll() is None
        yield f"http://127.0.0.1:{port}"


@contextmanager
def dask_cluster(folder, n_workers):
    """Yields a client, the scheduler's process, and the workers' by name. A killed worker stays dead."""
    import distributed

    port = free_port()
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        scheduler = stack.enter_context(process(*dask, "scheduler", "--port", port, *local, cwd=folder))
        one = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        names = [f"worker-{number}" for number in range(n_workers)]
        workers = {name: stack.enter_context(process(*one, "--name", name, cwd=folder)) for name in names}
        wait_until(lambda: listens(port))
        client = stack.enter_context(distributed.Client(address, set_as_default=False, timeout=120))
        wait_until(lambda: len(client.nthreads()) == n_workers)
        yield client, scheduler, workers
