"""The durable record of a monitor: a SQLite file that takes new rows and refuses to change old ones.

A pass's forecasts, the messages that they call for and the state after them go in as one transaction, so a kill
at any moment loses none of them and repeats none. While the file cannot be written, the log lives in memory.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from filelock import FileLock, Timeout

from eruptcast.errors import UserError
from eruptcast.forecasting.table import QUANTILES
from eruptcast.monitoring.events import Event
from eruptcast.monitoring.faults import keep_aside
from eruptcast.monitoring.log_format import FORMAT_VERSION, upgrade
from eruptcast.monitoring.rows import STALE, Row, iso
from eruptcast.monitoring.state import State

COLUMNS = (
    *("role", "time", "issued_at", "data_age_s", "version", "probability", "status", "alert"),
    *("horizon", "reason", "revision"),
)
"""Those that every row has a place for. The others are kept together, as JSON."""
_LOCKED_WAIT_S = 10
T = TypeVar("T")


class ForecastLog:
    """A monitor's forecasts, messages and state. Get one from `open_log`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unsaved: str | None = None
        """Why the file cannot be written, for as long as the log is held in memory."""
        self._lock = threading.Lock()
        self._connection, self._damaged = _connect(path), False
        self.unless_damaged(self._prepare)

    def query(self, sql: str, *values: Any) -> list[Any]:
        """The result of a SELECT."""
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._damaged |= _is_damage(error)
            raise

    def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do some work as one transaction: in the file if it can be written, and otherwise in memory."""
        with self._lock:
            try:
                with self._connection:
                    return work(self._connection)
            except sqlite3.OperationalError as error:
                memory = _connect(":memory:")
                self._connection.backup(memory, progress=_unless_busy)
                self._connection.close()
                self._connection, self.unsaved = memory, str(error)
                with memory:
                    return work(memory)

    def save(self) -> None:
        """Move a log that is held in memory back to its file, if that can be written again."""
        if self.unsaved:
            try:
                with closing(_connect(self.path)) as file:
                    self._connection.backup(file, progress=_unless_busy)
                self._connection, self.unsaved = _connect(self.path), None
            except sqlite3.OperationalError as error:
                self.unsaved = str(error)

    def unless_damaged(self, work: Callable[[], T], restore: Callable[[], object] = lambda: None) -> T:
        """Do some work. If it finds the file damaged, keep that aside, ``restore`` an empty log, and do it again."""
        try:
            result = work()
            if not self._damaged:  # the work may have carried on past a read that failed
                return result
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
        self.close()
        keep_aside(self.path)
        self._connection, self.unsaved, self._damaged = _connect(self.path), None, False
        self._prepare()
        restore()
        return work()

    def close(self) -> None:
        self._connection.close()

    def state(self) -> State:
        """The state after the last transaction."""
        return State(**{key: json.loads(value) for key, value in self.query("SELECT key, value FROM state")})

    def append(
        self,
        rows: Sequence[Row] = (),
        events: Sequence[Event] = (),
        recipients: Sequence[str] = (),
        state: State | None = None,
    ) -> int:
        """Add rows, and events that are owed to ``recipients``, and store the state. Returns how many rows were new."""
        insert = (
            f"INSERT INTO forecasts ({', '.join(COLUMNS)}, more) VALUES ({'?, ' * len(COLUMNS)}?) "
            "ON CONFLICT DO NOTHING"
        )
        values = [(key, json.dumps(value)) for key, value in (state.model_dump(mode="json") if state else {}).items()]

        def work(database: sqlite3.Connection) -> int:
            added = database.executemany(insert, map(_stored, rows)).rowcount
            for event in events:
                fields = (event.kind, iso(event.time), event.title, event.body)
                number = database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", fields).lastrowid
                owed = [(number, recipient) for recipient in recipients]
                database.executemany("INSERT INTO undelivered (event, target) VALUES (?, ?)", owed)
            database.executemany(
                "INSERT INTO state VALUES (?, ?) "
                "ON CONFLICT (key) DO UPDATE SET value = excluded.value WHERE value != excluded.value",
                values,
            )
            return max(added, 0)

        return self.write(work)

    def size(self) -> int:
        """The number of rows."""
        return int(self.query("SELECT coalesce(max(rowid), 0) FROM forecasts")[0][0])

    def rows(self, after: int = 0) -> list[Row]:
        """The rows that follow the first ``after``, in the order of writing."""
        return self._select("rowid > ? ORDER BY rowid", after)

    def rows_since(self, role: str, start: datetime) -> list[Row]:
        """A role's forecasts from a time on, in time order."""
        return self._select("role = ? AND time >= ? AND status != ? ORDER BY time, revision", role, iso(start), STALE)

    def last_row(self, role: str, *, on_grid: bool = False) -> Row | None:
        """A role's latest forecast. With ``on_grid``, leave out those that were issued between the regular ones."""
        condition = "role = ? AND status != ?" + " AND revision = 0" * on_grid
        return next(iter(self._select(f"{condition} ORDER BY time DESC, revision DESC LIMIT 1", role, STALE)), None)

    def version_table(self, version: int) -> pd.DataFrame:
        """What scoring needs of a version's regular forecasts, in either role."""
        fixed, more = ["time", "issued_at", "status", "probability"], ["score", "in_sample", "replay", *QUANTILES]
        selected = ", ".join([*fixed, *(f"json_extract(more, '$.{name}')" for name in more)])
        query = f"SELECT {selected} FROM forecasts WHERE version = ? AND status != ? AND revision = 0 ORDER BY time"
        return pd.DataFrame(self.query(query, version, STALE), columns=[*fixed, *more])

    def events(self, most: int, kinds: Sequence[str] = ()) -> list[Event]:
        """The latest events, of some kinds or of all, newest first."""
        condition = f"WHERE kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        found = self.query(
            f"SELECT kind, time, title, body FROM events {condition} ORDER BY id DESC LIMIT ?", *kinds, most
        )
        return [Event(kind, datetime.fromisoformat(time), title, body) for kind, time, title, body in found]

    def _select(self, condition: str, *values: Any) -> list[Row]:
        rows = []
        for *fixed, more in self.query(f"SELECT {', '.join(COLUMNS)}, more FROM forecasts WHERE {condition}", *values):
            row = dict(zip(COLUMNS, fixed, strict=True)) | json.loads(more)
            rows.append(
                {name: value for name, value in row.items() if value is not None} | {"alert": bool(row["alert"])}
            )
        return rows

    def _prepare(self) -> None:
        version = self.query("PRAGMA user_version")[0][0]
        if version > FORMAT_VERSION:
            raise UserError(f"{self.path} is in format {version}, from a later eruptcast. Upgrade this one.")
        if version < FORMAT_VERSION:
            self.write(lambda database: upgrade(database, version, self.path.parent))


@contextmanager
def open_log(folder: Path) -> Iterator[ForecastLog]:
    """The log in a folder, created or upgraded as need be, for one monitor at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    path, lock = folder / "forecasts.db", FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another monitor is writing to {folder}. Stop it, or choose another output.") from None
    try:
        with closing(ForecastLog(path)) as log:
            yield log
    except sqlite3.Error as error:
        raise UserError(f"The record {path} cannot be used: {error}. Nothing in it was changed.") from None
    finally:
        lock.release()


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_LOCKED_WAIT_S, check_same_thread=False)


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _unless_busy(status: int, _remaining: int, _total: int) -> None:
    """A backup would otherwise wait for ever for a reader to let go."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("database is locked")


def _stored(row: Row) -> tuple[Any, ...]:
    values = {"revision": 0, **row}
    return (*(values.pop(name, None) for name in COLUMNS), json.dumps(values))
