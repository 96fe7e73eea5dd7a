"""The four time scales of a forecaster."""

from datetime import timedelta

from eruptcast.config.base import Duration, Settings, format_duration
from eruptcast.config.forecast import ScaleSettings
from eruptcast.errors import UserError

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
MIN_WINDOW_ROWS, USUAL_WINDOW_ROWS, MAX_WINDOW_ROWS = 4, 12, 200_000


class Scales(Settings):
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
