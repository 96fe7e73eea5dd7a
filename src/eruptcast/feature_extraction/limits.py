"""Refuse a feature matrix that would not fit in memory, before any of it is computed."""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import DTypeLike

from eruptcast.errors import UserError

MAX_MATRIX_BYTES = 8_000_000_000
MAX_WINDOW_SAMPLES = 1_000_000
_WORKING_BYTES = 500_000_000
"""For kernels, batches of windows and the cache's files."""
_SMALL_BYTES = 50_000_000
_CONTAINER = Path("/sys/fs/cgroup")


def check_size(times: int, columns: int, samples: int, dtype: DTypeLike = np.float64, besides: int = 0) -> None:
    """Raise a `UserError` if the matrix is over the limit or too large for this machine, or a window is too long.

    ``besides`` is the bytes that the caller will need to work with the matrix.
    """
    size = times * columns * np.dtype(dtype).itemsize
    matrix, advice = (
        f"{times:,} times by {columns:,} features",
        "lengthen scales.step, or use fewer streams or calculators",
    )
    if size > MAX_MATRIX_BYTES:
        raise UserError(
            f"{matrix} need {size / 1e9:,.1f} GB, and the limit is {MAX_MATRIX_BYTES / 1e9:.0f} GB; {advice}"
        )
    if samples > MAX_WINDOW_SAMPLES:
        raise UserError(
            f"a window holds {samples:,} rows, and the limit is {MAX_WINDOW_SAMPLES:,}; "
            "lengthen scales.interval or shorten scales.window"
        )
    if size + besides > _SMALL_BYTES and (needed := size + besides + _WORKING_BYTES) > (free := free_memory()):
        raise UserError(
            f"{matrix} need {needed / 1e9:.1f} GB of memory to work with, and {free / 1e9:.1f} GB is free; {advice}"
        )


def free_memory() -> int:
    """The bytes that this process may still take, under the limits of the machine, a container and ``ulimit -v``."""
    process, free = psutil.Process(), [psutil.virtual_memory().available]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # no container, or no limit
            free.append(int((_CONTAINER / name).read_text()) - process.memory_info().rss)
    if sys.platform == "linux" and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - process.memory_info().vms)
    return max(0, int(min(free)))
