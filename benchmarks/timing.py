"""What the benchmarks share: a clock, and an empty place to work."""

import contextlib
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import psutil

Outcome = TypeVar("Outcome")


def timed(work: Callable[[], Outcome], repeats: int = 1) -> tuple[Outcome, float, float]:
    """The result, and the least wall and CPU seconds of a few runs."""
    least_wall = least_cpu = math.inf
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        least_wall, least_cpu = min(least_wall, time.perf_counter() - wall), min(least_cpu, time.process_time() - cpu)
    return result, least_wall, least_cpu


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    return timed(work, repeats)[1]


@contextlib.contextmanager
def fresh_folder() -> Iterator[None]:
    """An empty store, study and cache, whatever the user's environment names."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        own = {"ERUPTCAST_CACHE": f"{folder}/cache", "MLFLOW_TRACKING_URI": "", "ERUPTCAST_STUDIES": ""}
        with patch.dict(os.environ, own):
            yield


@dataclass(frozen=True)
class Usage:
    """What a command took."""

    seconds: float
    gigabytes: float
    refused: bool

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB" + " (refused)" * self.refused


def run_command(*arguments: str, environment: dict[str, str] | None = None) -> Usage:
    """Its output goes to `out` and `log`. Memory is sampled, since a child's own peak starts from its parent's."""
    start, peak = time.perf_counter(), 0
    with Path("out").open("w") as out, Path("log").open("w") as log:
        command = [sys.executable, "-m", "eruptcast", *arguments]
        process = psutil.Popen(command, stdout=out, stderr=log, env=os.environ | (environment or {}))
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        print(f"{arguments[0]} exited {process.returncode}: {Path('log').read_text()[-300:]}", file=sys.stderr)
    return Usage(time.perf_counter() - start, peak / 1e9, bool(process.returncode))
