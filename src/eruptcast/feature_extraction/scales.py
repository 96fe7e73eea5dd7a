"""The four time scales of a forecaster."""

from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import Duration, Settings, format_duration
from eruptcast.config.forecast import ScaleSettings
from eruptcast.errors import UserError

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
MIN_WINDOW_ROWS, USUAL_WINDOW_ROWS, MAX_WINDOW_ROWS = 4, 12, 200_000

_MINUTES, _DAYS = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720), (1, 2, 5, 10, 30, 90, 365)
_ROUND = sorted(
    [timedelta(seconds=n) for n in (1, 2, 5, 10, 30)]
    + [timedelta(minutes=n) for n in _MINUTES]
    + [n * DAY for n in _DAYS]
)
_MOST_DEFAULT_STEPS = 250_000


class Scales(Settings):
    """The time scales in force, with none left out."""

    interval: Duration
    """Between rows."""
    window: Duration
    """How far back a forecast looks."""
    step: Duration
    """Between forecasts."""
    horizon: Duration
    """How far ahead a forecast looks."""


def resolve_scales(asked: ScaleSettings, native: timedelta | None) -> Scales:
    """Fill in the scales that were left out, and refuse those that do not fit the table's own interval.

    The defaults are a day's window, an hour's step and a day's horizon, each stretched to suit coarse rows.
    """
    interval = asked.interval or native or asked.step or HOUR

    def whole_rows(duration: timedelta) -> timedelta:
        return -(-duration // interval) * interval

    step = asked.step or whole_rows(min(HOUR, asked.horizon or HOUR))
    scales = Scales(
        interval=interval,
        window=asked.window or whole_rows(max(DAY, USUAL_WINDOW_ROWS * interval)),
        step=step,
        horizon=asked.horizon or max(DAY, step),
    )
    shown = {name: f"scales.{name}={format_duration(value)}" for name, value in scales}
    if native and interval % native:
        raise UserError(
            f"{shown['interval']} is not a multiple of the table's interval, {format_duration(native)}. "
            "Choose a multiple, or leave it out."
        )
    for name in ("window", "step"):
        if getattr(scales, name) % interval:
            raise UserError(f"{shown[name]} is not a whole number of rows; make it a multiple of {shown['interval']}.")
    if native and not MIN_WINDOW_ROWS <= scales.window // interval <= MAX_WINDOW_ROWS:
        raise UserError(
            f"{shown['window']} holds {scales.window // interval:,} rows at {shown['interval']}. "
            f"Choose a window of {MIN_WINDOW_ROWS} to {MAX_WINDOW_ROWS:,} rows."
        )
    if scales.horizon < scales.step:
        raise UserError(
            f"{shown['horizon']} is shorter than {shown['step']}, so some eruptions would fall in no forecast. "
            "Lengthen the horizon or shorten the step."
        )
    return scales


def suit_scales(
    asked: ScaleSettings, native: timedelta | None, length: timedelta, onsets: pd.DatetimeIndex
) -> ScaleSettings:
    """Choose the scales that were left out, where the usual defaults would not suit this record.

    ``onsets`` are those that may be trained on, and ``length`` is the record's. At a site that erupts within
    the default horizon, the horizon is about an eighth of the usual repose, and the window two thirds of it.
    """
    interval = asked.interval or native
    window, step, horizon = asked.window, asked.step, asked.horizon

    def round_down(duration: timedelta, least_rows: int = 1) -> timedelta:
        nearest = max((one for one in _ROUND if one <= duration), default=_ROUND[0])
        return max(least_rows, nearest // interval) * interval if interval else nearest

    reposes = (onsets[1:] - onsets[:-1]).to_pytimedelta()
    usual = np.median(reposes) if len(reposes) else None
    too_often = usual is not None and horizon is None and (usual <= DAY / 2 or max(reposes) <= DAY + HOUR)
    if usual is not None and too_often:
        horizon = max(round_down(usual / 8), step or timedelta(0))
        step = step or round_down(horizon / 5)
    default_window = max(DAY, USUAL_WINDOW_ROWS * (interval or HOUR))
    if native and usual is not None and window is None and (too_often or default_window > length / 2):
        window = round_down(min(usual * 2 / 3, length / 10), USUAL_WINDOW_ROWS)
    if native is None and step is None and length > _MOST_DEFAULT_STEPS * HOUR:  # decades of a catalogue alone
        step = min(round_down(4 * length / _MOST_DEFAULT_STEPS), horizon or DAY)
    return asked.model_copy(update={"window": window, "step": step, "horizon": horizon})
