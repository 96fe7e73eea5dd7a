"""Another tool's forecast: a table of times and probabilities, from a file or from memory."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.site import SiteConditions, SiteSettings
from eruptcast.data.grid import format_span, format_time, refuse_stray_times, time_index
from eruptcast.data.io.files import parse_file
from eruptcast.data.io.numbers import read_numbers
from eruptcast.data.io.options import Reading, ReadOptions
from eruptcast.data.io.sheets import Sheet, frame_sheet
from eruptcast.data.io.time_columns import find_times, time_cells
from eruptcast.data.io.times import NAT, parse_times
from eruptcast.data.io.zones import to_utc
from eruptcast.errors import UserError
from eruptcast.words import counted

_NAMES = ("probability", "prob", "chance", "p", "forecast", "consensus")
_PERCENT = re.compile(r"%|per ?cent(age)?|pct", re.IGNORECASE)
_QUANTILE = re.compile(r"onset_p(05|25|50|75|95)")
_HORIZON = re.compile(r"probability_\d+(s|min|h|d)")
_YES, _NO = ("true", "1", "1.0", "yes"), ("false", "0", "0.0", "no", "")


def read_forecast(forecast: str | Path | pd.DataFrame | pd.Series, site: SiteSettings) -> tuple[pd.DataFrame, Reading]:
    """The table in order of `time`, with `probability` as a fraction, and how it was read.

    `alert`, `in_sample`, the `onset_p05` to `onset_p95` times and columns such as `probability_6h` are kept if it has
    them. The keys for the zone and the encoding of the streams apply.
    """
    options = ReadOptions(timezone=site.streams_timezone, day_first=site.day_first, encoding=site.streams_encoding)
    if isinstance(forecast, pd.Series):
        forecast = forecast.to_frame("probability")
    if isinstance(forecast, pd.DataFrame):
        return _sheet_forecast(frame_sheet(forecast, "The forecast", options))
    return parse_file(Path(forecast).expanduser(), options, _sheet_forecast)


def refuse_assumed_zone(reading: Reading, conditions: SiteConditions) -> None:
    """Times with no zone are UTC only where nothing about the site is local."""
    if reading.zones.assumed and conditions.local_times:
        raise UserError(
            f"{reading.origin} has times with no zone, and the site has local times, so they may be local too. A wrong "
            "guess would move the forecast by hours. Name the zone in the header, as in 'time (UTC)' or "
            "'time (Pacific/Honolulu)', or set site.streams_timezone; in Python, use tz_localize"
        )


def _sheet_forecast(sheet: Sheet) -> tuple[pd.DataFrame, Reading]:
    if sheet.cells.empty:
        raise UserError(f"{sheet.origin} has no rows; it needs the columns time and probability")
    column = _probability_column(sheet)
    if (named := sheet.find("time")) is not None and any(_QUANTILE.fullmatch(str(name)) for name in sheet.cells):
        sheet = replace(sheet, options=replace(sheet.options, time_column=named))
    sheet, stamps = find_times(sheet)
    written = parse_times(time_cells(sheet, stamps), sheet.refuse, sheet.options)
    sheet.refuse(written.values == NAT, f"column {stamps[0]!r} has no time")
    times, zones = to_utc(sheet, written, stamps, series=0)
    probability, percentages = _fractions(sheet, column)
    table, used = pd.DataFrame({"time": time_index(times), "probability": probability}), [*stamps, column]
    for name in sheet.cells.columns.drop(used):
        if _QUANTILE.fullmatch(str(name)):
            table[name] = _onset_times(sheet, name, stamps)
        elif _HORIZON.fullmatch(str(name)):
            table[name] = _fractions(sheet, name)[0]
        elif name == "alert" and sheet.text(name).str.lower().isin(_YES + _NO).all():
            table[name] = sheet.text(name).str.lower().isin(_YES).to_numpy() & ~np.isnan(probability)
        elif name == "in_sample":
            table[name] = sheet.text(name).str.lower().isin(_YES).to_numpy()
        else:
            sheet.left_out.append(repr(name))
    quantiles = table[sorted(filter(_QUANTILE.fullmatch, table))]
    crossed = np.zeros(len(table), bool)
    for earlier, later in zip(quantiles, quantiles.columns[1:], strict=False):
        crossed |= (quantiles[later] < quantiles[earlier]).to_numpy()
    sheet.refuse(crossed, "the onset's quantiles are not in order")
    table = _one_row_each(table, sheet.origin)
    span = format_span(pd.DatetimeIndex(table["time"]))
    content = f"{counted(len(table), 'forecast')} in {column!r}{', read as percentages' * percentages}, {span}"
    return table, Reading(sheet.origin, stamps, zones, content, sheet.left_out)


def _probability_column(sheet: Sheet) -> Any:
    plain = {re.sub(r"[\W_]", "", _PERCENT.sub("", str(name))).lower(): name for name in reversed(sheet.cells.columns)}
    if found := [plain[name] for name in _NAMES if name in plain]:
        return found[0]
    names = ", ".join(repr(name) for name in sheet.cells.columns[:20])
    raise UserError(f"{sheet.origin} has no column named probability or consensus. Its columns are {names}")


def _fractions(sheet: Sheet, column: Any) -> tuple[np.ndarray, bool]:
    """Percentages are known by a sign in the header or the cells, or by many values far above 1."""
    cells, signed = sheet.cells[column], np.zeros(len(sheet.cells), bool)
    if cells.dtype.kind not in "biuf":
        signed, cells = sheet.text(column).str.endswith("%").to_numpy(), sheet.text(column).str.rstrip("% ")
    values = read_numbers(replace(sheet, cells=cells.to_frame(column)), column)
    if values is None or np.isnan(values).all():
        raise UserError(f"{sheet.origin} has no number in its column {column!r}")
    known = values[~np.isnan(values)]
    if signed.any():
        sheet.refuse(~signed & (values > 0), f"{column!r} has a % sign in other rows, but not in this one")
    labelled = signed.any() or _PERCENT.search(f"{column} {sheet.units.get(column, '')}")
    percentages = bool(labelled or (np.mean(known > 1) >= 0.1 and known.max() > 5))
    fractions = values / 100 if percentages else values
    remedy = "" if percentages else "; if these are percentages, name the column 'probability (%)'"
    outside = (fractions < -1e-6) | (fractions > 1 + 1e-6)
    sheet.refuse(outside, lambda row: f"{values[row]:g} in column {column!r} is not a probability{remedy}")
    return fractions.clip(0, 1), percentages


def _onset_times(sheet: Sheet, column: str, stamps: list[Any]) -> pd.DatetimeIndex:
    """Times that carry no zone are in that of the issue times."""
    if sheet.blank(column).all():
        return time_index(np.full(len(sheet.cells), NAT))
    return time_index(to_utc(sheet, parse_times(sheet.cells[column], sheet.refuse, sheet.options), stamps)[0])


def _one_row_each(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """A later row cannot replace an earlier one, as it may have been written with hindsight."""
    table = table.drop_duplicates().sort_values("time", kind="stable", ignore_index=True)
    if len(repeated := table["time"][table["time"].duplicated()]):
        raise UserError(
            f"{origin} has different forecasts for {format_time(repeated.iloc[0])}. Keep one row for each time, of "
            "one site and one horizon"
        )
    refuse_stray_times(pd.DatetimeIndex(table["time"]), origin)
    return table
