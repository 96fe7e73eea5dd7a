"""A catalogue that travels in the columns of the streams, as a served model's one table must carry it."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue, utc_index
from eruptcast.data.grid import format_time
from eruptcast.errors import UserError

ERUPTION_COLUMN = "eruption"
"""1 in each row that holds an onset, and 0 elsewhere."""
PREFIX = "eruption_"
ONSET_COLUMN, END_COLUMN = f"{PREFIX}onset", f"{PREFIX}end"
"""Optional, in the row that holds an onset: its exact time and its end. ``eruption_NAME`` gives a catalogue's NAME."""
ENTRY_COLUMN = f"{PREFIX}entry"
_ZONE = "UTC"


def split_details(frame: pd.DataFrame, names: tuple[str, ...]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with the named optional columns set apart, and those columns in the rows that hold onsets.

    In their place each such row has its position among them, which follows it when the table is put in order.
    """
    present = [name for name in names if name in frame.columns]
    if not present or ERUPTION_COLUMN not in frame.columns:
        return frame, pd.DataFrame()
    flagged = pd.to_numeric(frame[ERUPTION_COLUMN], errors="coerce") > 0
    entries = np.where(flagged, flagged.cumsum() - 1, 0)
    return frame.drop(columns=present).assign(**{ENTRY_COLUMN: entries}), frame.loc[flagged, present]


def flagged_catalogue(flagged: pd.DataFrame, details: pd.DataFrame, timezone: str | None) -> Catalogue:
    """The eruptions of the flagged rows, with what `split_details` found of them."""
    onsets = pd.DatetimeIndex(flagged.index)
    if details.columns.empty:
        return Catalogue.of(onsets)
    if len(details) != len(onsets):
        raise UserError(f"With {', '.join(details.columns)}, each onset needs a row of its own.")
    details = details.iloc[flagged[ENTRY_COLUMN].to_numpy(int)]
    try:
        exact, ends = (_times(details.get(name), len(onsets), timezone) for name in (ONSET_COLUMN, END_COLUMN))
        numbers = details.drop(columns=[ONSET_COLUMN, END_COLUMN], errors="ignore").astype(float)
    except (ValueError, TypeError) as error:
        raise UserError(
            f"{ONSET_COLUMN} and {END_COLUMN} take ISO times, and other {PREFIX} columns numbers: {error}"
        ) from None
    columns = {str(name).removeprefix(PREFIX): values.to_numpy() for name, values in numbers.items()}
    onsets = exact.where(exact.notna(), onsets)
    if len(early := onsets[ends < onsets]):
        raise UserError(f"{END_COLUMN} is before the onset of {format_time(early[0])} UTC. Check its date and zone.")
    return Catalogue.of(onsets, ends, columns)


def with_catalogue(
    rows: pd.DataFrame, catalogue: Catalogue, interval: timedelta, names: tuple[str, ...]
) -> pd.DataFrame:
    """Streams with the columns that stand for a catalogue; of the optional ones, those in ``names`` that it has."""
    entry = catalogue.onsets.searchsorted(rows.index + interval) - 1
    holds = entry >= catalogue.onsets.searchsorted(rows.index)
    columns = {ERUPTION_COLUMN: holds.astype(int)}
    if catalogue.ends.notna().any():
        for name, times in ((ONSET_COLUMN, catalogue.onsets), (END_COLUMN, catalogue.ends)):
            columns[name] = np.where(holds & times.notna()[entry], times.strftime("%Y-%m-%dT%H:%M:%SZ")[entry], None)
    columns |= {PREFIX + name: np.where(holds, values[entry], np.nan) for name, values in catalogue.columns.items()}
    return rows.assign(**{name: values for name, values in columns.items() if name in (ERUPTION_COLUMN, *names)})


def _times(column: pd.Series | None, count: int, timezone: str | None) -> pd.DatetimeIndex:
    stamps = (
        [pd.NaT] * count if column is None else [pd.Timestamp(value) for value in column.where(column.notna(), None)]
    )
    return utc_index([one if one is pd.NaT or one.tzinfo else one.tz_localize(timezone or _ZONE) for one in stamps])
