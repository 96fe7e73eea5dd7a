"""Read catalogues of eruptions: lists of onsets, tables, and the exports of public databases."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_span, time_index
from eruptcast.data.io.choosing import one_source, only_eruptions, only_majors
from eruptcast.data.io.descriptors import read_descriptors, read_durations
from eruptcast.data.io.files import parse_file
from eruptcast.data.io.geysertimes import geysertimes_eruptions, is_geysertimes
from eruptcast.data.io.gvp import gvp_days, is_gvp
from eruptcast.data.io.layout import simplify
from eruptcast.data.io.options import Reading, ReadOptions
from eruptcast.data.io.periods import end_columns, in_utc, refuse_unnamed_ends, written_periods
from eruptcast.data.io.sheets import Sheet, frame_sheet
from eruptcast.data.io.time_columns import find_times
from eruptcast.data.io.times import NAT
from eruptcast.data.io.zone_names import ZoneUse
from eruptcast.data.io.zones import zone_column
from eruptcast.errors import UserError
from eruptcast.words import counted, listed

log = logging.getLogger(__name__)

Eruptions = Catalogue | pd.DataFrame | Iterable[Any]
"""A catalogue, a table like a catalogue's file, or onset times."""


def read_eruptions(
    path: str | Path,
    timezone: str | None = None,
    *,
    source: str | None = None,
    majors_only: bool = False,
    day_first: bool | None = None,
    time_column: str | Sequence[str] | None = None,
    end_column: str | Sequence[str] | None = None,
    time_format: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    rows: Mapping[str, Any] | None = None,
) -> Catalogue:
    """Read a list of onsets, a table, or an export of GeyserTimes or the Global Volcanism Program.

    Args:
        path: A text, JSON, Parquet or Excel file.
        timezone: The zone of times that carry none, such as ``America/Denver``. They are refused without it.
        source: The geyser or volcano, by name or number, in a catalogue of several.
        majors_only: Keep only the eruptions that are marked as major.
        day_first, time_column, time_format, sheet, encoding: As for `read_streams`.
        end_column: The column of ends, if it is not recognised, or ``none``.
        rows: The rows to keep, by a column's values, as ``{"type": "Eruption"}``, or limit, as ``{"VEI": ">=2"}``.

    Returns:
        A catalogue, whose ``onsets`` and ``ends`` are UTC indexes and whose ``columns`` hold the file's other numbers.

    Raises:
        UserError: If the file could be read in more than one way. The message names the row and the remedy.

    Example:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "eruptions.csv")
        >>> _ = path.write_text("onset,duration (min),height\\n2017-05-01 08:53,4.5,46\\n")
        >>> catalogue = read_eruptions(path, "America/Denver")
        >>> catalogue.ends[0], catalogue.columns
        (Timestamp('2017-05-01 14:57:30+0000', tz='UTC'), {'height': array([46.])})
    """
    if not isinstance(path, str | Path):
        raise UserError(f"Give the path of a catalogue, not a {type(path).__name__}")
    options = ReadOptions("eruptions", timezone, day_first, time_column, time_format, sheet, encoding, rows, end_column)
    catalogue, reading = load_eruptions(path, options, source, majors_only)
    log.info("%s", reading)
    return catalogue


def load_eruptions(
    path: str | Path, options: ReadOptions, source: str | None = None, majors_only: bool = False
) -> tuple[Catalogue, Reading]:
    """A file's catalogue, and how it was read."""
    read = partial(sheet_catalogue, source=source, majors_only=majors_only)
    catalogue, reading = parse_file(Path(path).expanduser(), options, read)
    if not len(catalogue):
        log.warning("%s lists no %seruptions", path, "major " if majors_only else "")
    return catalogue, reading


def as_catalogue(eruptions: Any, timezone: str | None = None) -> tuple[Catalogue, ZoneUse]:
    """Read eruptions in memory as a file of them is read, but take times with no zone as UTC, and say so."""
    if isinstance(eruptions, Catalogue):
        return eruptions, ZoneUse(local=eruptions.local)
    if isinstance(eruptions, Path) or (isinstance(eruptions, str) and not eruptions[:4].isdigit()):
        raise UserError(f"The eruptions must be times, not {str(eruptions)!r}; read a file with read_eruptions")
    dated = isinstance(eruptions, pd.Series) and isinstance(eruptions.index, pd.DatetimeIndex)
    if dated and eruptions.dtype.kind in "biuf":  # flags on a clock, or a number for each onset
        flags = eruptions.isin([0, 1]).all()
        eruptions = eruptions.index[eruptions == 1] if flags else eruptions.to_frame(eruptions.name or "size")
    if not isinstance(eruptions, pd.DataFrame | Mapping):
        single = isinstance(eruptions, str | date | np.datetime64) or not isinstance(eruptions, Iterable)
        eruptions = {"onset": [eruptions] if single else list(eruptions)}
    try:
        frame = pd.DataFrame(eruptions)
    except (ValueError, TypeError) as error:
        raise UserError(f"The eruptions are not a list of times or a table: {error}") from None
    sheet = frame_sheet(frame, "The eruptions", ReadOptions("eruptions", timezone))
    catalogue, reading = sheet_catalogue(sheet, assume_utc=True)
    return catalogue, reading.zones


