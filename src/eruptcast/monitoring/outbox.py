"""Deliver the log's messages. No recipient waits for another, and no message for an earlier one that fails."""

import sqlite3
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from eruptcast.monitoring.events import ALERT_CLOSED, ALERT_OPENED, ALERT_RENEWED, Event
from eruptcast.monitoring.forecast_log import ForecastLog
from eruptcast.monitoring.notify import Outcome, Recipient
from eruptcast.monitoring.rows import utc_words
from eruptcast.words import counted

MOST_FAILURES = 1440
"""Passes after which a refused message is given up: a day of them, by default."""
MOST_UNSURE = 3
"""Attempts after which a message that may have arrived each time is given up."""
# Each of a group overturns the others, so one that is overtaken by a later one must not follow it.
_TOPICS = ((ALERT_OPENED, ALERT_RENEWED, ALERT_CLOSED), ("outage", "recovery"), ("stop", "restart"))
_MOST_THREADS = 16


@dataclass(frozen=True)
class Owed:
    """A message that one recipient has yet to get."""

    number: int
    event: Event
    failures: int
    unsure: int


@dataclass(frozen=True, eq=False)
class Outbox:
    """The messages of a site, and those to whom they are owed."""

    log: ForecastLog
    recipients: Mapping[str, Recipient]

    def enrol(self) -> None:
        """Note who is told now. What is owed to an address that has been replaced passes to the new ones."""
        known = {target for (target,) in self.log.query("SELECT target FROM recipients")}
        if not self.recipients or known == set(self.recipients):
            return
        gone = {target for (target,) in self.log.query("SELECT target FROM undelivered")} | known
        gone, new = gone - set(self.recipients), set(self.recipients) - known

        def work(database: sqlite3.Connection) -> None:
            database.executemany(
                "INSERT OR IGNORE INTO undelivered (event, target) SELECT event, ? FROM undelivered WHERE target = ?",
                [(heir, target) for heir in new for target in gone],
            )
            for table in ("undelivered", "recipients"):
                database.executemany(f"DELETE FROM {table} WHERE target = ?", [(target,) for target in gone])
            database.executemany("INSERT INTO recipients (target) VALUES (?)", [(target,) for target in new])

        self.log.write(work)

    def deliver(self, site: str) -> None:
        """Try once to send all that is owed."""
        owed = {target: messages for target in self.recipients if (messages := self._owed(target))}
        if owed:
            with ThreadPoolExecutor(_MOST_THREADS) as pool:
                list(pool.map(partial(self._deliver_to, site), owed, owed.values()))

    def failing(self) -> dict[str, str]:
        """A sentence on each recipient that messages do not reach."""
        given_up = dict(self.log.query("SELECT target, given_up FROM recipients WHERE given_up IS NOT NULL"))
        waiting = dict(self.log.query("SELECT target, count(*) FROM undelivered WHERE failures > 0 GROUP BY target"))
        found = {}
        for target, recipient in self.recipients.items():
            if target in waiting:
                found[target] = f"{counted(waiting[target], 'message has', 'messages have')} not been delivered yet"
            elif target in given_up:
                found[target] = f"The message “{given_up[target]}” was given up, with no sign that it got"
            else:
                continue
            found[target] += f" to {recipient.label}."
        return found

    def _owed(self, target: str) -> list[Owed]:
        found = self.log.query(
            "SELECT id, kind, time, title, body, failures, unsure FROM undelivered JOIN events ON id = event "
            "WHERE target = ? ORDER BY id",
            target,
        )
        return [
            Owed(number, Event(kind, datetime.fromisoformat(time), title, body), failures, unsure)
            for number, kind, time, title, body, failures, unsure in found
        ]

    def _deliver_to(self, site: str, target: str, messages: list[Owed]) -> None:
        """After a failure, only new messages and the latest word on the alert are tried in the same pass."""
        urgent = max((message.number for message in messages if message.event.kind in _TOPICS[0]), default=None)
        failed = False
        for message in messages:
            event, outcome = message.event, Outcome.FAILED
            if message.failures:
                event = replace(event, body=f"Delayed message, of {utc_words(event.time)}.\n{event.body}")
            if not failed or not message.failures or message.number == urgent:
                outcome = self.recipients[target].send(site, event)
            failed |= outcome is not Outcome.DELIVERED
            self.log.write(partial(_record, target, message, outcome))


def _record(target: str, message: Owed, outcome: Outcome, database: sqlite3.Connection) -> None:
    failures, unsure, key = message.failures + 1, message.unsure + (outcome is Outcome.UNSURE), (target, message.number)
    delivered = outcome is Outcome.DELIVERED
    if not delivered and failures < MOST_FAILURES and unsure < MOST_UNSURE:
        update = "UPDATE undelivered SET failures = ?, unsure = ? WHERE target = ? AND event = ?"
        database.execute(update, (failures, unsure, *key))
        return
    database.execute("DELETE FROM undelivered WHERE target = ? AND event = ?", key)
    given_up = None if delivered else message.event.title
    database.execute("UPDATE recipients SET given_up = ? WHERE target = ?", (given_up, target))
    for topic in _TOPICS:
        if message.event.kind in topic:
            database.executemany(
                "DELETE FROM undelivered WHERE target = ? AND event < ? "
                "AND (SELECT kind FROM events WHERE id = event) = ?",
                [(*key, kind) for kind in topic],
            )
