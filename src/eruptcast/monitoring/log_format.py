"""The tables of forecasts.db, as the steps that lead from nothing to the present format."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from eruptcast.files import replacing

FORMAT_VERSION = 2
_FINAL = "BEGIN SELECT RAISE(ABORT, 'forecasts are final'); END"
_STEPS = (
    (
        """CREATE TABLE forecasts (role TEXT NOT NULL, time TEXT NOT NULL, issued_at TEXT NOT NULL, data_age_s REAL,
        version INTEGER, probability REAL, status TEXT NOT NULL, alert INTEGER NOT NULL, more TEXT NOT NULL)""",
        "CREATE UNIQUE INDEX once ON forecasts (role, time, status = 'stale')",
        f"CREATE TRIGGER never_changed BEFORE UPDATE ON forecasts {_FINAL}",
        f"CREATE TRIGGER never_deleted BEFORE DELETE ON forecasts {_FINAL}",
        "CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, time TEXT NOT NULL, title TEXT, body TEXT)",
        "CREATE TABLE undelivered (event INTEGER NOT NULL, target TEXT NOT NULL, PRIMARY KEY (event, target))",
        "CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
    (
        "ALTER TABLE forecasts ADD COLUMN horizon TEXT",
        "ALTER TABLE forecasts ADD COLUMN reason TEXT",
        "ALTER TABLE forecasts ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        "DROP INDEX once",
        "CREATE UNIQUE INDEX once ON forecasts (role, time, revision, status = 'stale')",
        "ALTER TABLE undelivered ADD COLUMN failures INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE undelivered ADD COLUMN unsure INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE recipients (target TEXT PRIMARY KEY, given_up TEXT)",
        "CREATE TABLE csv_copy (n_rows INTEGER NOT NULL, n_bytes INTEGER NOT NULL, columns TEXT NOT NULL)",
    ),
)


def upgrade(database: sqlite3.Connection, version: int, folder: Path) -> None:
    """Bring a log from ``version``, which is 0 for an empty file, to the present format. The caller commits."""
    database.execute("BEGIN")
    for step in _STEPS[version:]:
        for statement in step:
            database.execute(statement)
    if version == 1:
        _upgrade_state(database, folder / "models")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _upgrade_state(database: sqlite3.Connection, models: Path) -> None:
    """Format 1 kept flags where there are now times, and kept what now lies beside the copies of the models."""
    state = {key: json.loads(value) for key, value in database.execute("SELECT key, value FROM state")}

    def latest(table: str, condition: str) -> Any:
        return database.execute(f"SELECT max(time) FROM {table} WHERE {condition}").fetchone()[0]

    old, watch = state.get("watch", {}), {}
    if old.get("alert"):
        watch["alert_since"] = latest("events", "kind = 'alert_opened'")
        watch["last_alert"] = latest("forecasts", "role = 'champion' AND alert")
    if old.get("stale") or old.get("unusable"):
        watch["outage_since"] = latest("events", "kind = 'outage'")
    watch["regime"] = old.get("regime")
    database.execute("UPDATE state SET value = ? WHERE key = 'watch'", (json.dumps(watch),))
    # Titles began with the site's name, which is now added as they are sent.
    for number, title in database.execute("SELECT id, title FROM events").fetchall():
        database.execute("UPDATE events SET title = ? WHERE id = ?", (title.rpartition(": ")[2], number))

    files = {f"{key.removeprefix('run of ')}.run": run for key, run in state.items() if key.startswith("run of ")}
    if "roles" in state:
        files["roles.json"] = json.dumps(state["roles"])
    for name, text in files.items():
        with replacing(models / name) as temporary:
            temporary.write_text(text)
    database.execute("DELETE FROM state WHERE key = 'roles' OR key LIKE 'run of %'")
