"""Start a monitor on its folder, keep it going, and say when it stops."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.forecasting.table import ERUPTING
from eruptcast.monitoring.csv_copy import rows_only_in_csv
from eruptcast.monitoring.deployed import STORE_WAIT_S, Deployment
from eruptcast.monitoring.events import Event
from eruptcast.monitoring.faults import cause_words
from eruptcast.monitoring.forecast_log import open_log
from eruptcast.monitoring.liveness import find_heartbeat
from eruptcast.monitoring.monitor import Monitor, Pass
from eruptcast.monitoring.notify import find_recipients
from eruptcast.monitoring.outbox import Outbox
from eruptcast.monitoring.rows import CHAMPION, STALE, forecast_words
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.words import counted

log = logging.getLogger(__name__)
_MOST_FAILED_PASSES = 5


@contextmanager
def open_monitor(
    config: MonitorConfig, name: str, clock: Callable[[], pd.Timestamp] | None = None
) -> Iterator[Monitor]:
    """The monitor of the registered model ``name``, with its folder locked. ``clock`` stands in for the real one."""
    settings, folder = config.monitor, (config.output or Path("monitor", name)).expanduser()
    recipients, heartbeat = find_recipients(settings.notify_file), find_heartbeat()
    deployment = Deployment(config.model_uri or f"models:/{name}@{CHAMPION}", folder / "models", shadow=settings.shadow)

    def present() -> pd.Timestamp:
        return pd.Timestamp(settings.now or pd.Timestamp.now("UTC")).floor("s")

    with open_log(folder) as record:
        if (held := record.unless_damaged(record.state).name or name) != name:
            raise UserError(f"{folder} holds the record of {held}, not of {name}. Choose another output.")
        monitor = Monitor(
            config, name, folder, record, deployment, Outbox(record, recipients), clock or present, heartbeat
        )
        record.unless_damaged(lambda: _restore(monitor))
        yield monitor
        record.save()


def run_once(monitor: Monitor) -> Pass:
    """One pass. A slow registry is then given time to finish, so that the next run has its champion."""
    run = guarded_pass(monitor)
    for note in _notes(run):
        log.warning(note)
    monitor.deployment.registry.wait(STORE_WAIT_S)
    return run


def run_forever(monitor: Monitor) -> None:
    """Pass after pass, until the process is told to stop. Only failures that never let up end it."""
    last, n_failed, said = None, 0, []
    try:
        while True:
            started = time.monotonic()
            try:
                last, n_failed = guarded_pass(monitor), 0
            except Exception as error:
                n_failed += 1
                if last is None or n_failed == _MOST_FAILED_PASSES:
                    raise
                log.warning("A pass failed, and the next will make up for it. %s", cause_words(error))
            else:
                for note in _notes(last):
                    if note not in said:
                        log.warning(note)
                said = _notes(last)
                if last.n_added:
                    log.info(summary(last))
            time.sleep(max(0.0, started + monitor.config.monitor.every.total_seconds() - time.monotonic()))
    except BaseException as error:
        if last:
            with suppress(Exception):
                announce_stop(monitor, last, error)
        raise


def guarded_pass(monitor: Monitor) -> Pass:
    """A pass that, if it finds the log damaged, rebuilds it and starts again."""
    return monitor.log.unless_damaged(monitor.one_pass, restore=lambda: _restore(monitor))


def announce_stop(monitor: Monitor, last: Pass, error: BaseException) -> None:
    """Tell the recipients and the page that no more forecasts will come."""
    if monitor.replay:
        return
    last.state = state = monitor.log.state()
    state.liveness.stopped, last.standing = True, replace(last.standing, now=monitor.clock())
    cause = f"It failed: {cause_words(error)}" if isinstance(error, Exception) else "It was told to stop."
    body = f"{cause} There will be no forecast or alert until it runs again. {state.watch.alert_words()}"
    monitor.announce(last, Event("stop", last.standing.now, "the monitor has stopped", body.strip()))
    monitor.log.save()


def summary(run: Pass) -> str:
    """Where the site stands, for a terminal."""
    row, alert = run.standing.forecast, run.state.watch.alert_since
    if run.standing.problem or not row:
        return f"No current forecast. {run.standing.problem} {run.state.watch.alert_words()}".strip()
    lead = "ALERT." if alert else "Erupting." if row["status"] == ERUPTING else "No alert."
    return " ".join([lead, *forecast_words(row).splitlines()])


def _notes(run: Pass) -> list[str]:
    return list(dict.fromkeys([*run.standing.notes, *run.unwritten]))


def _restore(monitor: Monitor) -> None:
    """Take back from forecasts.csv whatever the log has lost, with the alerts that those rows raised."""
    record = monitor.log
    notes: list[str] = []
    monitor.outbox.enrol()
    rows, state = rows_only_in_csv(record, monitor.folder / "forecasts.csv", notes), record.state()
    if rows:
        issued = [row for row in rows if row["role"] == CHAMPION and row["status"] != STALE]
        past = [event for row in issued for event in state.watch.see(row, None, timedelta.max)]
        state.latest = state.inputs = None
        record.append(rows, [Event(x.kind, x.time, x.title, "Rebuilt from forecasts.csv.") for x in past], (), state)
        notes.insert(0, f"forecasts.db had lost {counted(len(rows), 'row')}, which forecasts.csv has restored.")
    if notes:
        body = " ".join([*notes, state.watch.alert_words()]).strip()
        log.warning(body)
        event = Event("fault", monitor.clock(), "the record was repaired", body)
        record.append(events=[event], recipients=list(monitor.outbox.recipients))
