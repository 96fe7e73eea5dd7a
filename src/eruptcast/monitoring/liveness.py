"""Whether the monitor itself is alive: its rhythm of passes, its stops and restarts, and its heartbeat."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from statistics import median_low
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel

from eruptcast.errors import UserError
from eruptcast.monitoring.events import Event
from eruptcast.monitoring.rows import utc_words
from eruptcast.monitoring.settings import MonitorSettings
from eruptcast.words import duration_words

MISSED_PASSES = 3
LONG_SILENCE = timedelta(minutes=15)
_PAGE_RELOAD = timedelta(minutes=1)
_GAPS_KEPT, _HEARTBEAT_TIMEOUT_S = 5, 10


class Liveness(BaseModel):
    """When the monitor last ran, and how often it does."""

    last_pass: datetime | None = None
    gaps: list[timedelta] = []
    """Between the latest passes. They show cron's period, or that passes take long."""
    stopped: bool = False

    def patience(self, settings: MonitorSettings) -> timedelta:
        """How long after a pass the page should warn that no other has come."""
        known = self.gaps if settings.once or len(self.gaps) > 2 else []
        return MISSED_PASSES * max(settings.every, median_low(known or [settings.every])) + _PAGE_RELOAD

    def see_pass(self, now: datetime, settings: MonitorSettings, step: timedelta, reminder: str) -> Iterator[Event]:
        """Note a pass. It is announced if it follows an announced stop, or a long silence."""
        if self.last_pass and now >= self.last_pass:
            silence, long = now - self.last_pass, max(self.patience(settings), LONG_SILENCE)
            if settings.once and not self.gaps:  # cron's period is not known yet
                long = max(long, MISSED_PASSES * step)
            if self.stopped or silence > long:
                body = f"Its last pass was at {utc_words(self.last_pass)}, {duration_words(silence)} ago. {reminder}"
                yield Event("restart", now, "the monitor is running again", body.strip())
            if not self.stopped:
                self.gaps = [*self.gaps, silence][-_GAPS_KEPT:]
        self.last_pass, self.stopped = now, False


def find_heartbeat() -> str | None:
    """The watchdog's URL, from `$ERUPTCAST_HEARTBEAT`. It is a secret, so no message quotes it."""
    url = os.environ.get("ERUPTCAST_HEARTBEAT", "").strip()
    if url and not (url.startswith(("http://", "https://")) and urlsplit(url).netloc):
        raise UserError("ERUPTCAST_HEARTBEAT must be one http:// or https:// URL.")
    return url or None


def send_heartbeat(url: str) -> str | None:
    """Tell the watchdog that a pass is done. Returns a note if it could not be told."""
    try:
        with requests.get(url, timeout=_HEARTBEAT_TIMEOUT_S, stream=True) as answer:
            return None if answer.ok else f"The heartbeat was refused, with HTTP status {answer.status_code}."
    except requests.RequestException as error:
        return f"The heartbeat could not be sent ({type(error).__name__})."
