"""Which code and which process made a run."""

import getpass
import hashlib
import socket
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from eruptcast.version import __version__

PACKAGE = Path(__file__).parents[1]
PROCESS_TAG = "eruptcast.process"


@cache
def code_tags() -> dict[str, str]:
    """The digest identifies the code even where it is installed without git, or edited."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))))
    tags = {"eruptcast.version": __version__, "eruptcast.code_digest": digest.hexdigest()[:16]}
    with suppress(OSError, KeyError):
        tags["mlflow.user"] = getpass.getuser()
    if (PACKAGE.parents[1] / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(PACKAGE), "rev-parse", "HEAD"]
            tags["mlflow.source.git.commit"] = subprocess.check_output(
                command, text=True, stderr=subprocess.DEVNULL
            ).strip()
    return tags


def this_process() -> str:
    """Text that names this process among all that have run on any machine; see `has_died`."""
    return f"{_machine()} {_identity(psutil.Process())}"


def has_died(process: str) -> bool:
    """Whether a `this_process` of this machine is gone. One of another machine is taken to be alive."""
    machine, pid, started = process.rsplit(" ", 2)
    if machine != _machine():
        return False
    try:
        found = psutil.Process(int(pid))
        return found.status() == psutil.STATUS_ZOMBIE or _identity(found) != f"{pid} {started}"
    except psutil.NoSuchProcess:
        return True


def _identity(process: psutil.Process) -> str:
    """The start is counted from boot, so that setting the clock changes nothing."""
    return f"{process.pid} {round((process.create_time() - psutil.boot_time()) * 100)}"


def _machine() -> str:
    return socket.gethostname()
