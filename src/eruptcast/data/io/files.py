"""Open a file of any format as a sheet, and read it, with or without its damaged lines."""

import csv
import glob
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from eruptcast.data.io.delimited import text_sheet
from eruptcast.data.io.excerpts import Excerpt
from eruptcast.data.io.options import Reading, ReadOptions, SetAside
from eruptcast.data.io.sheets import RowError, Sheet, frame_sheet
from eruptcast.errors import UserError

Paths = str | Path | Sequence[str | Path]
Parsed = TypeVar("Parsed")

MAX_BYTES = 8 * 2**30
"""The largest table, once unpacked."""
_ATTEMPTS = 30
_TABLE_FILE = re.compile(r"[^.~].*\.(csv|tsv|dat|parquet|xlsx)(\.gz)?", re.IGNORECASE)
_UNREADABLE = (pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, csv.Error, OSError, SyntaxError, KeyError)
_GVP_SHEET = "Eruption List"


def expand_paths(paths: Paths, key: str = "site.streams") -> list[Path]:
    """The files of some paths, folders and globs."""
    if not isinstance(paths, str | Path | Sequence):
        raise UserError(f"Give the path of a table, not a {type(paths).__name__}")
    files = []
    for given in [paths] if isinstance(paths, str | Path) else paths:
        path = Path(given).expanduser()
        if path.is_dir():
            found = [file for file in path.iterdir() if _TABLE_FILE.fullmatch(file.name)]
        elif not path.exists() and re.search(r"[*?\[]", str(path)):
            found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        else:
            found = [path]
        if not found:
            raise UserError(f"No table is found at {given}; check {key}")
        files += sorted(found)
    if not files:
        raise UserError(f"{key} names no table")
    return list(dict.fromkeys(files))


def read_content(path: Path) -> bytes:
    """A file's bytes, unpacked if it is gzipped."""
    if not path.exists() or path.is_dir():
        state = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {state}; check the path, which is relative to {Path.cwd()}")
    too_large = UserError(f"{path} is over {MAX_BYTES / 2**30:g} GB; split it, or save it as Parquet")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    unpacked = io.BytesIO()
    try:
        content = path.read_bytes()
        if not content.startswith(b"\x1f\x8b"):
            return content
        with gzip.open(io.BytesIO(content)) as packed:
            while unpacked.write(packed.read(2**24)):
                if unpacked.tell() > MAX_BYTES:
                    raise too_large
    except _UNREADABLE as error:
        raise _damaged(path, error) from None
    return unpacked.getvalue()


def parse_file(
    path: Path, options: ReadOptions, parse: Callable[[Sheet], tuple[Parsed, Reading]], excerpt: Excerpt | None = None
) -> tuple[Parsed, Reading]:
    """Read delimited text, JSON, Parquet or Excel, whatever the file is called, and ``parse`` its sheet.

    A lenient reading tries again without the rows at fault. If they are most of the table, the fault is not theirs.
    """
    table = excerpt.content if excerpt else read_content(path)
    if table.startswith(b"PK\x03\x04"):
        options = replace(options, encoding="utf-8")
    table = _unpack(table, path, options)
    problems: dict[int, str] = {}
    errors: list[RowError] = []
    while True:
        try:
            sheet = _sheet(table, str(path), options, problems)
            parsed, reading = parse(replace(sheet, resumes_at=excerpt.resumes_at if excerpt else None))
            break
        except RowError as error:
            errors.append(error)
            if not options.lenient or len(errors) > _ATTEMPTS or sum(one.share for one in errors) > 0.5:
                raise errors[0] from None
            problems |= error.problems
    lines: Any = table.splitlines() if problems and isinstance(table, bytes) else None
    aside = []
    for row, problem in sorted(problems.items()):
        text = lines[row - 1].decode(errors="replace") if lines else pd.DataFrame(table).iloc[row - 1].to_json()
        aside.append(SetAside(options.kind, str(path), excerpt.line(row) if excerpt else row, text[:200], problem))
    return parsed, replace(reading, set_aside=aside)


def _damaged(path: Path, error: Exception) -> UserError:
    state = "cannot be opened" if isinstance(error, PermissionError) else "is damaged or incomplete"
    return UserError(f"{path} {state} ({error}); copy or export it again")


