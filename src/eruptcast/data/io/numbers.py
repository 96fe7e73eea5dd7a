"""Read a column of numbers. Whether its commas mark decimals or thousands is decided for the whole column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eruptcast.data.io.sheets import Sheet, shown
from eruptcast.data.io.times import MISSING, cast_all

NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_COMMA_DECIMAL = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$"
_COMMA_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"


def read_numbers(sheet: Sheet, column: Any) -> np.ndarray | None:
    """A column as floats, with NaN for a word. None for a column with no number. A mistyped number is refused."""
    cells = sheet.cells[column]
    if cells.dtype.kind in "biufMm":
        return None if cells.dtype.kind in "Mm" else cells.to_numpy(np.float64, na_value=np.nan)
    if sheet.decimal_comma and cells.str.fullmatch(r"(-?[1-9]\d{0,2}(\.\d{3})*|0)?").all():
        cells = cells.str.replace(".", "")
    text = pa.array(cells.astype("str"))
    if (numbers := cast_all(pc.if_else(pc.equal(text, ""), None, text), pa.float64())) is not None:
        return numbers
    words = sheet.text(column).str.replace("\u2212", "-")
    if words.str.contains("[\uff10-\uff19]").any():  # the wide digits of East Asian keyboards
        words = words.str.normalize("NFKC")
    words = words.mask(words.str.lower().isin(MISSING), "")
    spelled = words.str.replace("[ '\u2019\u00a0\u202f](\\d{3})", r"\1", regex=True)
    spelled = spelled.str.replace(r"^([\d.,]+)-$|^\(([\d.,]+)\)$", r"-\1\2", regex=True)  # `4.98-` and `(4.98)`
    spelled = _with_points(sheet, spelled)
    good = spelled.str.match(NUMBER).to_numpy()
    bad = ~good & (words != "").to_numpy()
    mistyped = bad & words.str.match(r"[-+$]?\.?\d").to_numpy()
    example = f"{shown(words.iloc[bad.argmax()])} in row {words.index[bad.argmax()]}" if bad.any() else ""
    if bad.any() and not good.any():
        if words.str.fullmatch(r"\W?\d[\d.,]* ?[^\d:]{1,8}").any():
            sheet.warn(f"left out {column!r}, whose cells hold more than a number, such as {example}")
        return None
    advice = "correct it" + ", or choose other streams with site.columns" * (sheet.options.kind == "streams")
    sheet.refuse(mistyped, lambda row: f"{shown(words.iloc[row])} in column {column!r} is not a number; {advice}")
    if bad.any():
        sheet.warn(f"{bad.sum()} cells of {column!r} count as missing, such as {example}")
    return cast_all(pa.array(spelled.where(good)), pa.float64())


def _with_points(sheet: Sheet, words: pd.Series) -> pd.Series:
    if not words.str.contains(",", regex=False).any():
        return words
    decimal, thousands = (words.str.match(pattern) for pattern in (_COMMA_DECIMAL, _COMMA_THOUSANDS))
    points = words.str.contains(".", regex=False) & ~decimal & ~words.str.fullmatch(r"-?\d{1,3}(\.\d{3})+")
    if points.any() or (thousands & ~decimal).any():
        return words.mask(thousands, words.str.replace(",", ""))
    if (decimal & ~thousands).any() or sheet.separator == ";":
        return words.str.replace(r"\.(\d{3})", r"\1", regex=True).str.replace(",", ".")
    problem = "could have a decimal comma or a thousands separator; save the numbers as 1234.5"
    sheet.refuse(thousands, lambda row: f"{shown(words.iloc[row])} {problem}")
    return words
