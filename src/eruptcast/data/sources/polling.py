"""How a caller that reads the sources again and again says so, and learns what they set aside."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)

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
