"""Run independent tasks on this machine's cores or on a cluster, with a progress bar."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Literal, TypeVar

import joblib
from tqdm import tqdm

from eruptcast.cluster import Cluster, connect
from eruptcast.config.cluster import ClusterSettings

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_SHOW_PROGRESS = ContextVar("show_progress", default=False)
_CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def showing_progress(show: bool = True) -> Iterator[None]:
    """Draw progress bars on a terminal's stderr while the block runs."""
    token = _SHOW_PROGRESS.set(show)
    try:
        yield
    finally:
        _SHOW_PROGRESS.reset(token)


@contextmanager
def on_cluster(settings: ClusterSettings) -> Iterator[None]:
    """Send this thread's tasks to the settings' scheduler, if they name one, while the block runs."""
    if settings.scheduler is None:
        yield
        return
    with connect(settings) as cluster:
        token = _CLUSTER.set(cluster)
        try:
            yield
        finally:
            _CLUSTER.reset(token)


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

    Inside `on_cluster` the same tasks run on the cluster, so a task is a picklable function that returns its
    result and changes nothing it was given. With ``n_jobs=1`` they always run here.
    """
    outcomes: Iterable[Outcome]
    if n_jobs == 1 or len(items) <= 1:
        outcomes = map(function, items)
    elif cluster := _CLUSTER.get():
        outcomes = cluster.map(function, items, n_jobs)
    else:
        pool = joblib.Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
        outcomes = pool(joblib.delayed(function)(item) for item in items)
    yield from progress(outcomes, label, len(items))


def task_slots(n_jobs: int) -> int:
    """How many tasks can run at once. A cluster's number changes as workers come and go."""
    if cluster := _CLUSTER.get():
        threads = max(1, cluster.threads())
        return min(n_jobs, threads) if n_jobs > 0 else threads
    return int(joblib.effective_n_jobs(n_jobs))


def start_task(task: Callable[[], Outcome]) -> Future[Outcome]:
    """Start one task, here or on the cluster, for work whose next task depends on earlier outcomes."""
    cluster = _CLUSTER.get()
    return _in_thread(partial(cluster.call, task) if cluster else task)


def in_background(task: Callable[[], Outcome]) -> Future[Outcome]:
    """Run a task in a thread of this process, with the caller's cluster and progress bars."""
    return _in_thread(partial(copy_context().run, task))


def _in_thread(task: Callable[[], Outcome]) -> Future[Outcome]:
    future: Future[Outcome] = Future()

    def work() -> None:
        try:
            future.set_result(task())
        except BaseException as error:  # noqa: BLE001 - raised again by the future
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # an executor's threads would make Ctrl-C wait
    return future
