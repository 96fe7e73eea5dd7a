"""The page's charts, as SVG paths. They stretch to any width, and a gap or a junk value is never drawn through."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pandas as pd
from pydantic import BaseModel

from eruptcast.data.junk import fit_junk_limits, mask_junk
from eruptcast.monitoring.rows import Row

STEPS_SHOWN = 168
WIDTH, HEIGHT = 1000, 100
_MOST_STREAMS, _MOST_POINTS, _MARGIN = 6, 336, 3


class Trace(BaseModel):
    """The recent course of one stream: the highest value of each bin, or None where the bin has a gap."""

    name: str
    start: datetime
    width: timedelta
    values: list[float | None]


@dataclass(frozen=True)
class Panel:
    """One chart. Coordinates run from the top left, to `WIDTH` and `HEIGHT`."""

    name: str
    line: str
    gaps: str
    """The outline of the stretches with no value."""
    scale: str = ""
    alerts: str = ""
    levels: dict[str, float] = field(default_factory=dict)
    """The heights of named horizontal lines."""


@dataclass(frozen=True)
class Axis:
    """The stretch of time that all panels share."""

    start: datetime
    end: datetime

    def x(self, time: datetime) -> float:
        return round(min(max((time - self.start) / (self.end - self.start), 0), 1) * WIDTH, 1)


Piece = tuple[float, float, float]
"""A value that holds from one x to another."""


def traces(streams: pd.DataFrame, names: Sequence[str], interval: timedelta, span: timedelta) -> list[Trace]:
    """The last ``span`` of the first few of the named streams, without junk."""
    shown = streams[list(names[:_MOST_STREAMS])]
    if shown.empty:
        return []
    recent = mask_junk(shown.loc[shown.index[-1] - span :], fit_junk_limits(shown))
    rows_in_bin = math.ceil(span / interval / _MOST_POINTS)
    bins = recent.resample(rows_in_bin * interval, origin="epoch")
    whole = bins.count().gt(rows_in_bin / 2)
    whole.iloc[-1] = True  # it is still being filled
    highest = bins.max().where(whole)
    return [
        Trace(
            name=name,
            start=highest.index[0],
            width=rows_in_bin * interval,
            values=[float(f"{value:.5g}") if math.isfinite(value) else None for value in values],
        )
        for name, values in highest.items()
    ]


def stream_panel(trace: Trace, axis: Axis, end: datetime) -> Panel:
    """A stream up to ``end``, on a logarithmic scale if it is never negative and spans a wide range."""
    edges = [axis.x(min(trace.start + place * trace.width, end)) for place in range(len(trace.values) + 1)]
    pieces = [(a, b, x) for a, b, x in zip(edges, edges[1:], trace.values, strict=False) if x is not None and b > a]
    values = [value for *_, value in pieces]
    low, high = min(values, default=0), max(values, default=0)
    scale = " to ".join(f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.3g}" for x in (low, high)) if values else "no data"
    if low >= 0 and 50 * (least := min(filter(None, values), default=high)) < high:
        pieces, scale = [(a, b, math.log(max(value, least))) for a, b, value in pieces], f"{scale}, logarithmic"
        low, high = math.log(least), math.log(high)
    return Panel(trace.name, _line(pieces, low, high), _gaps(pieces), scale)


def forecast_panel(rows: Sequence[Row], like: Row, axis: Axis, step: timedelta) -> Panel:
    """The forecasts that mean what ``like`` does: of its horizon, or a regime model's novelty."""
    name = "probability" if "horizon" in like else "novelty"
    rows = [row for row in rows if row["version"] == like["version"] or row.get("horizon", "") == like.get("horizon")]
    spans = _spans(rows, axis, step)
    pieces = [(*span, row[name]) for span, row in zip(spans, rows, strict=True) if name in row]
    alerts = _outline(span for span, row in zip(spans, rows, strict=True) if row["alert"])
    if name == "novelty":
        title, levels = "Distance from training", {"threshold": 1.0}
    else:
        title, levels = "Chance of an eruption", {"threshold": like["alert_threshold"], "usual": like["base_rate"]}
    high = max([*levels.values(), *(value for *_, value in pieces)])
    high = min(1.0, math.ceil(high * 10.5) / 10) if name == "probability" else 1.1 * high
    scale = f"0 to {high:.0%}" if name == "probability" else f"0 to {high:.2g}"
    heights = {label: _y(value, 0, high) for label, value in levels.items()}
    return Panel(title, _line(pieces, 0, high), _gaps(pieces), scale, alerts, heights)


def regime_bands(rows: Sequence[Row], axis: Axis, step: timedelta) -> dict[str, str]:
    """The outline of each regime's stretches."""
    bands: dict[str, list[tuple[float, float]]] = {}
    for span, row in zip(_spans(rows, axis, step), rows, strict=True):
        if "regime" in row:
            bands.setdefault(row["regime"], []).append(span)
    return {regime: _outline(spans) for regime, spans in sorted(bands.items())}


def _spans(rows: Sequence[Row], axis: Axis, step: timedelta) -> list[tuple[float, float]]:
    """A forecast holds until the next, and for a step at most."""
    times = [datetime.fromisoformat(row["time"]) for row in rows]
    following = [*times[1:], axis.end]
    return [(axis.x(time), axis.x(min(time + step, after))) for time, after in zip(times, following, strict=False)]


def _y(value: float, low: float, high: float) -> float:
    share = (value - low) / (high - low) if high > low else 0.5
    return round(HEIGHT - _MARGIN - share * (HEIGHT - 2 * _MARGIN), 1)


def _line(pieces: Sequence[Piece], low: float, high: float) -> str:
    path, reached = [], None
    for left, right, value in pieces:
        y = _y(value, low, high)
        path.append(f"V{y}H{right}" if left == reached else f"M{left} {y}H{right}")
        reached = right
    return "".join(path)


def _gaps(pieces: Sequence[Piece]) -> str:
    lefts, rights = [0.0, *(piece[1] for piece in pieces)], [*(piece[0] for piece in pieces), WIDTH]
    return _outline((left, right) for left, right in zip(lefts, rights, strict=True) if right > left)


def _outline(spans: Iterable[tuple[float, float]]) -> str:
    return "".join(f"M{left} 0H{right}V{HEIGHT}H{left}Z" for left, right in spans)
