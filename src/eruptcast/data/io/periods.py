"""The start and end of each row of a catalogue, in UTC."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.grid import format_time
from eruptcast.data.io.date_formats import is_clock, read_clock
from eruptcast.data.io.layout import TIME_NAMES, simplify
from eruptcast.data.io.sheets import Sheet
from eruptcast.data.io.time_columns import ENDING, time_cells, with_clock
from eruptcast.data.io.times import DAY, NAT, Times, parse_times
from eruptcast.data.io.zone_names import ZONE_MENTION, ZoneUse
from eruptcast.data.io.zones import to_utc
from eruptcast.errors import UserError

_PLAIN_END = ("end", "endtime", "enddate", "stop", "finish", "to", "until")
_OPEN_END = r"(?i)\s*(ongoing|continuing|present|unknown|tbd)\s*"


@dataclass(frozen=True, eq=False)
class Periods:
    """Nanoseconds since 1970. A day stands for the whole of itself, from its first instant to its last."""

    starts: np.ndarray
    latest_starts: np.ndarray
    """The end of the day, for a start that is known only to the day."""
    ends: np.ndarray
    """NAT where none is given."""
    zones: ZoneUse


def end_columns(sheet: Sheet, starts: list[Any]) -> list[Any]:
    """The column of ends, or their date and time of day. There may be none."""
    if given := sheet.options.end_column:
        return [sheet.named(name, "end_column") for name in np.atleast_1d(given) if name != "none"]
    columns = [column for column in sheet.cells if column not in starts]
    named = [column for column in columns if ENDING.search(simplify(column))]
    unnamed = [column for column in columns if isinstance(column, int)]
    dated = with_clock(sheet, named or unnamed, columns)
    return dated or [name for name in named if simplify(name) in _PLAIN_END or _holds_times(sheet, name)][:1]


def written_periods(sheet: Sheet, starts: list[Any], stops: list[Any]) -> tuple[Times, Times]:
    """The starts and ends as they are written. An end that is only a time of day is the next time it comes."""
    rows = len(sheet.cells)
    first = time_cells(sheet, starts).astype("str")
    last = time_cells(sheet, stops).astype("str") if stops else pd.Series("", first.index, "str")
    last = last.mask(last.str.fullmatch(_OPEN_END, na=False), "").fillna("")
    clock_only = last.map(is_clock).to_numpy(bool)

    def refuse(bad: np.ndarray, problem: Any) -> None:
        sheet.refuse(bad[:rows] | bad[rows:], lambda row: problem(row if bad[row] else row + rows))

    # Both columns together settle the order of day and month.
    both = parse_times(pd.concat([first, last.mask(clock_only, "")]), refuse, sheet.options)
    onsets, ends = both.take(slice(rows)), both.take(slice(rows, None))
    sheet.refuse(onsets.values == NAT, f"the onset in column {starts[0]!r} is missing; fill it in or delete the row")
    sheet.refuse(clock_only & onsets.zoned, "the end has no date or zone; write it in full, as the onset is")
    for row in np.flatnonzero(clock_only):
        clock = read_clock(last.iloc[row])
        ends.values[row] = onsets.values[row] + ((clock.nanoseconds if clock else 0) - onsets.values[row]) % DAY
        ends.timed[row], ends.zoned[row] = True, False
    if rows > 1 and not onsets.zoned.any() and not (onsets.values % DAY).any():
        onsets.timed[:] = False  # Dates, to which a program has added 00:00:00
        ends.timed[ends.values % DAY == 0] = False
    return onsets, ends


def in_utc(sheet: Sheet, onsets: Times, ends: Times, starts: list[Any], stops: list[Any], assume_utc: bool) -> Periods:
    """Written periods in UTC. Times with no zone are refused, unless ``assume_utc``."""

    def utc(times: Times, whole_day: bool, columns: list[Any]) -> tuple[np.ndarray, ZoneUse]:
        values = times.values + whole_day * DAY * (~times.timed & (times.values != NAT))
        values, zones = to_utc(sheet, times._replace(values=values), columns)
        sheet.refuse(
            ~times.zoned & (times.values != NAT) & (zones.assumed and not assume_utc),
            "the time has no zone, and a wrong guess would move every eruption by hours. Set site.timezone "
            "to the catalogue's zone, such as UTC, America/Denver or Pacific/Honolulu (timezone= in Python)",
        )
        return values, zones

    first, zones = utc(onsets, False, starts)
    last, end_zones = utc(ends, True, stops if ZONE_MENTION.search(str(stops)) else starts)  # `start (UTC), end`
    sheet.refuse(
        (last != NAT) & (last < first),
        lambda row: (
            f"the eruption ends ({format_time(last[row])} UTC) before it starts ({format_time(first[row])}); "
            "correct the row"
        ),
    )
    latest = first if onsets.timed.all() else utc(onsets, True, starts)[0]
    return Periods(first, latest, last, ZoneUse.of_all([zones, end_zones]))


def refuse_unnamed_ends(sheet: Sheet, starts: list[Any]) -> None:
    """Ends under a name that is not known would be dropped, and times inside eruptions then trained on."""
    columns = [column for column in sheet.cells if column not in starts]
    for column in columns:
        if TIME_NAMES.fullmatch(simplify(column)) or not (stops := with_clock(sheet, [column], columns)):
            continue
        try:
            onsets, ends = written_periods(sheet, starts, stops)
        except UserError:
            continue
        order = np.argsort(onsets.values)
        first, last = onsets.values[order], ends.values[order]
        between = (last >= first) & (last < np.r_[first[1:], np.iinfo(np.int64).max])
        if (last > first).any() and between[last != NAT].mean() > 0.8:
            key = sheet.options.key("end_column")
            raise UserError(
                f"{sheet.origin}: the times in {column!r} lie between one onset and the next. If they are the "
                f"eruptions' ends, set {key} to that name (end_column= in Python); if not, set {key}=none"
            )


def _holds_times(sheet: Sheet, column: Any) -> bool:
    """For ends that are Unix times, times of day, or in a format that was given."""
    cells = sheet.text(column)[~sheet.blank(column)]
    return bool(len(cells)) and cells.str.contains(r"\d{9}|\d[:/-]\d").mean() > 0.5
