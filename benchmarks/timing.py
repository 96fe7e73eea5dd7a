"""What the benchmarks share: a clock, and an empty place to work."""

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import TypeVar
from unittest.mock import patch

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
