"""Turn a table's times into UTC. A zone that the table states is honoured, or refused by name."""

import re
from datetime import timezone, tzinfo
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.grid import format_time, nanoseconds
from eruptcast.data.io.layout import simplify
from eruptcast.data.io.sheets import Sheet
from eruptcast.data.io.times import DAY, NAT, Times
from eruptcast.data.io.zone_names import (
    ZONE_MENTION,
    ZoneUse,
    abbreviations,
    exact_zone,
    given_zone,
    is_local,
    is_place,
)
from eruptcast.errors import UserError

_ZONE_KEY = r"tz(cd|name|offset)?|time_?\s?zone(code)?|(utc|gmt)[_ ]?offset"
_DECLARATION = re.compile(
    rf"(?i)\b(?:{_ZONE_KEY})\b[\s:=,;\"]*(?:is )?(?P<key>[^,;\"(]*)"
    r"|\b(?:times?|dates?|timestamps?)(?::| are(?: given)?(?: in)?| in)\s+(?P<phrase>[^,;\"(]*)"
)
# What the brackets of a time column's name hold when they give a format or a unit.
_NO_ZONE = re.compile(
    r"(?i)[ymdhsfaptz]+|mon|[nu]s|(milli)?sec(ond)?s?|min|(hour|day|year)s?|hrs?|unix|posix|epoch|iso|rfc|excel|mjd"
    r"|since|decimal|start|end|of|the|interval|approx|time|date|datetime"
)


def zone_column(sheet: Sheet) -> Any:
    """The column that gives each row's zone, or None."""
    for column in sheet.cells:
        name = re.sub(r"\W|_|\(.*", "", str(column).lower())
        if re.fullmatch(_ZONE_KEY, name) and (name != "tz" or not _is_measured(sheet, column)):
            return column
        unlabelled = isinstance(column, int) or simplify(column) == "zone"
        if unlabelled and len(sheet.cells) and ZONE_MENTION.fullmatch(str(sheet.cells[column].iloc[0]).strip()):
            return column
    return None


def to_utc(sheet: Sheet, times: Times, columns: list[Any], series: Any = None) -> tuple[np.ndarray, ZoneUse]:
    """Times in UTC. The zone is the cell's, else its row's, its header's, a comment's, or the key's, in that order.

    ``series`` labels the rows that follow one another in time. With it, their order places the hour that daylight
    saving repeats; without it, a time in that hour is refused.
    """
    name, key = sheet.options.timezone, sheet.options.key("timezone")
    given = None if name is None else given_zone(name, key)
    values, naive = times.values, ~times.zoned & (times.values != NAT)
    local = times.local or is_local(given)
    if naive.any() and (column := zone_column(sheet)) is not None:
        cells, values = sheet.text(column), values.copy()
        for cell in set(cells[naive].unique()) - {""}:
            rows = naive & (cells == cell).to_numpy()
            zone = _cell_zone(cell, given)
            if zone is None:
                sheet.refuse(rows, f"the zone {cell!r} in column {column!r} is not known exactly; set {key}")
            values[rows] = _localise(sheet, times, rows, zone, series)[rows]
            naive, local = naive & ~rows, local or is_local(zone)
    own = bool((~naive & (values != NAT)).any())
    if not naive.any():
        return values, ZoneUse(local=local, own=own)
    name, zone = _table_zone(sheet, columns, given) or (name, given)
    if zone is None:
        return values, ZoneUse(local=local, assumed=True, own=own)
    values = np.where(naive, _localise(sheet, times, naive, zone, series), values)
    return values, ZoneUse(str(name), local or is_local(zone), own=own)


def _is_measured(sheet: Sheet, column: Any) -> bool:
    """The `tz` beside `tx` and `ty` is a stream. Offsets are quarters of an hour, and a place has two at most."""
    numbers = pd.to_numeric(sheet.cells[column], errors="coerce").dropna()
    return bool(numbers.nunique() > 2 or (numbers % 0.25).any())


def _cell_zone(cell: str, given: tzinfo | None) -> tzinfo | None:
    offsets = abbreviations(given) if given else {}
    if cell.lower() in offsets:
        return timezone(offsets[cell.lower()])
    return exact_zone(f"+{cell}" if cell[:1].isdigit() else cell) or (given if is_local(given) else None)


def _table_zone(sheet: Sheet, columns: list[Any], given: tzinfo | None) -> tuple[str, tzinfo] | None:
    """The zone that the header or the comments state, unless the key settles it."""
    label = " ".join(f"{column} {sheet.units.get(column, '')}" for column in columns)
    in_header = ZONE_MENTION.findall(label)
    stated, hinted = (in_header, []) if in_header else _comment_zones(sheet.comments)
    hinted += _hints(sheet, label)
    exact = {zone: name for name in stated if (zone := exact_zone(name))}
    says = f"{sheet.origin} says that its times are in {' and '.join(map(repr, dict.fromkeys(stated or hinted)))}"
    key = sheet.options.key("timezone")
    if len(exact) == 1 and (in_header or all(exact_zone(hint) in exact for hint in hinted)):
        [(zone, name)] = exact.items()
        if given is None or not is_local(given) or not is_local(zone) or not name.isalpha():
            return name if "/" in name else str(zone), zone
        if name.lower() not in abbreviations(given) and zone.utcoffset(None) not in abbreviations(given).values():
            raise UserError(f"{says}, but {key} is {sheet.options.timezone}; correct one of them")
        return None  # People write `MST` for Denver's clocks all year.
    contradicted = in_header and not exact and str(sheet.options.timezone).upper() == "UTC"
    if contradicted or ((stated or hinted) and given is None):
        says = says if stated else says.replace("says that its times are", "may have its times")
        raise UserError(f"{says}, which is not one exact zone. Set {key} to a name such as Asia/Tokyo, or to UTC+0")
    return None


