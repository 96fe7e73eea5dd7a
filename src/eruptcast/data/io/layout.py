"""Find a text table's separator, header and first row of data, from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from eruptcast.data.io.date_formats import is_clock, is_time
from eruptcast.data.io.zone_names import ZONE_MENTION

# Names of a time column, as `simplify` leaves them. The earlier name wins.
TIME_NAMES = re.compile(
    r"(eruption|event|episode|origin)?(?:(date|time)?(?P<a>onsets?|start(s|ed|ing)?|begin(s|ning)?)"
    r"|datetime|timestamp|time|date|day|epoch|unix|utc|t|yymmmdd|mjd)(date|time|stamp|epoch|unix|iso|year|s|ms)*"
)
YEAR_NAMES = ("year", "yyyy", "yr", "yy")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A|#+$|\d{1,3}$)")
"""A first cell that starts a comment. `#REF!` is a spreadsheet's error, and `#3` numbers an episode."""
_SEPARATORS = (",", ";", "\t", "|", " ")


@dataclass(frozen=True)
class Layout:
    """Where a text table's data begins, and how it is split."""

    separator: str
    names: list[str]
    """Empty for a column that has none."""
    skipped: int
    """The lines above the data."""
    sample: list[list[str]]
    """The first rows of data."""

    @property
    def decimal_comma(self) -> bool:
        """Whether some number can only have a decimal comma, so that a point in another marks its thousands."""
        return any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", cell) for row in self.sample[:50] for cell in row)


@lru_cache(maxsize=4096)
def simplify(name: object) -> str:
    """A column's name without its case, punctuation, or the unit or zone that follows it."""
    bare = re.sub(r"(?<=\w)\s*[(\[].*", "", str(name)[:200])
    return re.sub(r"[\W_]", "", ZONE_MENTION.sub("", bare).lower()) or re.sub(r"[\W_]", "", bare.lower())


def find_layout(lines: list[str]) -> Layout:
    """The separator, header and first row of data that these lines have."""
    separator = _find_separator([line for line in lines if line.strip()])
    rows = [split_line(line, separator) for line in lines]
    filled = [sum(map(bool, row)) for row in rows]
    values = [number for number, row in enumerate(rows) if any(map(_is_value, row)) and not COMMENT.match(row[0])]
    usual = Counter(filled[number] for number in reversed(values)).most_common(1)[0][0] if values else 1
    header = _find_header(rows, filled, usual, values)
    if header is None:
        first = next((n for n in values if filled[n] >= usual or is_time(rows[n][0])), len(rows))
        return Layout(separator, [""] * max(map(len, rows[first:]), default=1), first, rows[first:])
    names = [rows[header][0].lstrip("#% "), *rows[header][1:]]
    if separator == " " and not names[0]:
        names.pop(0)
    if names.count("mm") == 2:  # `yyyy mm dd hh mm ss`
        names[names.index("mm", names.index("mm") + 1)] = "minute"
    body = [rows[number] for number in values if number > header]
    if body and all(len(row) == len(names) + 1 and row[-1] for row in body):
        if is_clock(body[0][1]):  # `time rsam` over `2018-03-15 05:37 12.5`
            names.insert(1, "")
        elif not is_time(body[0][0]) and body[0][0].isdigit() and len(body[0][0]) < 8:  # R's row names
            names.insert(0, "")
    return Layout(separator, names, header + 1, body)


def _find_separator(lines: list[str]) -> str:
    """The one that a header and every row have equally often, or that leaves the most numbers and times whole."""
    header = [simplify(word) for word in lines[0].split()] if lines else []
    paired = len(header) == 2 and header[0] in ("date", "time") and not TIME_NAMES.fullmatch(header[1])
    if paired and all(re.fullmatch(r"\s*[^\s,;|]+ +[\d.]+\s*", line) for line in lines[1:]):
        return " "  # Under `date count`, the 12 of `2018-03-15 12` is no hour.
    rows = [line for line in lines if not line.startswith("#")] or [""]
    headed = not rows[0][:1].isdigit()
    even = [mark for mark in _SEPARATORS[:-1] if mark in rows[0] and len({row.count(mark) for row in rows}) == 1]
    return max(even if even and headed else _SEPARATORS, key=lambda mark: _recognised(lines[-12:], mark))


def _find_header(rows: list[list[str]], filled: list[int], usual: int, values: list[int]) -> int | None:
    """The widest row of labels above the data, for choice one that names a time."""
    full = [n for n in values if filled[n] >= usual and not _names_time(rows[n])]
    # A line about the table, such as `Exported,2024-05-01`, can be as wide as its rows.
    dated = [n for n in full if _is_value(rows[n][0])]
    above = range((dated or full or [len(rows)])[0])
    wide = [n for n in above if filled[n] >= max(1, usual - 1) and not any(map(is_time, rows[n]))]
    named = [n for n in wide if _names_time(rows[n])]
    labels = [n for n in wide if not any(map(_is_value, rows[n])) and not rows[n][0].startswith("#")]
    return max(named or labels[::-1], key=lambda number: filled[number], default=None)


def _names_time(row: list[str]) -> bool:
    names = (simplify(cell) for cell in row if not cell[:1].isdigit())
    labelled = any(TIME_NAMES.fullmatch(name) or name in YEAR_NAMES for name in names)
    return labelled and not any(map(is_time, row))


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or is_time(cell) or is_clock(cell)


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = line[:100_000]
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _recognised(lines: list[str], separator: str) -> tuple[float, int]:
    rows = [split_line(line, separator) for line in lines]
    characters = sum(sum(map(str.isalnum, cell)) for row in rows for cell in row if _is_value(cell))
    if separator == " ":
        return 0.75 * characters, 0  # Splitting at spaces also frees the numbers inside notes.
    return characters, sum(len(row) > 1 for row in rows)  # `1237593600,4` is two cells, not one number.
