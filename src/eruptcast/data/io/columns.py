"""Find the columns of a sheet that hold its times, and read the others as numbers."""

import logging
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eruptcast.data.io.date_formats import ZONE_HOURS, is_clock, is_time
from eruptcast.data.io.layout import TIME_NAMES, simplify
from eruptcast.data.io.sheets import Sheet
from eruptcast.data.io.times import MISSING, cast_all, shown
from eruptcast.errors import UserError

log = logging.getLogger(__name__)

_PARTS = (("year", "yyyy", "yr"), ("month", "mo", "mon"), ("day", "dd", "dy"), ("hour", "hh", "hr"),
          ("minute", "min"), ("second", "sec", "ss"))  # fmt: skip
_DATE_NAMES = ("date", "day")
_DATED = r"^\W?(\d|[A-Za-z]{3,9}[.,]?[ -](\d|[A-Za-z]{3,9}[ .]+\d))"
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_COMMA_DECIMAL = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$"
_COMMA_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"


def time_columns(sheet: Sheet) -> list[Any]:
    """The one column of times, or a date and a time of day, or a year, month and day and so on."""
    columns = list(sheet.cells.columns)
    if "time" in columns and sheet.cells["time"].dtype.kind == "M" and not sheet.find("onset", "start"):
        return ["time"]
    matches = {column: TIME_NAMES.fullmatch(simplify(column)) for column in columns}
    named = sorted((column for column in columns if matches[column]), key=lambda c: _rank(c, matches[c]))
    parts = [sheet.find(*names) for names in _PARTS]
    if None not in parts[:3]:
        whole = with_clock(sheet, [column for column in named if column not in parts], columns)
        clocks = [column for column in named if _mostly(sheet, column, is_clock)][:1]
        return whole or [part for part in parts if part is not None][: 3 if clocks else 6] + clocks
    numeric = [column for column in named if _mostly(sheet, column, _is_large_number)]
    found = with_clock(sheet, named, columns)
    if found and not (numeric and len(found) == 1 and simplify(found[0]) in _DATE_NAMES):
        return found
    others = [column for column in columns if not re.match(r"end|stop|finish", simplify(column))]
    if found := numeric[:1] or with_clock(sheet, others, columns):
        return found
    if len(columns) >= 3 and columns[0] == 1 and _mostly(sheet, 1, re.compile(r"(19|20)\d\d").fullmatch):
        small = [_mostly(sheet, column, re.compile(r"\d\d?").fullmatch) for column in columns[1:6]]
        if all(small[:2]):
            return columns[: 1 + [*small, False].index(False)]
    if columns and not named and _mostly(sheet, columns[0], _is_large_number, 1e8):
        return columns[:1]
    if named or columns == [1]:
        return (named or columns)[:1]
    listing = ", ".join(shown(column) for column in columns[:8])
    raise UserError(
        f"{sheet.origin} has no column of times (it has {listing}); name one `time`, with cells such as "
        "2018-03-15T05:37:00Z"
    )


def with_clock(sheet: Sheet, candidates: list[Any], columns: list[Any]) -> list[Any]:
    """The first candidate that holds dates, with the nearest column of times of day if it has none itself."""
    for column in candidates:
        if _mostly(sheet, column, is_time):
            if _mostly(sheet, column, lambda cell: ":" in cell and not cell.endswith("00:00:00")):
                return [column]
            place = columns.index(column)
            ending = bool(re.search("end|stop|finish", simplify(column)))
            clocks = [
                other
                for other in columns[place + 1 :] + columns[:place]
                if _is_time_of_day(sheet, other, other in columns[place + 1 : place + 2])
                and bool(re.search("end|stop|finish", simplify(other))) == ending
            ]
            return [column, *clocks[:1]]
    return []


def time_cells(sheet: Sheet, columns: list[Any]) -> pd.Series:
    """The cells of `time_columns`, joined into one."""
    if len(columns) == 1:
        return sheet.cells[columns[0]]
    parts = [sheet.text(column).str.removesuffix(".0") for column in columns]
    if len(columns) > 2:
        day, parts = parts[0] + "-" + parts[1] + "-" + parts[2], parts[3:]
    else:
        day, parts = parts[0].str.replace(r"[ T]00:00:00$", "", regex=True), parts[1:]
    if not parts:
        return day.mask(day == "--", "")
    clock = parts[0].mask(parts[0].str.lower().isin(MISSING), "")
    clock = clock.mask(clock.str.fullmatch(r"\d{3}"), "0" + clock)  # 0537, as a spreadsheet leaves it
    for part in parts[1:]:
        clock = clock + (":" + part).where(part != "", "")
    return (day + " " + clock).str.strip()


def header_zone(columns: list[Any]) -> str | None:
    """The zone in a name such as ``Time (UTC)`` or ``start_hst``, in lower case. It may be ``local``."""
    words = re.findall(r"[a-z]+(?:[-+]\d[\d:]*)?", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(columns)).lower())
    return next((word for word in words if re.split("[-+]", word)[0] in (*ZONE_HOURS, "local")), None)


