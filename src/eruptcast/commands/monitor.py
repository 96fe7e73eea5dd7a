"""`monitor`: follow a growing record, and issue, record and announce its forecasts."""

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.monitoring.events import Event
from eruptcast.monitoring.loop import open_monitor, run_forever, run_once, summary
from eruptcast.monitoring.notify import Outcome, find_recipients
from eruptcast.monitoring.rows import CHAMPION, STALE, iso
from eruptcast.monitoring.settings import MonitorConfig
from eruptcast.result import Result, Table
from eruptcast.tracking.naming import chosen_model, named_model
from eruptcast.tracking.store import open_store
from eruptcast.words import counted


def run(config: MonitorConfig) -> Result:
    """Make one pass, or pass after pass until stopped."""
    name = named_model(config)
    if config.monitor.test_message:
        return _send_test_message(config, name or "eruptcast")
    if not name:
        with open_store(create=False) as store:
            name = chosen_model(store, config)
    with open_monitor(config, name) as monitor:
        if not config.monitor.once:
            run_forever(monitor)
        done = run_once(monitor)
    standing, folder = done.standing, monitor.folder
    records = {role: done.state.track_records.get(deployed.key) for role, deployed in standing.roles.items()}
    data = {
        "output": str(folder),
        "record": str(folder / "forecasts.db"),
        "forecasts": str(folder / "forecasts.csv"),
        "status_page": str(folder / "status.html"),
        "status_json": str(folder / "status.json"),
        "champion": standing.roles[CHAMPION].version,
        "new_rows": done.n_added,
        "status": standing.forecast["status"] if standing.forecast else STALE,
        "problem": standing.problem or " ".join(done.failures) or None,
        "latest": standing.forecast,
        "events": [
            {"kind": event.kind, "time": iso(event.time), "title": f"{monitor.site_words(done.state)}: {event.title}"}
            for event in done.events
        ],
        "metrics": {role: record.skill | record.drift for role, record in records.items() if record},
        "notes": standing.notes,
    }
    shown = [summary(done), f"{counted(done.n_added, 'new row')}. The page is {data['status_page']}"]
    return Result(data, shown, exit_code=int(bool(done.failures or done.unwritten or monitor.log.unsaved)))


def _send_test_message(config: MonitorConfig, site: str) -> Result:
    if not (recipients := find_recipients(config.monitor.notify_file)):
        raise UserError("There is nobody to send to. Put Apprise URLs in ERUPTCAST_NOTIFY or monitor.notify_file.")
    event = Event("test", pd.Timestamp.now("UTC"), "test message", "This is a test, and says nothing about the site.")
    outcomes = {recipient.label: recipient.send(site, event) for recipient in recipients.values()}
    words = {label: outcome.value for label, outcome in outcomes.items()}
    table = Table("Test message", ["to", "outcome"], [list(pair) for pair in words.items()])
    return Result({"recipients": words}, [table], exit_code=int(set(outcomes.values()) != {Outcome.DELIVERED}))
