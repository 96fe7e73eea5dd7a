"""The conventions of the Smithsonian's Global Volcanism Program."""

import numpy as np
import pandas as pd

from eruptcast.data.io.sheets import Sheet
from eruptcast.data.io.times import FIRST_YEAR, LAST_YEAR, NAT, Times


def is_gvp(sheet: Sheet) -> bool:
    """The search's spreadsheet has `Start Year`, and the web service's table has `StartDateYear`."""
    return sheet.find("startyear", "startdateyear") is not None and not sheet.find("startdate", "starttime", "start")


def gvp_days(sheet: Sheet) -> tuple[Sheet, Times, Times]:
    """The confirmed, dated eruptions, each from the first day on which it may have begun to its last."""
    if (category := sheet.find("eruptioncategory", "activitytype")) is not None:
        sheet = sheet.keep(sheet.text(category).str.lower().str.startswith("confirmed"), "not confirmed")
    vague = ~_part(sheet, "start", "year").between(FIRST_YEAR, LAST_YEAR)
    vague |= _part(sheet, "start", "yearuncertainty") > 0
    sheet = sheet.keep(~vague, f"before {FIRST_YEAR}, or not dated to a year")
    for part in ("yearmodifier", "daymodifier"):
        if (modifier := sheet.find(f"start{part}", f"startdate{part}")) is not None:
            for row in sheet.cells.index[sheet.text(modifier) == "<"]:
                sheet.warn(f"the eruption in row {row} began at an unknown time before its date")
    (earliest, latest), (_, end) = _possible_days(sheet, "start"), _possible_days(sheet, "end")
    unset = np.zeros(len(earliest), bool)
    return sheet, Times(earliest, unset, unset), Times(np.maximum(latest, end), unset, unset)


def _possible_days(sheet: Sheet, edge: str) -> tuple[np.ndarray, np.ndarray]:
    """The first and last day that a date allows. A month or day of 0 is unknown."""
    year, month, day, slack = (
        _part(sheet, edge, part).fillna(0).clip(0, 9999).to_numpy(np.int64)
        for part in ("year", "month", "day", "dayuncertainty")
    )
    known = year > 0
    impossible = (month > 12) | (day > 31) | (slack > 3660) | (year < FIRST_YEAR) | (year > LAST_YEAR)
    sheet.refuse(known & impossible, lambda row: f"{year[row]}-{month[row]}-{day[row]} is not a date; correct the row")
    months = ((np.where(known, year, 1970) - 1970) * 12 + np.maximum(month, 1) - 1).astype("datetime64[M]")
    first = months.astype("datetime64[D]") + np.where(month > 0, np.maximum(day, 1) - 1, 0).astype("m8[D]")
    period_end = (months + np.where(month > 0, 1, 12).astype("m8[M]")).astype("datetime64[D]") - np.timedelta64(1, "D")
    last = np.where((month > 0) & (day > 0), first, period_end)
    low, high = (
        np.where(known, days.astype("datetime64[ns]").view(np.int64), NAT) for days in (first - slack, last + slack)
    )
    return low, high


def _part(sheet: Sheet, edge: str, part: str) -> pd.Series:
    column = sheet.find(f"{edge}{part}", f"{edge}date{part}")
    if column is None:
        return pd.Series(np.nan, range(len(sheet.cells)))
    return pd.Series(pd.to_numeric(sheet.text(column), errors="coerce").to_numpy(float))
