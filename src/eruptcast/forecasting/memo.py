"""Work that the folds of a backtest, or the trials of a sweep, would otherwise repeat."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


class Memo:
    """Results by key, for one record. Threads that ask for the same key wait for one of them to compute it."""

    def __init__(self, values: dict[Hashable, Any] | None = None) -> None:
        self.values = values or {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The result under ``key``, which must name everything that ``compute`` depends on."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self.values:
                self.values[key] = compute()
        value: Value = self.values[key]
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (dict(self.values),)


def rows_key(rows: np.ndarray) -> bytes:
    """A short key for a set of rows."""
    return hashlib.blake2b(np.ascontiguousarray(rows).data, digest_size=16).digest()