def _unpack(content: bytes, path: Path, options: ReadOptions) -> bytes | pd.DataFrame:
    """A frame, or delimited text."""
    try:
        if content.startswith(b"PAR1"):
            return pd.read_parquet(pa.BufferReader(content))
        if content.startswith(b"PK\x03\x04"):
            return _workbook_text(content, path, options)
    except _UNREADABLE as error:
        raise _damaged(path, error) from None
    if options.kind == "eruptions" and not content.strip():
        raise UserError(f"{path} is empty; for a site with no eruptions yet, write the one line `onset`")
    if path.suffix.lower() != ".json" and not re.match(rb'\s*(\{\s*["}]|\[\s*[{"\]])', content):
        return content
    try:
        entries = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({error}); download it again") from None
    entries = entries.get("entries") if isinstance(entries, dict) else entries
    if not isinstance(entries, list):
        raise UserError(f"{path} holds no list of rows, nor the `entries` of an answer of GeyserTimes")
    return pd.DataFrame([entry if isinstance(entry, dict) else {"onset": entry} for entry in entries])


def _sheet(table: bytes | pd.DataFrame, origin: str, options: ReadOptions, without: Collection[int]) -> Sheet:
    if isinstance(table, pd.DataFrame):
        sheet = frame_sheet(table, origin, options)
        return sheet.keep(~sheet.cells.index.isin(list(without)))
    if without:
        table = b"".join(b"\n" if n in without else line for n, line in enumerate(table.splitlines(True), 1))
    text = _as_utf8(table, origin, options)
    if b"\0" in text[:64] or re.match(rb"\s*<(\?xml|!doctype|html|\w*:?quakeml)", text, re.IGNORECASE):
        raise UserError(
            f"{origin} is not a table in text, Parquet or .xlsx. Save an .xls file as .xlsx, give waveforms as "
            "site.waveforms, and give QuakeML as site.events"
        )
    return text_sheet(text, origin, options)


def _as_utf8(content: bytes, origin: str, options: ReadOptions) -> bytes:
    key = options.key("encoding")
    if options.encoding == "utf-8" and content.isascii():
        return content
    try:
        return content.decode(options.encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise UserError(f"{key}={options.encoding} is not an encoding; give one such as cp1252") from None
    except UnicodeDecodeError as error:
        before = content[: error.end].splitlines()
        problem = (
            f"the byte {content[error.start]:#x} is not {options.encoding.upper()} text. Name the file's encoding, "
            f"as in {key}=cp1252 or utf-16 (encoding= in Python), or save it as CSV UTF-8 or .xlsx"
        )
        if len(before) > 1 and re.match(rb'"?\d|[^ -~]', before[-1]):  # a row of data, and not the header
            raise RowError.of(origin, {len(before): problem}) from None
        raise UserError(f"{origin}, row {len(before)}: {problem}") from None


def _workbook_text(content: bytes, path: Path, options: ReadOptions) -> bytes:
    """The chosen worksheet, or the only one that holds data, as comma-separated text."""
    import openpyxl

    if "xl/workbook.xml" not in zipfile.ZipFile(io.BytesIO(content)).namelist():
        raise UserError(f"{path} is an archive, not an .xlsx workbook; unpack it, or save it as CSV")
    pages = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    wanted = options.sheet or next((page.title for page in pages if page.title == _GVP_SHEET), None)
    texts = {}
    for page in pages:
        if page.title.casefold() == wanted.casefold() if wanted else page.sheet_state == "visible":
            page.reset_dimensions()
            text = io.StringIO()
            csv.writer(text).writerows(map(_cell_text, row) for row in page.values)
            texts[page.title] = text.getvalue()
    tables = [text for text in texts.values() if len(re.findall(r"(?m)(^|,)\d", text[:100_000])) > 1]
    if len(texts) != 1 and len(tables) != 1:
        titles = ", ".join(repr(page.title) for page in pages)
        raise UserError(f"{path} has the sheets {titles}; choose one with {options.key('sheet')} (sheet= in Python)")
    return (tables or list(texts.values()))[0].encode()


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat() if value.time() != time() else value.date().isoformat()
    return "" if value is None else " ".join(str(value).split())
