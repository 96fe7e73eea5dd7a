"""Send tasks to a dask.distributed scheduler. Nothing is scattered, so any worker may die and its tasks run again."""

import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from eruptcast.config.base import format_duration
from eruptcast.config.cluster import ClusterSettings
from eruptcast.errors import UserError
from eruptcast.version import __version__

_POLL_SECONDS = 2


class WorkersKilledError(UserError):
    """One task has taken down every worker that tried it."""


@dataclass(frozen=True)
class Cluster:
    """A connection to a Dask scheduler, which runs tasks in order and outlives its workers."""

    client: Any
    settings: ClusterSettings

    def threads(self) -> int:
        with self._reachable():
            return sum(self.client.nthreads().values())

    def call(self, task: Callable[[], Any]) -> Any:
        return self._result(self._submit(_run, _pack(task)))

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int) -> Iterator[Any]:
        """In order. The function, which may hold a whole dataset, is sent once."""
        shared = self._submit(pickle.loads, _pack(function))
        ahead = n_jobs if n_jobs > 0 else 4 * max(1, self.threads())
        pending: deque[Any] = deque()
        for item in items:
            if len(pending) >= ahead:
                yield self._result(pending.popleft())
            pending.append(self._submit(_apply, shared, _pack(item)))
        while pending:
            yield self._result(pending.popleft())

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._reachable():
            return self.client.submit(function, *arguments, pure=False)

    def _result(self, future: Any) -> Any:
        import distributed

        staffed = time.monotonic()
        while not future.done():
            try:
                with self._reachable():
                    future.exception(timeout=_POLL_SECONDS)
            except TimeoutError:
                if self.threads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > self.settings.timeout.total_seconds():
                    raise _no_worker(self.settings) from None
        if future.status == "error":
            error = future.exception()
            if isinstance(error, distributed.KilledWorker):
                raise WorkersKilledError("A task killed every worker that tried it. Give the workers more memory.")
            if isinstance(error, ModuleNotFoundError):
                raise UserError(f"A Dask worker cannot import {error.name}. Install it there, or add it to PYTHONPATH.")
            raise error
        with self._reachable():
            return future.result()

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            from concurrent.futures import CancelledError

            if self.client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            if isinstance(error, TimeoutError) and self.client.status == "running":
                raise
            raise UserError(
                f"The connection to cluster.scheduler={self.settings.scheduler} was lost. Start the scheduler and "
                "run the command again; finished work is kept."
            ) from None


@contextmanager
def connect(settings: ClusterSettings) -> Iterator[Cluster]:
    """A cluster that has a worker, and whose workers run this version of the package."""
    try:
        import distributed
    except ImportError:
        raise UserError(
            "cluster.scheduler needs Dask: install eruptcast from its source with the extra `cluster`"
        ) from None
    warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with its worker
    seconds = settings.timeout.total_seconds()
    try:
        client = distributed.Client(settings.scheduler, timeout=seconds, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(
            f"No Dask scheduler answers at cluster.scheduler={settings.scheduler} ({error}). Start one with "
            "`dask scheduler`, or leave the key out to work on this machine."
        ) from None
    try:
        try:
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError:
            raise _no_worker(settings) from None
        for worker, found in client.run(_version, on_error="return").items():
            if found != __version__ and not isinstance(found, OSError):
                raise UserError(f"The Dask worker {worker} needs eruptcast {__version__} installed, and has: {found}")
        yield Cluster(client, settings)
    finally:
        client.close()


def _no_worker(settings: ClusterSettings) -> UserError:
    return UserError(
        f"The Dask scheduler has had no worker for {format_duration(settings.timeout)}. Start one with "
        f"`dask worker {settings.scheduler}`, or raise cluster.timeout, and run the command again."
    )


def _pack(value: Any) -> bytes:
    """As bytes, since Dask looks inside tuples and lists for tasks of its own."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _run(task: bytes) -> Any:
    return pickle.loads(task)()


def _apply(function: Callable[[Any], Any], item: bytes) -> Any:
    return function(pickle.loads(item))


def _version() -> str:
    return __version__
