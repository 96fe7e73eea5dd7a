"""The durable record of a monitor: a SQLite file that takes new rows and refuses to change old ones.

A pass's forecasts, the messages that they call for and the state after them go in as one transaction, so a kill
at any moment loses none of them and repeats none.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from eruptcast.errors import UserError
from eruptcast.monitoring.events import Event

FORMAT_VERSION = 1
STALE = "stale"
_COLUMNS = ("role", "time", "issued_at", "data_age_s", "version", "probability", "status", "alert")
_SCHEMA = f"""
BEGIN;
CREATE TABLE forecasts (role TEXT NOT NULL, time TEXT NOT NULL, issued_at TEXT NOT NULL, data_age_s REAL,
    version INTEGER, probability REAL, status TEXT NOT NULL, alert INTEGER NOT NULL, more TEXT NOT NULL);
CREATE UNIQUE INDEX once ON forecasts (role, time, status = '{STALE}');
CREATE TRIGGER never_changed BEFORE UPDATE ON forecasts BEGIN SELECT RAISE(ABORT, 'forecasts are final'); END;
CREATE TRIGGER never_deleted BEFORE DELETE ON forecasts BEGIN SELECT RAISE(ABORT, 'forecasts are final'); END;
CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, time TEXT NOT NULL, title TEXT, body TEXT);
CREATE TABLE undelivered (event INTEGER NOT NULL, target TEXT NOT NULL, PRIMARY KEY (event, target));
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Ledger:
    connection: sqlite3.Connection

    def state(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self.connection.execute("SELECT key, value FROM state")}

    def last_time(self, role: str) -> pd.Timestamp | None:
        """Of the last forecast. Rows that only report stale data hold no later one back."""
        query = "SELECT time FROM forecasts WHERE role = ? AND status != ? ORDER BY time DESC LIMIT 1"
        found = self.connection.execute(query, (role, STALE)).fetchone()
        return found and pd.Timestamp(found[0])

    def append(
        self,
        rows: Sequence[Mapping[str, Any]] = (),
        events: Sequence[Event] = (),
        targets: Sequence[str] = (),
        state: Mapping[str, Any] | None = None,
    ) -> int:
        """Returns how many rows were new."""
        with self.connection as database:
            insert = f"INSERT INTO forecasts VALUES ({'?, ' * len(_COLUMNS)}?) ON CONFLICT DO NOTHING"
            added = database.executemany(insert, map(_stored, rows)).rowcount
            for event in events:
                values = (event.kind, _plain(event.time), event.title, event.body)
                number = database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
                database.executemany("INSERT INTO undelivered VALUES (?, ?)", [(number, to) for to in targets])
            changes = [(key, json.dumps(value)) for key, value in (state or {}).items()]
            database.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", changes)
        return max(added, 0)

    def forecasts(self) -> pd.DataFrame:
        """Every row, in the order of writing."""
        table = pd.read_sql("SELECT * FROM forecasts ORDER BY rowid", self.connection)
        more = pd.DataFrame(map(json.loads, table.pop("more")))
        times = {name: pd.to_datetime(table[name], utc=True).dt.as_unit("ns") for name in ("time", "issued_at")}
        types = {"probability": float, "data_age_s": float, "alert": bool, "version": "Int64"}
        return table.assign(**times).astype(types).join(more)

    def events(self, latest: int) -> pd.DataFrame:
        return pd.read_sql("SELECT time, title FROM events ORDER BY id DESC LIMIT ?", self.connection, params=[latest])

    def undelivered(self, target: str) -> list[tuple[int, str, str, str]]:
        """The number, kind, title and body of each message that a target has yet to get, oldest first."""
        query = "SELECT id, kind, title, body FROM events JOIN undelivered ON id = event WHERE target = ? ORDER BY id"
        return self.connection.execute(query, (target,)).fetchall()

    def delivered(self, event: int, target: str) -> None:
        with self.connection as database:
            database.execute("DELETE FROM undelivered WHERE event = ? AND target = ?", (event, target))


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """For one monitor at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "forecasts.db"
    try:
        with FileLock(folder / ".lock", timeout=0), closing(sqlite3.connect(path, timeout=60)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise UserError(f"{path} is in format {version}, from a later eruptcast. Upgrade this one.")
            if version == 0:
                connection.executescript(_SCHEMA)
            yield Ledger(connection)
    except Timeout:
        raise UserError(f"Another monitor is writing to {folder}. Stop it, or choose another output.") from None
    except sqlite3.Error as error:
        raise UserError(f"The record {path} cannot be written: {error}. Nothing in it was changed.") from None


def _stored(row: Mapping[str, Any]) -> tuple[Any, ...]:
    values = {name: _plain(value) for name, value in row.items()}
    return (*(values.pop(name, None) for name in _COLUMNS), json.dumps(values))


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, pd.Timestamp) else value
