"""Commands and servers in processes of their own, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

ERUPTCAST = [sys.executable, "-m", "eruptcast"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def command(folder, *arguments, **environment):
    """The JSON object of a command that is run in a new process."""
    done = subprocess.run(
        [*ERUPTCAST, *map(str, arguments), "--json"],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def process(*command, **options):
    """In a group of its own, which is killed afterwards."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, command)], start_new_session=True, **quiet | options) as started:
        try:
            yield started
        finally:
            with suppress(ProcessLookupError):
                os.killpg(started.pid, signal.SIGKILL)


@contextmanager
def running(arguments, folder, **environment):
    """A `process` in a folder, where its output is in `process.log`."""
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (
        (Path(folder) / "process.log").open("ab") as log,
        process(*arguments, cwd=folder, env=os.environ | path | environment, stdout=log, stderr=log) as started,
    ):
        yield started


def wait_until(condition, needed=None, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline or (needed and needed.poll() is not None):
            pytest.fail("the awaited state never came")
        time.sleep(0.02)
    return found


def answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(url, timeout=60).ok
    return False
