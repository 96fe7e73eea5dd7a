"""A table's cells, which know their row in the file."""

import logging
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
import pandas as pd

from eruptcast.data.io.layout import simplify
from eruptcast.data.io.options import ReadOptions
from eruptcast.errors import UserError
from eruptcast.words import counted

log = logging.getLogger(__name__)

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_MOST_NAMED = 1000


class RowError(UserError):
    """A fault in some rows, without which the rest of the table might be read."""

    problems: Mapping[int, str] = {}
    """What is wrong, by row number."""
    share = 0.0
    """The share of the table's rows that have the fault."""

    @classmethod
    def of(cls, origin: str, problems: Mapping[int, str], share: float = 0.0) -> Self:
        row, problem = next(iter(problems.items()))
        error = cls(f"{origin}, row {row}: {problem}")
        error.problems, error.share = problems, share
        return error


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells of a file or a frame, before any is read as a time or a number."""

    origin: str
    cells: pd.DataFrame
    """Indexed by row number, as an editor shows it. Columns that have no name are numbered from 1."""
    options: ReadOptions
    separator: str | None = None
    comments: tuple[str, ...] = ()
    """The titles and comments around the data."""
    units: Mapping[Any, str] = field(default_factory=dict)
    """What the rows between the header and the data say of each column."""
    decimal_comma: bool = False
    left_out: list[str] = field(default_factory=list)
    """The columns and rows that have been passed over, in words."""
    resumes_at: int | None = None
    """Where only the start and the end of a file were read, the first row of the end."""

    def find(self, *names: str) -> Any:
        """The column that has the earliest of these simplified names, or None."""
        own = {simplify(column): column for column in reversed(self.cells.columns)}
        return next((own[name] for name in names if name in own), None)

    def named(self, name: Any, option: str) -> Any:
        """The column that an option gives by its name or, if it has none, by its number."""
        exact = [column for column in self.cells if str(column) == str(name)]
        close = exact or [column for column in self.cells if simplify(column) == simplify(name)]
        if len(close) != 1:
            columns = ", ".join(map(shown, self.cells.columns[:30]))
            raise UserError(
                f"{self.options.key(option)} names {shown(name)}, but {self.origin} has the columns {columns}"
            )
        return close[0]

    def keep(self, rows: Any, reason: str | None = None) -> Self:
        """Some of the rows. With a reason, the others are reported as left out."""
        if np.all(rows):
            return self
        if reason:
            self.left_out.append(f"{counted(len(rows) - int(np.sum(rows)), 'row')} {reason}")
        return replace(self, cells=self.cells[np.asarray(rows)])

    def text(self, column: Any) -> pd.Series:
        return self.cells[column].astype("str").fillna("").str.strip()

    def blank(self, column: Any) -> np.ndarray:
        cells = self.cells[column]
        return np.asarray(self.text(column) == "" if cells.dtype == "str" else cells.isna())

    def warn(self, message: str) -> None:
        log.warning("%s: %s", self.origin, message)

    def error(self, row: int, problem: str) -> UserError:
        """The error for a fault of the whole table that shows at this position."""
        return UserError(f"{self.origin}, row {self.cells.index[row]}: {problem}")

    def refuse(self, bad: Any, problem: str | Callable[[int], str]) -> None:
        """Raise `RowError` if any row is marked as bad. ``problem`` may be a function of the row's position."""
        rows = np.flatnonzero(bad)[: _MOST_NAMED if self.options.lenient else 1]
        if len(rows):
            problems = {int(self.cells.index[row]): problem(row) if callable(problem) else problem for row in rows}
            raise RowError.of(self.origin, problems, float(np.mean(bad)))

    def chosen_rows(self) -> Self:
        """The rows that the option ``rows`` keeps."""
        sheet = self
        for name, wanted in (self.options.rows or {}).items():
            column = self.named(name, "rows")
            values = [str(value).strip() for value in np.atleast_1d(wanted)]
            cells = sheet.text(column)
            numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
            limits = [limit for value in values if (limit := re.fullmatch(r"([<>]=?)\s*(-?\d*\.?\d+)", value))]
            if limits:
                kept = np.all([_COMPARISONS[limit[1]](numbers, float(limit[2])) for limit in limits], axis=0)
            else:
                kept = cells.str.casefold().isin([value.casefold() for value in values]).to_numpy()
                kept = kept | numbers.isin(pd.to_numeric(pd.Series(values), errors="coerce").dropna()).to_numpy()
            if len(cells) and not kept.any():
                raise UserError(
                    f"{self.options.key('rows')} keeps no row of {self.origin}, whose column {column!r} holds "
                    f"{nearest(values[0], cells)}"
                )
            sheet = sheet.keep(kept, f"whose {column!r} is not {' or '.join(values)}")
        return sheet


def frame_sheet(frame: pd.DataFrame, origin: str, options: ReadOptions) -> Sheet:
    """A frame in memory as a sheet. An index that may hold the times becomes a column."""
    index = frame.index
    if isinstance(index, pd.MultiIndex):
        frame = frame.reset_index(allow_duplicates=True)
    elif index.name not in frame.columns and (index.name is not None or index.dtype.kind not in "iu"):
        dated = isinstance(index, pd.DatetimeIndex) and "time" not in frame.columns
        name = "time" if dated and not (index.name and simplify(index.name) != index.name) else index.name or "index"
        frame = frame.reset_index(names=str(name), allow_duplicates=True)
        if dated and options.kind == "streams" and not options.time_column:
            options = replace(options, time_column=" ".join(str(name).split()))
    frame = frame.set_axis(unique_names([str(name) for name in frame.columns], origin), axis=1)
    return Sheet(origin, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), options)


def unique_names(names: list[str], origin: str) -> pd.Index:
    """Column names without extra spaces, and numbers for the columns that have none."""
    index = pd.Index([" ".join(name.split()) or n for n, name in enumerate(names, 1)], dtype=object)
    if index.has_duplicates:
        raise UserError(f"{origin} has two columns named {index[index.duplicated()][0]!r}; rename one")
    return index


def shown(cell: object) -> str:
    """A cell, short enough for a message."""
    return repr(str(cell)[:60])


def nearest(wanted: str, cells: pd.Series) -> str:
    """A column's values for a message, with those most like ``wanted`` first."""
    values = {value.casefold(): value for value in sorted(set(cells.unique()) - {""})[:5000]}
    words = set(re.findall(r"\w+", wanted.casefold()))
    shared = {value: len(words & set(re.findall(r"\w+", value))) for value in values}
    close = sorted(filter(shared.__getitem__, values), key=lambda value: -shared[value])[:5]
    close += get_close_matches(wanted.casefold(), values, 3)
    return ", ".join(shown(values[value]) for value in list(dict.fromkeys([*close, *values]))[:12])