def geysertimes_catalogue(
    entries: list[dict[str, Any]], *, source: str | None = None, majors_only: bool = False
) -> Catalogue:
    """One onset for each eruption that the entries of an API answer describe."""
    sheet = frame_sheet(pd.DataFrame(entries), "GeyserTimes", ReadOptions("eruptions"))
    if sheet.cells.empty:
        return Catalogue.of([])
    return geysertimes_eruptions(one_source(sheet, source), majors_only)


def read_unobserved(path: str | Path, options: ReadOptions) -> tuple[np.ndarray, Reading]:
    """A table of ``start`` and ``end`` as rows of nanoseconds since 1970. It is written as the catalogue is."""

    def read(sheet: Sheet) -> tuple[np.ndarray, Reading]:
        if _is_empty(sheet):
            return np.empty((0, 2), np.int64), Reading(sheet.origin, (), ZoneUse(), "no unobserved periods")
        sheet, starts = find_times(sheet)
        if not (stops := end_columns(sheet, starts)):
            raise UserError(f"{sheet.origin} has no column `end`; site.unobserved is a table of `start` and `end`")
        periods = in_utc(sheet, *written_periods(sheet, starts, stops), starts, stops, assume_utc=False)
        sheet.refuse(periods.ends == NAT, "the period has no end; fill it in or delete the row")
        spans = np.column_stack([periods.starts, periods.ends])
        content = f"{counted(len(spans), 'unobserved period')}, {format_span(time_index(np.sort(spans, axis=None)))}"
        return spans, Reading(sheet.origin, starts, periods.zones, content, sheet.left_out)

    plain = ReadOptions("eruptions", options.timezone, options.day_first, encoding=options.encoding)
    return parse_file(Path(path).expanduser(), replace(plain, lenient=options.lenient), read)


def sheet_catalogue(
    sheet: Sheet, source: str | None = None, majors_only: bool = False, assume_utc: bool = False
) -> tuple[Catalogue, Reading]:
    """The eruptions of a sheet, whose layout is recognised from its columns."""
    if _is_empty(sheet):
        return Catalogue.of([]), Reading(sheet.origin, (), ZoneUse(), "no eruptions")
    if is_geysertimes(sheet):
        catalogue = geysertimes_eruptions(one_source(sheet.chosen_rows(), source), majors_only)
        return catalogue, _reading(sheet, [sheet.find("eruptiontimeepoch", "time")], ZoneUse(), catalogue)
    if is_gvp(sheet) and not sheet.options.time_column:
        sheet, onsets, ends = gvp_days(one_source(sheet.chosen_rows(), source))
        starts, stops = [sheet.find("startyear", "startdateyear")], []
    else:
        sheet, starts = find_times(sheet)
        sheet = only_eruptions(one_source(sheet, source))
        sheet = only_majors(sheet) if majors_only else sheet
        stops = end_columns(sheet, starts)
        onsets, ends = written_periods(sheet, starts, stops)
        if not stops and not sheet.options.end_column:
            refuse_unnamed_ends(sheet, starts)
    steps = np.diff(onsets.values)
    if len(steps) > 2000 and (steps == np.median(steps)).mean() > 0.9:
        raise UserError(f"{sheet.origin} has a row at every tick of a clock, so it belongs in site.streams")
    periods = in_utc(sheet, onsets, ends, starts, stops, assume_utc)
    used, last = [*starts, *stops, zone_column(sheet)], periods.ends
    if durations := read_durations(sheet):
        column, seconds = durations
        lasting = periods.latest_starts + (np.nan_to_num(seconds) * 1e3).round().astype(np.int64) * 10**6
        used, last = [*used, column], np.where((last == NAT) & ~np.isnan(seconds), lasting, last)
    columns = read_descriptors(sheet, used, periods.starts, last)
    last = np.maximum(last, np.where(onsets.timed, NAT, periods.latest_starts))
    catalogue = Catalogue.of(time_index(periods.starts).rename(None), time_index(last), columns)
    return replace(catalogue, local=periods.zones.local), _reading(sheet, starts, periods.zones, catalogue)


def _is_empty(sheet: Sheet) -> bool:
    names = [simplify(column) for column in sheet.cells]
    labelled = sheet.options.time_column or any(re.search("time|date|onset|start|year", name) for name in names)
    if sheet.cells.empty and sheet.separator and names and not labelled:
        raise UserError(f"{sheet.origin} has no times; write one onset a line, as 2018-03-15T05:37:00Z")
    return sheet.cells.empty


def _reading(sheet: Sheet, starts: list[Any], zones: ZoneUse, catalogue: Catalogue) -> Reading:
    known = ["ends"] * bool(catalogue.ends.notna().any()) + [repr(name) for name in catalogue.columns]
    content = counted(len(catalogue), "eruption") + (f" with {listed(known)}" if known else "")
    return Reading(sheet.origin, starts, zones, f"{content}, {format_span(catalogue.onsets)}", sheet.left_out)
