"""Write tables that read back exactly, and that a spreadsheet opens as data and never as formulas."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from eruptcast.errors import UserError
from eruptcast.files import replacing

FORMULA_START = r"'*[=+\-@\t\r]"
"""Text that starts so is written behind an apostrophe, which the reader takes off a column's name again."""

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
_SUFFIXES = (".parquet", *_SEPARATORS)
_ROWS_AT_ONCE = 100_000


def check_output(path: Path | None) -> Path:
    """Refuse an ``output=`` that a table could not be written to, before the work that would fill it."""
    if path is None:
        raise UserError("Say where to write the table, as in output=table.parquet or output=table.csv")
    path = Path(path).expanduser()
    if path.is_dir():
        raise UserError(f"output={path} is a folder; name a file, as in output={path / 'table.csv'}")
    if not path.name.lower().endswith(_SUFFIXES):
        raise UserError(f"output={path} has no known format; end it with one of {', '.join(_SUFFIXES)}")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise UserError(f"output={path} cannot be written, as {folder} is not a folder open to writing")
    return path


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write all of a table or none of it, in the format of its suffix. A time or named index is a column."""
    path = check_output(Path(path))
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    name = path.name.lower()
    with replacing(path) as temporary:
        if name.endswith(".parquet"):
            wide = frame.shape[1] > 100  # a feature matrix, whose floats gain nothing from dictionaries
            frame.to_parquet(temporary, index=False, use_dictionary=not wide, write_statistics=not wide)
            return
        separator = next(mark for suffix, mark in _SEPARATORS.items() if name.endswith(suffix))
        header = io.StringIO()
        names = _as_text(pd.Series(frame.columns.map(str))).to_pylist()
        csv.writer(header, delimiter=separator, lineterminator="\r\n").writerow(names)
        with pa.output_stream(temporary, "gzip" if name.endswith(".gz") else None) as sink:
            sink.write(header.getvalue()[:-2].encode() + b"\n")
            for start in range(0, len(frame), _ROWS_AT_ONCE):
                _write_rows(frame.iloc[start : start + _ROWS_AT_ONCE], sink, separator)


def _write_rows(rows: pd.DataFrame, sink: pa.NativeFile, separator: str) -> None:
    columns, quoted = [], False
    for _, column in rows.items():
        if column.dtype.kind in "biuf":
            columns.append(pa.array(column))
        elif column.dtype.kind == "M":
            columns.append(_as_iso(column.to_numpy("datetime64[ns]")))
        else:
            columns.append(_as_text(column))
            quoted |= bool(pc.any(pc.match_substring_regex(columns[-1], '[,;"\t\r\n]')).as_py())
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    pyarrow.csv.write_csv(pa.table(columns, names=[""] * len(columns)), sink, options)


def _as_iso(times: np.ndarray) -> pa.Array:
    seconds = times.astype("datetime64[s]")
    whole = ((seconds == times) | np.isnat(times)).all()
    text = pa.array(seconds if whole else times, from_pandas=True).cast(pa.string())
    return pc.binary_join_element_wise(pc.binary_replace_slice(text, 10, 11, "T"), "Z", "")


def _as_text(column: pd.Series) -> pa.Array:
    return pc.replace_substring_regex(pa.array(column.astype("str")), f"^({FORMULA_START})", r"'\1")
