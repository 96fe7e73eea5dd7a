"""Split text into a sheet's cells."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from eruptcast.data.io.layout import COMMENT, Layout, find_layout, simplify, split_line
from eruptcast.data.io.options import ReadOptions
from eruptcast.data.io.output import FORMULA_START
from eruptcast.data.io.sheets import RowError, Sheet, unique_names

_HEAD_LINES = 300
_PLAIN_TYPES = {
    r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|\+00:00)": pa.timestamp("ns", "UTC"),
    r"\d{4}-\d\d-\d\d[T ][\d:.]+": pa.timestamp("ns"),
    r"\d{9,19}": pa.int64(),
    r"(-?\d+\.?\d*(e[-+]?\d+)?|nan|NaN)?": pa.float64(),
}
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)|.+")
_STAYS_TEXT = re.compile("time|date|year|month|day|hour|hhmm|clock|minute|second|station|site")


def text_sheet(content: bytes, origin: str, options: ReadOptions) -> Sheet:
    """UTF-8 text as a sheet. Plain numbers and ISO times of streams come converted, which saves a pass over them."""
    lines = [line[0] for line in itertools.islice(_LINE.finditer(content), _HEAD_LINES)]
    head = [line.decode().rstrip("\r\n") for line in lines]
    layout = find_layout(head)
    last, mark = content[content.rfind(b"\n") + 1 :], layout.separator.encode()
    cut_short = last.strip() and last.count(mark) < len(layout.names) - 1 and len(last) < len(content) / 3
    # In a live feed, even a last line that has all its cells may lack the end of a number.
    unfinished = options.kind != "eruptions" and (cut_short or (options.lenient and last and last != content))
    if unfinished:
        content = content[: -len(last)]
    cells = _read_cells(content, sum(map(len, lines[: layout.skipped])), layout, origin, options)
    names = [re.sub(f"^'(?={FORMULA_START})", "", name) for name in layout.names]
    cells.columns = unique_names(names + [""] * (cells.shape[1] - len(names)), origin)
    cells.index += layout.skipped + 1
    titles = tuple(head[: layout.skipped - any(names)])
    sheet = _without_notes(Sheet(origin, cells, options, layout.separator, titles, {}, layout.decimal_comma), layout)
    if unfinished and options.lenient:
        sheet.left_out.append("an unfinished last line")
    elif unfinished:
        sheet.warn("left out the last line, which is cut short as if still being written")
    if any(names) and (extra := cells.columns[-1]) in sheet.cells and cells.shape[1] > len(names):
        problem = f"more cells than the header's {len(names)}; quote any that holds {layout.separator!r}"
        sheet.refuse(~sheet.blank(extra), problem)
    if options.lenient and options.kind == "streams" and cells.shape[1] > len(names):
        short = cells.iloc[:, len(names) - 1].isna()[sheet.cells.index]
        sheet.refuse(short & (short.mean() < 0.5), f"fewer cells than the header's {len(names)}")
    return sheet


def _read_cells(content: bytes, start: int, layout: Layout, origin: str, options: ReadOptions) -> pd.DataFrame:
    """Arrow is several times faster than the `csv` module, but takes only one full row to a line.

    Otherwise a short row ends in NaN, and one more column holds whatever a row has past the header's width.
    """
    body = pa.py_buffer(content)[start:]
    names = [str(number) for number in range(len(layout.names))]
    texts = dict.fromkeys(names, pa.large_string())
    typed = options.kind == "streams" and not (options.time_column or options.time_format or options.rows)
    attempts = [texts | _plain_types(layout), texts] if typed and not layout.decimal_comma else [texts]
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
    padding = [None] * width
    rows = ([*[*row, *padding][:width], "".join(row[width:])] for row in _rows(body, layout, origin))
    batches = iter(lambda: list(itertools.islice(rows, 100_000)), [])
    pieces = [pd.DataFrame(batch, dtype="str") for batch in batches] or [pd.DataFrame()]
    return pd.concat(pieces, ignore_index=True).reindex(columns=range(width + 1)).astype("str")


def _plain_types(layout: Layout) -> dict[str, pa.DataType]:
    types = {}
    samples = zip(*layout.sample[:: len(layout.sample) // 20 + 1], strict=False)
    for number, (name, cells) in enumerate(zip(layout.names, samples, strict=False)):
        # A year or an hour stays text, as its zeros matter: 0005 is five minutes past midnight.
        stays_text = _STAYS_TEXT.search(simplify(name) or "time")
        for pattern, kind in _PLAIN_TYPES.items():
            if all(re.fullmatch(pattern, cell) for cell in cells) and not (stays_text and kind == pa.float64()):
                types[str(number)] = kind
                break
    return types


def _rows(body: pa.Buffer, layout: Layout, origin: str) -> Iterator[list[str]]:
    """One row for each line: a cell that runs over several lines is followed by empty rows."""
    lines = io.TextIOWrapper(pa.BufferReader(body), "utf-8")
    if layout.separator in " \t":  # GeyserTimes quotes nothing, so a comment's stray quote ends with its line.
        yield from (split_line(line.rstrip("\n"), layout.separator) for line in lines)
        return
    reader, done = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True), 0
    try:
        for row in reader:
            yield row
            yield from [[]] * (reader.line_num - done - 1)
            done = reader.line_num
    except csv.Error as error:
        problem = f"a quote is out of place ({error}); correct it"
        raise RowError.of(origin, {layout.skipped + done + 1: problem}) from None


def _without_notes(sheet: Sheet, layout: Layout) -> Sheet:
    """Drop empty rows, comments, repeats of the header, and columns with neither a name nor a value."""
    first = sheet.cells.iloc[:, 0]
    notes, comments = np.zeros(len(first), bool), []
    if first.dtype == "str":
        marked = first[first.str.contains("#", regex=False)]
        marked = marked[[bool(COMMENT.match(cell.strip())) for cell in marked]]
        comments = [" ".join(row.dropna().astype("str")) for _, row in sheet.cells.loc[marked.index[:99]].iterrows()]
        repeats = [layout.names[0], f"\ufeff{layout.names[0]}"] if layout.names[0] else []
        notes = first.isin([*repeats, *marked]).to_numpy()
    empty = np.ones(len(first), bool)
    for column in sheet.cells:
        if empty.any():
            empty &= sheet.blank(column)
    sheet = sheet.keep(~(notes | empty))
    unused = [name for name in sheet.cells if isinstance(name, int) and sheet.blank(name).all()]
    return replace(sheet, cells=sheet.cells.drop(columns=unused), comments=(*sheet.comments, *comments))