def _hints(sheet: Sheet, label: str) -> list[str]:
    """Words in the time column's name that may be a zone, and the cells of another column that read as one."""
    hints = []
    for bracketed, word in re.findall(r"[(\[]([^)\]]*)|([A-Z]?[a-z]+|[A-Z]+)", ZONE_MENTION.sub("", label)):
        if not all(map(_NO_ZONE.fullmatch, re.findall(r"[A-Za-z]+", bracketed or word))):
            hints += [bracketed or word] if bracketed or re.fullmatch("[A-Z]{2,3}T", word) or is_place(word) else []
    for column, cells in sheet.cells.items():
        cell = str(cells.iloc[0]).strip() if cells.dtype == "str" and not simplify(column).startswith("sta") else ""
        if ZONE_MENTION.fullmatch(cell) and _is_spelled_as_zone(cell) and cells.nunique() <= 2:
            hints.append(cell)
    return hints


def _is_spelled_as_zone(mention: str) -> bool:
    """Whether it may be a local zone. In lower case, `wet` and `local` are ordinary words."""
    ordinary = re.fullmatch(r"[A-Z]?[a-z]{1,3}|[Ll]ocal", mention)
    return not ordinary and ((zone := exact_zone(mention)) is None or is_local(zone))


def _comment_zones(comments: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The zones that comments declare, and the local ones that they only mention."""
    stated: list[str] = []
    hinted: list[str] = []
    for comment in comments:
        line = re.sub(r"\d{4}\S*[ T]\d\d?:\d\d\S*( [A-Z]+\b)?", "", comment)  # `Exported 2024-05-01 10:00 EDT`
        found = _DECLARATION.search(line)
        text = (found["key"] or found["phrase"] or "").strip(" .\t") if found else ""
        text = f"+{text}" if found and found["key"] and text[:1].isdigit() else text
        declared = [text] if exact_zone(text) else ZONE_MENTION.findall(text)
        if found and found["key"] and not declared:
            declared = [text]
        if declared:
            stated += ZONE_MENTION.findall(line) if declared == ["local"] else declared
            continue
        if re.search(r"(?i)local\W*(time|clock)|(time|date)s?\W*(are )?local", line):
            hinted.append("local")
        about_time = re.search(r"(?i)\b(time|date|clock|zon)", line)
        for word in filter(_is_spelled_as_zone, ZONE_MENTION.findall(line)):
            # Three capitals may be a station's code, unless they stand alone or beside a word about time.
            if about_time or not word.isalpha() or f"({word})" in line or line.strip("#%, ") == word:
                hinted.append(word)
    return stated, hinted


def _localise(sheet: Sheet, times: Times, rows: np.ndarray, zone: Any, series: Any) -> np.ndarray:
    wall = pd.DatetimeIndex(np.where(rows, times.values, NAT).view("datetime64[ns]"))
    if isinstance(zone, timezone):
        return nanoseconds(wall.tz_localize(zone))
    both = [nanoseconds(wall.tz_localize(zone, np.full(len(wall), dst), "shift_forward")) for dst in (True, False)]
    early, late = np.minimum(*both), np.maximum(*both)
    skipped = times.timed & wall.tz_localize(zone, np.ones(len(wall), bool), "NaT").isna() & rows
    repeated = times.timed & (early != late)

    def problem(row: int) -> str:
        what = "does not exist" if skipped[row] else "is ambiguous, as it happens twice"
        offset = wall[row].to_pydatetime(warn=False).replace(tzinfo=zone).isoformat()
        return (
            f"{format_time(wall[row])} {what} in {zone}, where the clocks change for daylight saving. Check "
            f"{sheet.options.key('timezone')} (a clock that never changes has an offset, such as UTC{offset[-6:]}), "
            f"or write this time as {offset}"
        )

    sheet.refuse(skipped | repeated if series is None else skipped, problem)
    return np.where(_second_pass(times.values, repeated, series), late, early) if repeated.any() else early


def _second_pass(wall: np.ndarray, repeated: np.ndarray, series: Any) -> np.ndarray:
    """The rows of a repeated hour that come after the clocks went back.

    Where the hour is there only once, it counts as the later one, so that no value moves earlier. At the end of
    a table it is the earlier one, as the later is still to come.
    """
    second = np.zeros(len(wall), bool)
    rows = pd.DataFrame({"day": wall // DAY, "series": series})[repeated]
    for _, group in rows.groupby(["series", "day"]):
        places = group.index.to_numpy()[:: 1 if wall[0] <= wall[-1] else -1]
        after = np.r_[False, np.diff(wall[places]) <= 0].cumsum() > 0
        second[places] = after if after.any() else wall[places].max() < wall.max()
    return second
