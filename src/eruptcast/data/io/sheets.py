"""Open a table in any of the formats that people save, as cells that know their row in the file."""

import codecs
import contextlib
import csv
import gzip
import io
import itertools
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from eruptcast.data.io.layout import COMMENT, Layout, find_layout, simplify, split_line
from eruptcast.data.io.output import FORMULA_START
from eruptcast.errors import UserError

log = logging.getLogger(__name__)

MAX_BYTES = 8 * 2**30
"""The largest table, once unpacked."""
_HEAD_LINES = 300
_HEAD_BYTES = 2**20
_PLAIN_TYPES = {
    r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[-+]\d\d:\d\d)": pa.timestamp("ns", "UTC"),
    r"\d{4}-\d\d-\d\d[T ][\d:.]+": pa.timestamp("ns"),
    r"\d{9,19}": pa.int64(),
    r"(-?\d+\.?\d*(e[-+]?\d+)?|nan|NaN)?": pa.float64(),
}
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)|.+")
_DATE_PART = re.compile("time|date|year|month|day|hour|hhmm|clock|minute|second|station")
_UNREADABLE = (pa.ArrowException, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, csv.Error)


@dataclass(frozen=True, eq=False)
class Sheet:
    origin: str
    cells: pd.DataFrame
    """Indexed by row number, as an editor shows it. Columns that have no name are numbered from 1."""
    separator: str | None = None

    def find(self, *names: str) -> Any:
        """The column that has the earliest of these simplified names, or None."""
        own = {simplify(column): column for column in reversed(self.cells.columns)}
        return next((own[name] for name in names if name in own), None)

    def keep(self, rows: Any) -> Self:
        return self if np.all(rows) else replace(self, cells=self.cells[np.asarray(rows)])

    def text(self, column: Any) -> pd.Series:
        return self.cells[column].astype("str").fillna("").str.strip()

    def blank(self, column: Any) -> np.ndarray:
        cells = self.cells[column]
        return np.asarray(self.text(column) == "" if cells.dtype == "str" else cells.isna())

    def error(self, row: int, problem: str) -> UserError:
        """The error for the row at this position."""
        return UserError(f"{self.origin}, row {self.cells.index[row]}: {problem}")


def read_sheet(path: str | Path, typed: bool = False) -> Sheet:
    """Read delimited text, Parquet or Excel, whatever the file is called. Text may be gzipped.

    With ``typed``, a text column of plain numbers or ISO times comes converted, which saves a pass over it,
    and an unfinished last line is left out.
    """
    path = Path(path).expanduser()
    content = read_content(path)
    try:
        if content.startswith(b"PAR1"):
            return frame_sheet(pd.read_parquet(pa.BufferReader(content)), str(path))
        if content.startswith(b"PK\x03\x04"):
            return _text_sheet(_workbook_text(content, path), str(path), typed)
        return _text_sheet(content, str(path), typed)
    except (*_UNREADABLE, OSError) as error:
        raise UserError(f"{path} is damaged or incomplete ({error}); copy or export it again") from None


def read_content(path: Path) -> bytes:
    """A file's bytes, unpacked if it is gzipped."""
    if not path.exists() or path.is_dir():
        state = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise UserError(f"{path} {state}; check the path, which is relative to {Path.cwd()}")
    too_large = UserError(f"{path} is over {MAX_BYTES / 2**30:g} GB; split it, or save it as Parquet")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as packed:
            while unpacked.write(packed.read(2**24)):
                if unpacked.tell() > MAX_BYTES:
                    raise too_large
    except _UNREADABLE as error:
        raise UserError(f"{path} is damaged or incomplete ({error}); copy it again") from None
    return unpacked.getvalue()


