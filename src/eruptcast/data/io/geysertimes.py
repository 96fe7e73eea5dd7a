"""Turn the entries of GeyserTimes' observers, from an export or from the API, into eruptions."""

import bisect
from dataclasses import replace

import numpy as np
import pandas as pd

from eruptcast.data.attribution import GEYSERTIMES_CREDIT
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.io.sheets import Sheet

_SAME_ERUPTION_S = 600
"""Entries that nobody has linked describe one eruption if they are this close."""
_ERUPTING_SHARE = 0.1
"""So does a sighting in eruption within this share of the usual repose after an onset."""
_MERGING = {"time": "first", "inexact": "all", "ie": "all", "end": "max", "maj": "any"}


def is_geysertimes(sheet: Sheet) -> bool:
    """Whether a table has the columns of an export, or of the API's entries."""
    return sheet.find("eruptiontimeepoch") is not None or None not in map(sheet.find, ("eruptionid", "maj"))


def geysertimes_eruptions(sheet: Sheet, majors_only: bool) -> Catalogue:
    """One onset for each eruption whose start somebody timed.

    It is the primary entry's time if that is exact, and else the earliest exact entry's. An eruption with only
    approximate (``A``) or in-eruption (``ie``) entries has no onset: the time from the eruption before it is
    `unobserved`. Questionable entries (``q``) are left out.
    """
    eruptions = _merged(_entries(sheet))
    eruptions = eruptions[eruptions["maj"]] if majors_only else eruptions
    timed = eruptions[~eruptions["inexact"]]
    onsets, ends = timed["time"].to_numpy(), timed["end"].where(timed["end"] > timed["time"]).to_numpy()
    catalogue = Catalogue.of(pd.to_datetime(onsets, unit="s"), pd.to_datetime(ends, unit="s"))
    periods = _unobserved(eruptions[eruptions["inexact"]], onsets, np.fmax(onsets + 1, ends))
    return replace(catalogue, unobserved=periods * 10**9, credit=GEYSERTIMES_CREDIT)


def _entries(sheet: Sheet) -> pd.DataFrame:
    def text(*names: str) -> pd.Series:
        column = sheet.find(*names)
        return pd.Series([""] * len(sheet.cells) if column is None else sheet.text(column).to_numpy(), dtype="str")

    def numbers(*names: str) -> pd.Series:
        return pd.to_numeric(text(*names), errors="coerce").astype(float)

    entries = pd.DataFrame(
        {
            "time": numbers("eruptiontimeepoch", "time"),
            "id": numbers("eruptionid"),
            "primary": numbers("associatedprimaryid", "primaryid"),
            "duration": numbers("durationseconds", "durationsec"),
            **{
                flag: (numbers(flag) == 1) | text(flag).str.lower().isin(("true", "yes", "y", "x"))
                for flag in ("maj", "q", "ie", "a")
            },
        }
    )
    if len(untimed := np.flatnonzero(~(entries["time"].abs() < 8e9))):
        raise sheet.error(untimed[0], "the entry has no time in Unix seconds; download the entries again")
    entries["inexact"] = entries["ie"] | entries["a"]
    entries["end"] = (entries["time"] + entries["duration"]).where(entries["duration"].between(1, 1e8))
    return entries[~entries["q"]]


def _merged(entries: pd.DataFrame) -> pd.DataFrame:
    """A row for each eruption, in order. It is `inexact` only if all of its entries are."""
    own = entries["id"].fillna(-1.0 - entries.index.to_series())
    entries = entries.assign(
        eruption=entries["primary"].where(entries["primary"] > 0, own), secondary=entries["primary"] != entries["id"]
    )
    linked = entries.sort_values(["inexact", "secondary", "time"]).groupby("eruption").agg(_MERGING).sort_values("time")
    first, firsts = -np.inf, []
    for time in linked["time"]:
        first = time if time - first > _SAME_ERUPTION_S else first
        firsts.append(first)
    return linked.assign(first=firsts).sort_values(["inexact", "time"]).groupby("first").agg(_MERGING)


def _unobserved(inexact: pd.DataFrame, onsets: np.ndarray, quiet_from: np.ndarray) -> np.ndarray:
    """The periods, in seconds, in which the eruptions with no onset began.

    Each takes in its whole repose. Leaving out only the end of one would teach a model that it had no eruption.
    """
    periods: dict[float, float] = {}
    for time, in_eruption in zip(inexact["time"], inexact["ie"], strict=True):
        last = bisect.bisect(onsets, time) - 1
        if last < 0:
            periods[time - _SAME_ERUPTION_S] = time
            continue
        usual = np.median(np.diff(onsets[max(last - 20, 0) : last + 1])) if last else 0
        if time > max(quiet_from[last], onsets[last] + in_eruption * _ERUPTING_SHARE * usual):
            periods[quiet_from[last]] = time
    return np.array(list(periods.items()), np.int64).reshape(-1, 2)
