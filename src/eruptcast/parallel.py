"""Run independent tasks on this machine's cores or on a cluster, with a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, TypeVar

import joblib
from tqdm import tqdm

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_SHOW_PROGRESS = ContextVar("show_progress", default=False)


@contextmanager
def showing_progress(show: bool = True) -> Iterator[None]:
    """Draw progress bars on a terminal's stderr while the block runs."""
    token = _SHOW_PROGRESS.set(show)
    try:
        yield
    finally:
        _SHOW_PROGRESS.reset(token)


def progress(items: Iterable[Item], label: str | None, total: int | None = None) -> Iterable[Item]:
    """Iterate with a bar, which appears once the work has taken a second."""
    if label is None or not _SHOW_PROGRESS.get():
        return items
    return tqdm(items, desc=label, total=total, file=sys.stderr, delay=1, leave=False, disable=None)


def map_tasks(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    *,
    n_jobs: int,
    label: str | None = None,
    prefer: Literal["threads", "processes"] = "threads",
) -> Iterator[Outcome]:
    """Yield ``function(item)`` for each item, in order.

    Inside ``joblib.parallel_config(backend="dask")`` the same tasks run on the cluster, so a task is a
    picklable function that returns its result and changes nothing it was given.
    """
    outcomes: Iterable[Outcome]
    if n_jobs == 1 or len(items) <= 1:
        outcomes = map(function, items)
    else:
        pool = joblib.Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
        outcomes = pool(joblib.delayed(function)(item) for item in items)
    yield from progress(outcomes, label, len(items))
