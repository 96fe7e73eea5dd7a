"""What a catalogue says of each eruption beside its times: how long it lasted, and numbers such as its volume."""

import re
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.data.io.layout import simplify
from eruptcast.data.io.numbers import read_numbers
from eruptcast.data.io.sheets import RowError, Sheet, shown
from eruptcast.data.io.times import MISSING, NAT

_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
_SECONDS |= {"d": 86_400, "day": 86_400}
_TIME_UNITS = np.array([1, 60, 3600, 86_400, 7 * 86_400, 30.44 * 86_400, 365.25 * 86_400])
_NO_DATA = (-999, -9999, -99_999)
_BOOKKEEPING = re.compile(
    r"(.* )?(id|no|nr|num|number|code|year|month|day|hour|date|time|epoch|unix|timestamp|uncertainty|modifier)"
    r"|n|row|index|episode|eruption|event|unnamed.*|index level.*|yyyy|yr|mo|dd|hh|hr|minute|second|week|doy|jday|mjd"
    r"|maj|major|lat|latitude|lon|long|longitude|"
)
_REPOSE = re.compile(r"interval|repose|wait|\b(next|following|until|after|gap|ibe|iei)\b|predict|forecast")
_LONGEST_S = 200 * 365 * 86_400


def read_durations(sheet: Sheet) -> tuple[Any, np.ndarray] | None:
    """The column of durations and its values in seconds, if its name or its cells give the unit."""
    column = next((name for name in sheet.cells if re.search(r"^(eruption )?dur(ation)?\b", _words(name))), None)
    if column is None:
        return None
    cells = sheet.cells[column]
    label = _words(f"{column} {sheet.units.get(column, '')}")
    text = sheet.text(column).mask(lambda words: words.str.lower().isin(MISSING), "")
    units = [unit for word in label.split() if (unit := _SECONDS.get(word) or _SECONDS.get(word.removesuffix("s")))]
    if re.search(r"\b(m+ s+|min sec|h+ m+)$", label) and text.str.fullmatch(r"(\d+:\d\d)?").all():
        text = "0:" + text if label.endswith(("s", "sec")) else text + ":00"
    spelled = text.str.fullmatch(r"\d+:\d\d?:\d\d[.\d]*|(\d[\d.]* ?[A-Za-z]+ ?)+(\d\d:\d\d:[\d.]+)?")
    if cells.dtype.kind == "m":
        seconds = cells.dt.total_seconds().to_numpy()
    elif spelled.any():
        plain = text.where(spelled).str.lower().str.replace(r"(hr|min|sec)s", r"\1", regex=True)
        plain = plain.str.replace(r"d(?![a-z])", "D", regex=True)
        seconds = pd.to_timedelta(plain, errors="coerce").dt.total_seconds().to_numpy()
        unread = np.isnan(seconds) & text.str.match(r"[1-9]|0\.").to_numpy()
        sheet.refuse(unread, lambda row: f"{shown(text.iloc[row])} is not a duration; write it as 4min 30s or 0:04:30")
    elif len(units) == 1 and (numbers := read_numbers(sheet, column)) is not None:
        seconds = numbers.clip(-1, _LONGEST_S) * units[0]
    else:
        sheet.warn(f"{column!r} has no unit, so it gives no ends; name it as `duration (min)` or `duration (m:ss)`")
        return None
    sheet.refuse(seconds >= _LONGEST_S, lambda row: f"{shown(text.iloc[row])} is too long for a duration")
    return column, np.where(seconds > 0, seconds, np.nan)


def read_descriptors(sheet: Sheet, used: list[Any], onsets: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
    """The numeric columns that describe an eruption, and that can be known by the time that it ends."""
    descriptors = {}
    order = np.argsort(onsets, kind="stable")
    for column in sheet.cells.columns.drop(used, errors="ignore"):
        name = _words(column)
        if isinstance(column, int) or _BOOKKEEPING.fullmatch(name) or simplify(column).endswith("number"):
            reason = ""
        elif _REPOSE.search(name):
            reason = " (a repose, which may be the next one)"
        elif (values := _numbers(sheet, column)) is None:
            reason = " (no numbers)"
        elif _counts_rows(values[order]):
            reason = " (it only counts up)"
        elif _tells_next_onset(values[order], onsets[order], ends[order]):
            reason = " (the next repose)"
            sheet.warn(f"left out {column!r}, which gives the time to the next eruption and so would leak the future")
        else:
            descriptors[column] = values
            continue
        sheet.left_out.append(f"{column!r}{reason}")
    return descriptors


def _words(column: Any) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column)).lower()))


def _numbers(sheet: Sheet, column: Any) -> np.ndarray | None:
    """A catalogue is typed by hand, and a note such as `130+` or `5-10` is no reason to refuse its onsets."""
    try:
        values = read_numbers(sheet, column)
    except RowError:
        values = pd.to_numeric(sheet.text(column), errors="coerce").to_numpy(float)
        unread = sheet.cells.index[np.isnan(values) & ~sheet.blank(column)]
        sheet.warn(f"{len(unread)} cells of {column!r} count as missing, from row {min(unread, default=1)}")
    if values is None:
        return None
    values = np.where(np.isfinite(values) & ~np.isin(values, _NO_DATA), values, np.nan)
    return None if np.isnan(values).all() else values


def _counts_rows(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) >= 9 and bool((steps > 0).all() or (steps == -1).all())


def _tells_next_onset(values: np.ndarray, onsets: np.ndarray, ends: np.ndarray) -> bool:
    """Whether a column equals the following repose in some unit, or is an exact function of it.

    A column that only predicts the repose, however well, is what a forecast is made of.
    """
    for start in (onsets, ends):
        known = (start[:-1] != NAT) & ~np.isnan(values[:-1])
        value, repose = values[:-1][known], (onsets[1:][known] / 1e9 - start[:-1][known] / 1e9)
        expected = repose / _TIME_UNITS[:, None]
        rounding = next((step for step in (1, 0.1, 0.01) if np.allclose(value / step, (value / step).round())), 0)
        equal = max(np.abs(value - expected) <= np.minimum(rounding + 0.002 * expected, 0.25 * expected), key=np.sum)
        many = len(value) >= 10
        # Where onsets were missed, the next listed one is not the next. Most rows still match.
        matches = equal.sum() >= len(value) * (0.6 if many else 1) and _agreement(value[equal], repose[equal]) > 0.7
        if matches or (many and abs(_agreement(value, repose)) > 0.999):
            return True
    return False


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The rank correlation, or 0 where there are too few values, or one side is constant."""
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return 0.0
    return float(pd.Series(first).rank().corr(pd.Series(second).rank()))
