"""Read catalogues of eruptions: lists of onsets, tables, and the exports of public databases."""

import difflib
import json
import logging
import re
import unicodedata
import zoneinfo
from collections.abc import Sequence
from datetime import timedelta, tzinfo
from datetime import timezone as fixed_zone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time, nanoseconds, time_index
from eruptcast.data.io import exports
from eruptcast.data.io.columns import header_zone, time_cells, time_columns, with_clock, without_margins
from eruptcast.data.io.date_formats import is_clock, read_clock
from eruptcast.data.io.geysertimes import geysertimes_eruptions, is_geysertimes
from eruptcast.data.io.layout import simplify
from eruptcast.data.io.sheets import Sheet, frame_sheet, read_content, read_sheet
from eruptcast.data.io.times import DAY, NAT, Blame, Times, parse_times, shown
from eruptcast.errors import UserError

log = logging.getLogger(__name__)

_END_NAMES = re.compile(r"(eruption|event)?(end(ed)?|stop|finish|pause|to|until)(date|time|stamp|epoch|unix|iso)*")


def read_eruptions(
    path: str | Path,
    timezone: str | None = None,
    *,
    source: str | None = None,
    majors_only: bool = False,
    day_first: bool | None = None,
) -> Catalogue:
    """Read a catalogue, whose layout is recognised from its content.

    ``timezone`` is the zone of times that carry none, such as ``America/Denver``; such times are refused
    without it. ``source`` picks one geyser or volcano from a catalogue of several.
    """
    path = Path(path).expanduser()
    content = read_content(path)
    if not content.strip():
        raise UserError(f"{path} is empty; for a site with no eruptions yet, write the one line `onset`")
    is_json = path.suffix.lower() == ".json" or re.match(rb'\s*(\{\s*["}]|\[\s*[{"\]])', content)
    sheet = _json_sheet(content, str(path)) if is_json else read_sheet(path)
    catalogue = _catalogue(sheet, timezone, source, majors_only, day_first)
    if not len(catalogue):
        log.warning("%s lists no %seruptions", path, "major " if majors_only else "")
    return catalogue


def listed_eruptions(times: Sequence[str], timezone: str | None, *, day_first: bool | None = None) -> Catalogue:
    """The catalogue of onsets that are written in the configuration."""
    sheet = frame_sheet(pd.DataFrame({"onset": list(times)}, dtype="str"), "site.eruptions")
    return _catalogue(sheet, timezone, None, False, day_first)


def geysertimes_catalogue(
    entries: list[dict[str, Any]], *, source: str | None = None, majors_only: bool = False
) -> Catalogue:
    """One onset for each eruption that the entries of an API answer describe."""
    sheet = frame_sheet(pd.DataFrame(entries), "GeyserTimes")
    if sheet.cells.empty:
        return Catalogue.of([])
    return geysertimes_eruptions(_one_source(sheet, source), majors_only)


def _json_sheet(content: bytes, origin: str) -> Sheet:
    try:
        entries = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{origin} is not valid JSON ({error}); download it again") from None
    entries = entries.get("entries") if isinstance(entries, dict) else entries
    if not isinstance(entries, list):
        raise UserError(f"{origin} holds no list of `entries`, as an answer of GeyserTimes does")
    return frame_sheet(pd.DataFrame([e if isinstance(e, dict) else {"onset": e} for e in entries]), origin)


def _catalogue(
    sheet: Sheet, timezone: str | None, source: str | None, majors_only: bool, day_first: bool | None
) -> Catalogue:
    zone = None if timezone is None else _zone(timezone)
    if sheet.cells.empty:
        if sheet.separator and sheet.cells.shape[1] and not any(map(_is_label, sheet.cells.columns)):
            raise UserError(f"{sheet.origin} has no times; write one onset a line, as 2018-03-15T05:37:00Z")
        return Catalogue.of([])
    if is_geysertimes(sheet):
        return geysertimes_eruptions(_one_source(sheet, source), majors_only)
    if exports.is_gvp(sheet):
        sheet, onsets, ends = exports.gvp_days(_one_source(sheet, source))
        return _in_utc(sheet, onsets, ends, zone, [])
    starts = time_columns(sheet)
    sheet = _one_source(without_margins(sheet, starts), source)
    if majors_only:
        sheet = exports.majors(sheet)
    onsets, ends = _onsets_and_ends(sheet, starts, day_first)
    steps = np.diff(onsets.values)
    if len(steps) > 2000 and (steps == np.median(steps)).mean() > 0.9:
        raise UserError(f"{sheet.origin} has a row at every tick of a clock, so it belongs in site.streams")
    return _in_utc(sheet, onsets, ends, zone, starts)


def _is_label(name: Any) -> bool:
    return bool(re.search("time|date|onset|start|year", simplify(name)))


