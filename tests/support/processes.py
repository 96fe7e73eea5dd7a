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
def running(arguments, folder, **environment):
    """A process, which is killed with all its children when the block ends. Its output is in `process.log`."""
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (Path(folder) / "process.log").open("ab") as log:
        process = subprocess.Popen(
            list(map(str, arguments)),
            cwd=folder,
            env=os.environ | path | environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_until(condition, process=None, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline or (process and process.poll() is not None):
            pytest.fail("the awaited state never came; see process.log")
        time.sleep(0.02)
    return found


def answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(url, timeout=60).ok
    return False
