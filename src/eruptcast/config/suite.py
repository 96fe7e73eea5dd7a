"""A suite: a CSV file with a row for each site, whose columns are keys."""

import csv
import io
import re
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from eruptcast.config.compose import compose, with_values
from eruptcast.config.core import Config
from eruptcast.errors import UserError

_PATH_KEYS = tuple(f"site.{key}" for key in ("streams", "eruptions", "events", "unobserved", "waveforms", "inventory"))
_MOST_BYTES = 1_000_000
_HEADER = re.compile(r'^(?!#)(?:[^\n]*[,;\t])?[ "]*site(?:\.[\w.]+)?[ "]*(?:[,;\t][^\n]*)?$', re.MULTILINE)


@dataclass(frozen=True)
class SuiteRow:
    """A site's settings, or the reason that its row cannot be read."""

    label: str
    config: Config | None
    error: str | None = None


def read_suite(path: str | Path, base: Config) -> list[SuiteRow]:
    """``base`` with each row's cells laid over it. A blank cell changes nothing, and paths are relative to the file."""
    file = Path(path).expanduser().resolve()
    keys, lines = _cells(file)
    rows = []
    for number, line in lines:
        given = {key: text for key, text in zip(keys, line, strict=False) if text}
        if not any(line) or line[0].startswith("#"):
            continue
        label = given.get("site.name", f"row {number}")
        try:
            if any(line[len(keys) :]) or "" in given:
                raise UserError(f'Row {number} has a cell under no key. Put a list in quotes, as in "[a,b]".')
            rows.append(SuiteRow(label, _row_config(base, given, file.parent)))
        except UserError as error:
            rows.append(SuiteRow(label, None, str(error)))
    if not rows:
        raise UserError(f"{file} lists no site. It needs a header of keys, such as site.eruptions, and a row for each.")
    return rows


def _cells(file: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The keys, and each later line with its number. The header is the first line that has a key of the site."""
    if not file.is_file() or file.stat().st_size > _MOST_BYTES:
        raise UserError(f"suite={file} is not a CSV file of under 1 MB, with a row for each site")
    try:
        text = file.read_text(encoding="utf-8-sig")
        if not (header := _HEADER.search(text)):
            return [], []
        delimiter = max(",;\t", key=header[0].count)  # no key holds one of these
        lines = list(csv.reader(io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error):
        raise UserError(f"{file} is not a CSV file in UTF-8. Save it as one.") from None
    keys, *cells = ([cell.strip() for cell in line] for line in lines)
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise UserError(f"{file} has two columns named {repeated[0]}")
    return keys, list(enumerate(cells, text.count("\n", 0, header.start()) + 2))


def _row_config(base: Config, given: dict[str, str], folder: Path) -> Config:
    """The cells are read as the command line would read them, so presets, lists and mappings all work."""
    typed = compose(type(base), [f"{key}={text}" for key, text in given.items()]).model_dump(mode="json")
    changes: dict[str, Any] = {key: reduce(lambda node, part: node[part], key.split("."), typed) for key in given}
    for key in changes.keys() & _PATH_KEYS:
        if not (key == "site.eruptions" and isinstance(changes[key], list)):  # a list of onset times
            changes[key] = _within(folder, changes[key])
    if typed["site"]["simulation"] and not any(key == "site" or key.startswith("site.simulation") for key in given):
        raise UserError("The row names no data. Give it site.eruptions, or a key of site.simulation.")
    return with_values(base, changes)


def _within(folder: Path, paths: Any) -> Any:
    if isinstance(paths, dict):
        return {station: _within(folder, value) for station, value in paths.items()}
    if isinstance(paths, list):
        return [_within(folder, value) for value in paths]
    return paths and str(folder / Path(paths).expanduser())