def _onsets_and_ends(sheet: Sheet, starts: list[Any], day_first: bool | None) -> tuple[Times, Times]:
    columns = [column for column in sheet.cells if column not in starts]
    named = [column for column in columns if _END_NAMES.fullmatch(simplify(column))]
    unnamed = [column for column in columns if isinstance(column, int)]
    stops = with_clock(sheet, named or unnamed, columns) or named[:1]
    rows = len(sheet.cells)
    first = time_cells(sheet, starts).astype("str")
    last = time_cells(sheet, stops).astype("str") if stops else pd.Series("", first.index, "str")
    last = last.mask(last.str.fullmatch(r"(?i)\s*(ongoing|continuing|present|unknown|tbd)\s*", na=False), "")
    clock_only = last.fillna("").map(is_clock).to_numpy(bool)

    def blame(row: int, problem: str) -> UserError:
        return sheet.error(row % rows, problem)

    # Both columns together settle the order of day and month.
    both = parse_times(pd.concat([first, last.mask(clock_only, "")]), blame, day_first)
    onsets, ends = (Times(*(field[part] for field in both)) for part in (slice(rows), slice(rows, None)))
    for row in np.flatnonzero(onsets.values == NAT)[:1]:
        raise blame(row, f"the onset in column {starts[0]!r} is missing; fill it in or delete the row")
    for row in np.flatnonzero(clock_only & onsets.zoned)[:1]:
        raise blame(row, "the end has no date or zone; write it in full, as the onset is")
    for row in np.flatnonzero(clock_only):  # The next time that the clock shows this
        clock = read_clock(last.iloc[row])
        ends.values[row] = onsets.values[row] + ((clock.nanoseconds if clock else 0) - onsets.values[row]) % DAY
        ends.timed[row] = True
    if rows > 1 and not onsets.zoned.any() and not (onsets.values % DAY).any():
        onsets.timed[:] = False  # Dates, to which a program has added 00:00:00
        ends.timed[ends.values % DAY == 0] = False
    for times, header in ((onsets, starts), (ends, stops or starts)):
        times.zoned[:] |= header_zone(header) in ("utc", "ut", "gmt", "z")
    if stops and header_zone(stops) is None and header_zone(starts) is not None:
        ends.zoned[:] |= onsets.zoned  # `start (UTC), end`
    return onsets, ends


def _in_utc(sheet: Sheet, onsets: Times, ends: Times, zone: Any, starts: list[Any]) -> Catalogue:
    """A day stands for the whole of itself: an onset for its first instant, and an end for its last."""
    header = header_zone(starts) or ""
    naive = np.flatnonzero(~onsets.zoned | (~ends.zoned & (ends.values != NAT)))
    if zone is None and len(naive):
        hint = f" The header says {header.upper()}." if header else ""
        raise sheet.error(
            naive[0],
            "the time has no zone, and a wrong guess would move every eruption by hours. Set site.timezone "
            f"to the catalogue's zone, such as UTC, America/Denver or Pacific/Honolulu.{hint}",
        )

    def utc(times: Times, whole_day: bool) -> np.ndarray:
        values = times.values + whole_day * DAY * (~times.timed & (times.values != NAT))
        return _localise(times._replace(values=values), zone, sheet.error)

    first, last = utc(onsets, False), utc(ends, True)
    for row in np.flatnonzero((last != NAT) & (last < first))[:1]:
        problem = f"the eruption ends ({format_time(last[row])} UTC) before it starts ({format_time(first[row])})"
        raise sheet.error(row, f"{problem}; correct the row")
    last = np.maximum(last, np.where(onsets.timed, NAT, utc(onsets, True)))
    return Catalogue.of(time_index(first).rename(None), time_index(last))


def _localise(times: Times, zone: Any, blame: Blame) -> np.ndarray:
    if zone is None:
        return times.values
    wall = pd.DatetimeIndex(np.where(times.zoned, NAT, times.values).view("datetime64[ns]"))
    summer, winter = (
        nanoseconds(wall.tz_localize(zone, np.full(len(wall), dst), "shift_forward")) for dst in (True, False)
    )
    skipped = wall.tz_localize(zone, np.ones(len(wall), bool), "NaT").isna() & wall.notna()
    for row in np.flatnonzero(times.timed & (skipped | (summer != winter)))[:1]:
        what = "does not exist" if skipped[row] else "is ambiguous, as it happens twice"
        offset = wall[row].to_pydatetime(warn=False).replace(tzinfo=zone).isoformat()
        raise blame(
            row,
            f"{format_time(wall[row])} {what} in {zone}, where the clocks change for daylight saving. "
            f"Check site.timezone, or write this time with its offset, as in {offset}",
        )
    return np.where(times.zoned, times.values, np.minimum(summer, winter))


def _zone(name: Any) -> Any:
    """A zone by its name in any letter case, or a fixed offset such as ``-07:00`` or ``UTC+12``."""
    if isinstance(name, tzinfo):
        return name
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    wanted = name.strip().lower().replace(" ", "_")
    if wanted in known:
        return zoneinfo.ZoneInfo(known[wanted])
    if re.match(r"(utc|gmt)?[-+]|z$", wanted) and (clock := read_clock(wanted)):
        return fixed_zone(timedelta(seconds=-clock.nanoseconds // 10**9))
    close = [zone for key, zone in sorted(known.items()) if key.endswith(f"/{wanted}")]
    close += [known[key] for key in difflib.get_close_matches(wanted, known, 1, 0.8)]
    raise UserError(
        f"site.timezone={name} is not a time zone; give a name such as {[*close, 'America/Denver'][0]}, "
        "UTC, or an offset such as UTC-07:00"
    )


def _one_source(sheet: Sheet, source: str | None) -> Sheet:
    """The rows of one geyser or volcano, given by its name or its number."""
    column = sheet.find("geyser", "geysername", "volcanoname", "volcano")
    if column is None:
        return sheet
    names = sheet.text(column)
    keys = names.map({name: _source_key(name) for name in names.unique()})
    listing = ", ".join(map(shown, sorted(set(names) - {""})[:12]))
    if source is None:
        if keys[keys != ""].nunique() > 1:
            raise UserError(f"{sheet.origin} lists several sources ({listing}); choose one with site.source")
        return sheet
    chosen = keys == _source_key(source)
    if (number := sheet.find("geyserid", "volcanonumber")) is not None:
        chosen |= sheet.text(number) == source
    if not chosen.any():
        raise UserError(f"{sheet.origin} does not list site.source={source}; its sources include {listing}")
    return sheet.keep(chosen)


def _source_key(name: str) -> str:
    return re.sub(r"[\W_]|geyser$", "", unicodedata.normalize("NFKD", name).casefold())
