"""How a pass goes on without the part that failed."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eruptcast.errors import UserError
from eruptcast.secrets import mask_secrets

log = logging.getLogger(__name__)
_LONGEST_CAUSE = 500


def cause_words(error: Exception) -> str:
    """An error as one sentence that is safe to show."""
    text = str(error) if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {error}"
    return f"{' '.join(mask_secrets(text).split())[:_LONGEST_CAUSE].rstrip('.')}."


@contextmanager
def noting(notes: list[str], consequence: str) -> Iterator[None]:
    """If the block fails in any way, add ``consequence`` and the cause to ``notes``, and carry on."""
    try:
        yield
    except Exception as error:
        log.debug(consequence, exc_info=True)
        notes.append(f"{consequence} {cause_words(error)}")


def keep_aside(path: Path) -> Path:
    """Rename a damaged file, which may still hold what no other does. Returns its new path."""
    return path.rename(path.with_name(f"{path.name}.damaged-{uuid.uuid4().hex[:6]}"))


class Errand:
    """Work for a server that may hang. It runs in a thread that neither a pass nor the program's exit must wait for."""

    def __init__(self) -> None:
        self.error: Exception | None = None
        """How the last finished run failed, if it did."""
        self._thread = threading.Thread()

    @property
    def busy(self) -> bool:
        return self._thread.is_alive()

    def run(self, work: Callable[[], object], wait_s: float | None) -> None:
        """Start the work and wait a while for it, unless the last run is still going."""
        if not self.busy:
            self._thread = threading.Thread(target=self._attempt, args=(work,), daemon=True)
            self._thread.start()
            self.wait(wait_s)

    def wait(self, seconds: float | None) -> None:
        if self.busy:
            self._thread.join(seconds)

    def problem(self) -> str | None:
        """Why the work is not done, as a sentence."""
        if self.error:
            return cause_words(self.error)
        return "The tracking store has not answered." if self.busy else None

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
            self.error = None
        except Exception as error:  # noqa: BLE001
            self.error = error
