"""forecasts.csv: a copy of the log that grows with it, and from which a lost log is rebuilt."""

import csv
import io
import json
import os
import re
import sqlite3
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from eruptcast.data.io.output import FORMULA_START
from eruptcast.files import replacing
from eruptcast.monitoring.faults import keep_aside
from eruptcast.monitoring.forecast_log import COLUMNS, ForecastLog
from eruptcast.monitoring.rows import CHALLENGER, CHAMPION, STALE, Row, iso

_TEXT_COLUMNS = ("reason", "regime", "dominant")
_FLAGS = {"true": True, "false": False}


def update_csv(log: ForecastLog, path: Path) -> None:
    """Append the rows that the file lacks. It is rewritten only for a new column, or if it is not as it was left."""
    n_rows, columns = _written(log, path) or (0, [])
    rows = log.rows(after=n_rows)
    if not rows:
        return
    if n_rows and all(name in columns for row in rows for name in row):
        with path.open("ab") as file:
            file.write(_lines(rows, columns))
            file.flush()
            os.fsync(file.fileno())
    else:
        rows = log.rows() if n_rows else rows
        columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
        with replacing(path) as temporary:
            temporary.write_bytes(_lines([dict(zip(columns, columns, strict=True)), *rows], columns))
    mark = (log.size(), path.stat().st_size, json.dumps(columns))

    def remember(database: sqlite3.Connection) -> None:
        database.execute("INSERT OR REPLACE INTO csv_copy (rowid, n_rows, n_bytes, columns) VALUES (1, ?, ?, ?)", mark)

    log.write(remember)


def rows_only_in_csv(log: ForecastLog, path: Path, notes: list[str]) -> list[Row]:
    """The rows that the log has lost. A file with lines that cannot be read is kept aside, never overwritten."""
    if not path.exists() or _written(log, path):
        return []
    content = path.read_bytes()
    whole_lines = content[: content.rfind(b"\n") + 1]  # a kill or a full disk can cut the last line short
    try:
        lines = list(csv.DictReader(io.StringIO(whole_lines.decode("utf-8-sig", "replace"), newline="")))
    except csv.Error:
        lines = [{}]
    rows = [row for row in map(_parsed, lines) if row]
    if len(rows) < len(lines) or (content.strip() and not rows and not content.startswith(b"role,time,")):
        notes.append(f"{path.name} had lines that cannot be read, and is kept as {keep_aside(path).name}.")
    held = set(log.query("SELECT role, time, revision, status = ? FROM forecasts", STALE))
    return [
        row for row in rows if (row["role"], row["time"], row.get("revision", 0), row["status"] == STALE) not in held
    ]


def _written(log: ForecastLog, path: Path) -> tuple[int, list[str]] | None:
    """How many rows the file holds, and its columns, if it is as the log left it."""
    for n_rows, n_bytes, columns in log.query("SELECT n_rows, n_bytes, columns FROM csv_copy"):
        if path.exists() and path.stat().st_size == n_bytes:
            return n_rows, json.loads(columns)
    return None


def _lines(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    return "".join(",".join(_cell(row.get(name, "")) for name in columns) + "\n" for row in rows).encode()


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    text = f"'{value}" if re.match(FORMULA_START, value) else value
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[,;"\t\r\n]', text) else text


def _parsed(line: dict[Any, Any]) -> Row | None:
    """One line as a row, or None if it is not one."""
    if None in line or None in line.values():
        return None
    row = {name: _value(name, text) for name, text in line.items() if text}
    try:
        valid = all(iso(datetime.fromisoformat(row[name])) == row[name] for name in ("time", "issued_at"))
        valid &= isinstance(row["alert"], bool) and isinstance(row.get("probability", 0), float | int)
        return row if valid and row["role"] in (CHAMPION, CHALLENGER) and row["status"] and row["version"] else None
    except (KeyError, TypeError, ValueError):
        return None


def _value(name: str, text: str) -> Any:
    if name in _TEXT_COLUMNS:
        return re.sub(f"^'(?={FORMULA_START})", "", text)
    if text.lower() in _FLAGS:
        return _FLAGS[text.lower()]
    try:
        return json.loads(text)
    except ValueError:
        return text
