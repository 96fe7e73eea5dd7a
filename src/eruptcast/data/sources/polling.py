"""How a caller that reads the sources again and again says so, and learns what they set aside."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import urllib3

log = logging.getLogger(__name__)

_LONGEST_REST_S = 900
_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def polling() -> Iterator[list[str]]:
    """Mark the reads in this block as one pass of a loop, and collect their notes in the list that it yields.

    A service that fails is then not waited for: its last good copy is used, a note says so, and it is left
    alone for longer after each failure. A service whose terms forbid polling is refused with a `UserError`.
    """
    notes: list[str] = []
    token = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(token)


def is_polling() -> bool:
    """Whether the caller is inside `polling`."""
    return _NOTES.get() is not None


def note(sentence: str) -> None:
    """Say that some input was set aside: to the caller of `polling`, or else in the log."""
    notes = _NOTES.get()
    if notes is None:
        log.warning(sentence)
    elif sentence not in notes:
        notes.append(sentence)


@contextmanager
def skipping_if_unwritable() -> Iterator[None]:
    """For a write to the cache, which a full disk must not turn into a failure."""
    try:
        yield
    except FileNotFoundError:  # The cache may be cleared at any moment.
        pass
    except OSError as error:
        note(f"The cache cannot be written ({error.strerror}), so work is repeated; see cache.folder.")


@dataclass(frozen=True)
class Outage:
    """A service's run of failures, which says how long to leave it alone. Times are Unix seconds."""

    error: str = ""
    failures: int = 0
    time: float = 0.0
    asked_wait_s: float = 0.0
    """What the service asked for in `Retry-After`."""

    def extended(self, error: Exception) -> "Outage":
        """The outage after one more failure, now."""
        return Outage(str(error), self.failures + 1, time.time(), asked_wait_s(error))

    def is_resting(self) -> bool:
        """Whether it is too soon to poll again. The wait is a minute from the second failure, and doubles."""
        wait_s = min(60 * 2 ** (self.failures - 2), _LONGEST_REST_S) if self.failures > 1 else 0
        return 0 <= time.time() - self.time < max(wait_s, self.asked_wait_s)


def asked_wait_s(error: BaseException | None) -> float:
    """The seconds, up to an hour, that the HTTP answer behind an error asked its client to wait."""
    while error is not None and getattr(error, "response", None) is None:
        error = error.__cause__
    header = getattr(getattr(error, "response", None), "headers", {}).get("Retry-After", "0")
    try:
        return min(urllib3.Retry().parse_retry_after(header), 3600)
    except urllib3.exceptions.InvalidHeader:
        return 0