def without_margins(sheet: Sheet, columns: list[Any]) -> Sheet:
    """Drop the few rows at either end that have words for a time: units above the data, totals below it."""
    cells = sheet.cells[columns[0]]
    if cells.dtype.kind in "iufM" or sheet.separator is None:
        return sheet
    labels = sheet.cells.iloc[:, 0]

    def wordy(row: int) -> bool:
        numbered = str(labels.iloc[row]).strip().isdigit()
        cell = str(cells.iloc[row]).strip()
        return not (numbered or re.match(_DATED, cell) or re.fullmatch(r"\S?[-\d/.: ]{6,}", cell))

    top = [wordy(row) for row in range(min(4, len(cells)))]
    bottom = [wordy(-1 - row) for row in range(min(10, len(cells)))]
    if all(top) or all(bottom):
        return sheet
    kept = np.zeros(len(cells), bool)
    kept[top.index(False) : len(cells) - bottom.index(False)] = True
    if not kept.all():
        rows = ", ".join(map(str, cells.index[~kept]))
        log.warning("%s: left out row %s, at the edge of the table and with no time", sheet.origin, rows)
    return sheet.keep(kept)


def read_numbers(sheet: Sheet, column: Any) -> np.ndarray | None:
    """A column as floats, with NaN for a cell that is no number. None for a column of words or times."""
    cells = sheet.cells[column]
    if cells.dtype.kind in "biufMm":
        return None if cells.dtype.kind in "Mm" else cells.to_numpy(np.float64, na_value=np.nan)
    text = pa.array(cells.astype("str"))
    if (numbers := cast_all(pc.if_else(pc.equal(text, ""), None, text), pa.float64())) is not None:
        return numbers
    words = sheet.text(column).str.replace("\u2212", "-")
    words = words.mask(words.str.lower().isin(MISSING), "")
    spelled = _with_points(sheet, words.str.replace("[ '\u2019\u00a0\u202f](\\d{3})", r"\1", regex=True))
    good = spelled.str.match(_NUMBER).to_numpy()
    bad = np.flatnonzero(~good & (words != "").to_numpy())
    if len(bad) and not good.any():
        return None
    for row in bad[words.iloc[bad].str.match(r"[-+$]?\.?\d").to_numpy()][:1]:
        problem = f"{shown(words.iloc[row])} in column {column!r} is not a number; correct it, or choose"
        if len(bad) < good.sum():
            raise sheet.error(row, f"{problem} other streams with site.columns")
        return None
    if len(bad):
        example = f"{shown(words.iloc[bad[0]])} in row {words.index[bad[0]]}"
        log.warning("%s: %d cells of %r count as missing, such as %s", sheet.origin, len(bad), column, example)
    return cast_all(pa.array(spelled.where(good)), pa.float64())


def _with_points(sheet: Sheet, words: pd.Series) -> pd.Series:
    """Decide for a whole column whether its commas mark decimals or thousands."""
    commas = words.str.contains(",", regex=False)
    if not commas.any():
        return words
    decimal, thousands = (words.str.match(pattern) for pattern in (_COMMA_DECIMAL, _COMMA_THOUSANDS))
    points = words.str.contains(".", regex=False) & ~decimal & ~words.str.fullmatch(r"-?\d{1,3}(\.\d{3})+")
    if points.any() or (thousands & ~decimal).any():
        return words.mask(thousands, words.str.replace(",", ""))
    if (decimal & ~thousands).any() or sheet.separator == ";":
        return words.str.replace(r"\.(\d{3})", r"\1", regex=True).str.replace(",", ".")
    for row in np.flatnonzero(thousands)[:1]:
        problem = "could have a decimal comma or a thousands separator; save the numbers as 1234.5"
        raise sheet.error(row, f"{shown(words.iloc[row])} {problem}")
    return words


def _rank(column: Any, match: Any) -> tuple[bool, bool, bool]:
    """An onset before any other time, a time before its bare date, and UTC before its local copy."""
    return (
        not match["a"],
        simplify(column).endswith(_DATE_NAMES),
        ZONE_HOURS.get(header_zone([column]) or "") != 0,
    )


def _is_time_of_day(sheet: Sheet, column: Any, adjacent: bool) -> bool:
    name = simplify(column)
    named = name in ("hour", "hhmm", "clock", "timeofday") or (TIME_NAMES.fullmatch(name) and name != "t")
    if named and _mostly(sheet, column, re.compile(r"\d{1,4}(\.0)?").fullmatch):
        return bool(re.search("time|hour|hhmm|clock", name))
    foreign = adjacent and not re.search("dur|length|interval|repose", name)
    return bool(named or foreign) and _mostly(sheet, column, is_clock)


def _is_large_number(cell: str, least: float = 1e4) -> bool:
    return bool(re.match(_NUMBER, cell)) and abs(float(cell)) >= least


def _mostly(sheet: Sheet, column: Any, test: Any, *arguments: Any) -> bool:
    """Whether at least half of a sample of the column's cells pass the test."""
    cells = sheet.cells[column].array
    sample = [str(cell).strip() for cell in cells[:: max(1, len(cells) // 12) | 1]]
    passed = [bool(test(cell, *arguments)) for cell in sample if cell.lower() not in MISSING]
    return bool(passed) and 2 * sum(passed) >= len(passed)