def frame_sheet(frame: pd.DataFrame, origin: str) -> Sheet:
    """A frame in memory as a sheet. An index that may hold the times becomes a column."""
    index = frame.index
    if index.name not in frame.columns and (index.name is not None or index.dtype.kind not in "iu"):
        dated = isinstance(index, pd.DatetimeIndex) and "time" not in frame.columns
        frame = frame.reset_index(names="time" if dated else index.name or "index", allow_duplicates=True)
    frame = frame.set_axis(_unique([str(name) for name in frame.columns], origin), axis=1)
    return Sheet(origin, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _text_sheet(content: bytes, origin: str, typed: bool) -> Sheet:
    if b"\0" in content[:_HEAD_BYTES] or re.match(rb"\s*<(\?xml|!doctype|html)", content, re.IGNORECASE):
        raise UserError(
            f"{origin} is not a table in UTF-8 text, Parquet or .xlsx. Save UTF-16 text and .xls files as "
            "CSV UTF-8 or .xlsx, and give waveforms as site.waveforms"
        )
    if not content.isascii():
        content = content.removeprefix(codecs.BOM_UTF8).decode(errors="replace").encode()
    lines = [line[0] for line in itertools.islice(_LINE.finditer(content), _HEAD_LINES)]
    layout = find_layout([line.decode(errors="replace").rstrip("\r\n") for line in lines])
    last, mark = content[content.rfind(b"\n") + 1 :], layout.separator.encode()
    if typed and last.strip() and last.count(mark) < len(layout.names) - 1 and len(last) < len(content) / 3:
        log.warning("%s: left out the last line, which is cut short as if still being written", origin)
        content = content[: -len(last)]
    cells = _read_cells(content, sum(map(len, lines[: layout.skipped])), layout, origin, typed)
    names = [re.sub(f"^'(?={FORMULA_START})", "", name) for name in layout.names]
    cells.columns = _unique(names + [""] * (cells.shape[1] - len(names)), origin)
    cells.index += layout.skipped + 1
    sheet = Sheet(origin, cells, layout.separator)
    for column in cells.columns[len(names) :] if any(names) else ():
        extra = np.flatnonzero((sheet.text(column) != "") & ~sheet.text(cells.columns[0]).str.startswith("#"))
        if len(extra):
            problem = f"more cells than the header's {len(names)}; quote any that holds {layout.separator!r}"
            raise sheet.error(extra[0], problem)
    return _without_notes(sheet, layout)


def _read_cells(content: bytes, start: int, layout: Layout, origin: str, typed: bool) -> pd.DataFrame:
    """Arrow is several times faster than the `csv` module, but takes only one full row to a line."""
    body = pa.py_buffer(content)[start:]
    names = [str(number) for number in range(len(layout.names))]
    texts = dict.fromkeys(names, pa.large_string())
    attempts = [texts | _plain_types(layout), texts] if typed else [texts]
    for types in attempts if layout.separator != " " else ():
        with contextlib.suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=types),
            )
            if content.find(b'"', start) < 0 or len(table) > content.count(b"\n", start, -1):
                return table.to_pandas(split_blocks=True)
    width = len(names)
    padding = [""] * width
    rows = ([*(row + padding)[:width], "".join(row[width:])] for row in _rows(body, layout, origin))
    batches = iter(lambda: list(itertools.islice(rows, 100_000)), [])
    pieces = [pd.DataFrame(batch, dtype="str") for batch in batches] or [pd.DataFrame()]
    return pd.concat(pieces, ignore_index=True).reindex(columns=range(width + 1)).astype("str")


def _plain_types(layout: Layout) -> dict[str, pa.DataType]:
    types = {}
    for number, cells in enumerate(zip(*layout.sample[:: len(layout.sample) // 20 + 1], strict=False)):
        for pattern, kind in _PLAIN_TYPES.items():
            # A year or an hour stays text, as its zeros matter: 0005 is five minutes past midnight.
            is_part = (
                _DATE_PART.search(simplify(layout.names[number]) or "time") if number < len(layout.names) else True
            )
            if all(re.fullmatch(pattern, cell) for cell in cells) and not (is_part and kind == pa.float64()):
                types[str(number)] = kind
                break
    return types


def _rows(body: pa.Buffer, layout: Layout, origin: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(pa.BufferReader(body), "utf-8")
    if layout.separator in " \t":  # GeyserTimes quotes nothing, so a comment's stray quote ends with its line.
        yield from (split_line(line.rstrip("\n"), layout.separator) for line in lines)
        return
    reader, done = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            done = reader.line_num
            yield row
    except csv.Error as error:
        row_number = layout.skipped + done + 1
        raise UserError(f"{origin}, row {row_number}: a quote is out of place ({error}); correct it") from None


def _without_notes(sheet: Sheet, layout: Layout) -> Sheet:
    """Drop empty rows, comments, repeats of the header, and columns with neither a name nor a value."""
    first = sheet.cells.iloc[:, 0]
    notes = np.zeros(len(first), bool)
    if first.dtype == "str":
        marked = first[first.str.contains("#", regex=False)]
        repeats = [layout.names[0], f"\ufeff{layout.names[0]}"] if layout.names[0] else []
        notes = first.isin([*repeats, *(cell for cell in marked if COMMENT.match(cell.strip()))]).to_numpy()
    empty = np.ones(len(first), bool)
    for column in sheet.cells:
        if empty.any():
            empty &= sheet.blank(column)
    sheet = sheet.keep(~(notes | empty))
    unused = [name for name in sheet.cells if isinstance(name, int) and sheet.blank(name).all()]
    return replace(sheet, cells=sheet.cells.drop(columns=unused))


def _unique(names: list[str], origin: str) -> pd.Index:
    index = pd.Index([" ".join(name.split()) or n for n, name in enumerate(names, 1)], dtype=object)
    if index.has_duplicates:
        raise UserError(f"{origin} has two columns named {index[index.duplicated()][0]!r}; rename one")
    return index


def _workbook_text(content: bytes, path: Path) -> bytes:
    """The longest visible worksheet, as comma-separated text."""
    import openpyxl

    if "xl/workbook.xml" not in zipfile.ZipFile(io.BytesIO(content)).namelist():
        raise UserError(f"{path} is an archive, not an .xlsx workbook; unpack it, or save it as CSV")
    texts = {}
    for page in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        if page.sheet_state == "visible":
            page.reset_dimensions()
            text = io.StringIO()
            csv.writer(text).writerows(map(_cell_text, row) for row in page.values)
            texts[page.title] = text.getvalue()
    title = max(texts, key=lambda name: texts[name].count("\n"), default="")
    if sum(map(bool, texts.values())) > 1:
        log.warning("%s has several worksheets; reading the longest, %r", path, title)
    return texts.get(title, "").encode()


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat() if value.time() != time() else value.date().isoformat()
    return "" if value is None else " ".join(str(value).split())
