"""Figures of a forecast through time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY
from eruptcast.evaluation.verdict import baseline_words
from eruptcast.feature_extraction.scales import Scales
from eruptcast.reporting.style import (
    COLOURS,
    PALE,
    chance_label,
    date_axis,
    fixed_figure,
    legend_above,
    mark_onsets,
    thinned,
)
from eruptcast.reporting.summaries import hours_words
from eruptcast.words import duration_words

_MOST_PANELS, _PANEL_COLUMNS, _HORIZONS_SHOWN = 30, 5, 4
_PANEL_WIDTH, _PANEL_HEIGHT = 0.92, 0.66  # as shares of a panel's cell
_ONSETS_PER_ROW, _MOST_ROWS, _MOST_ONSETS = 16, 4, 96
_MOST_POINTS = 2000
_ALERT: dict[str, Any] = {"color": COLOURS["orange"], "alpha": 0.35, "linewidth": 0, "label": "alert"}


def timeline_figure(table: pd.DataFrame, onsets: pd.DatetimeIndex, tested: pd.DatetimeIndex, scales: Scales) -> Figure:
    """The probability, alerts and ``onsets``, wrapped over several rows so that each eruption can be seen.

    Onsets that are not among the ``tested`` are grey.
    """
    onsets = onsets[(onsets >= table["time"].iloc[0]) & (onsets <= max(table["time"].iloc[-1], tested[-1]))]
    note = ""
    if len(onsets) > _MOST_ONSETS:
        table = table[table["time"] > onsets[-_MOST_ONSETS - 1]]
        note, onsets = "The last part of the test", onsets[-_MOST_ONSETS:]
    rows = int(np.clip(-(-len(onsets) // _ONSETS_PER_ROW), 1, min(_MOST_ROWS, max(1, len(table) // 2))))
    figure, axes = fixed_figure(rows, height=1.4 + 1.9 * rows, gap=0.5, sharey=True)
    top = min(1.0, 0.001 + 1.08 * table["probability"].max())
    for axis, places in zip(axes, np.array_split(np.arange(len(table)), rows), strict=True):
        part = _peaks(table.iloc[places])
        times = part["time"].to_numpy("datetime64[ns]")
        axis.fill_between(times, top * part["alert"].to_numpy(), step="post", **_ALERT)
        axis.plot(times, part["probability"], color=COLOURS["blue"], linewidth=1, label="forecast")
        axis.plot(times, part[CLIMATOLOGY], color="black", linewidth=0.8, linestyle=":", label="climatology")
        beyond = scales.horizon if axis is axes[-1] else scales.step
        axis.set(ylim=(0, top), xlim=(times[0], times[-1] + pd.Timedelta(beyond).to_timedelta64()))
        axis.locator_params(axis="y", nbins=4)
        mark_onsets(axis, tested, "onset")
        if len(untested := onsets.difference(tested)):
            mark_onsets(axis, untested, "untested onset", PALE)
        date_axis(axis)
    figure.supylabel(chance_label(scales.horizon), x=0.01, fontsize=10)
    legend_above(axes[0], note)
    return figure


def _peaks(part: pd.DataFrame) -> pd.DataFrame:
    """No more rows than the figure has room for, keeping each peak and each alert."""
    columns = part[["time", "probability", "alert", CLIMATOLOGY]]
    return columns.groupby(np.arange(len(part)) // -(-len(part) // _MOST_POINTS)).max()


def eruption_panels(table: pd.DataFrame, outcomes: pd.DataFrame, scales: Scales) -> Figure:
    """A panel for each test eruption; for the latest of them, if there are very many.

    The panels are cells of one axes, since thirty axes take seconds to draw.
    """
    shown = outcomes.tail(_MOST_PANELS)
    columns = max(1, min(_PANEL_COLUMNS, len(shown)))
    rows = max(1, -(-len(shown) // columns))
    figure, (axis,) = fixed_figure(height=0.9 + 1.4 * rows, left=0.6, bottom=0.5)
    span, times = _HORIZONS_SHOWN * scales.horizon, pd.DatetimeIndex(table["time"])
    top = min(1.0, np.ceil(20 * table["probability"].max() + 1e-9) / 20)
    probability, alert = table["probability"].to_numpy(float) / top, table["alert"].to_numpy(bool)
    lines, alerts, horizons, frames = [], [], [], []
    for place, eruption in enumerate(shown.itertuples()):
        corner, size = np.array([place % columns, -(place // columns)]), np.array([_PANEL_WIDTH, _PANEL_HEIGHT])
        first = max(0, times.searchsorted(eruption.onset - span) - 1)
        held = first + thinned(times.searchsorted(eruption.last_forecast) + 1 - first, 200)
        edges = np.r_[1 + (times[held] - eruption.onset) / span, 1].clip(0).repeat(2)[1:-1]
        heights = np.nan_to_num(probability[held] * alert[held]).repeat(2)
        lines.append(corner + size * np.c_[edges, probability[held].repeat(2)])
        alerts.append(corner + size * np.c_[np.r_[edges[0], edges, 1], np.r_[0, heights, 0]])
        start = 1 - 1 / _HORIZONS_SHOWN
        horizons.append(corner + size * np.array([[start, 0], [start, 1], [1, 1], [1, 0]]))
        frames.append(corner + size * np.array([[0, 1], [0, 0], [1, 0]]))
        title = f"{eruption.onset:%Y-%m-%d %H:%M}\n{_outcome(eruption.outcome, eruption.lead_hours)}"
        axis.text(corner[0], corner[1] + _PANEL_HEIGHT + 0.02, title, fontsize=8, va="bottom")
    axis.add_collection(PolyCollection(horizons, color="#EEEEEE", linewidth=0, label="horizon"))
    axis.add_collection(PolyCollection(alerts, **_ALERT))
    axis.add_collection(LineCollection(frames, color=PALE, linewidth=0.8))
    axis.add_collection(LineCollection(lines, color=COLOURS["blue"], linewidth=1.3, label="forecast"))
    _label_panels(axis, rows, columns, top)
    axis.set_xlabel(f"each panel ends at an onset, and spans {duration_words(span)}")
    legend_above(axis, f"The last {len(shown)} of {len(outcomes):,} eruptions" * (len(shown) < len(outcomes)))
    return figure


def _label_panels(axis: Axes, rows: int, columns: int, top: float) -> None:
    axis.set(xlim=(-0.01, columns - 1 + _PANEL_WIDTH + 0.01), ylim=(0.97 - rows, 0.95), xticks=[])
    places = [height - row for row in range(rows) for height in (0, _PANEL_HEIGHT)]
    axis.set_yticks(places, ["0", f"{top:g}"] * rows, fontsize=8)
    axis.spines[["left", "bottom"]].set_visible(False)


def _outcome(outcome: str, lead_hours: float) -> str:
    if outcome == "caught":
        return f"{hours_words(lead_hours)} ahead"
    return "in an outage" if outcome == "outage" else outcome


def close_up_figure(table: pd.DataFrame, tested: pd.DatetimeIndex, scales: Scales) -> Figure:
    """The last test eruption's cycle, beside the simplest forecasts. It is the last, not the best."""
    figure, (axis,) = fixed_figure(height=3.6)
    onsets = tested[-2:]
    start, end = min(onsets[0], onsets[-1] - _HORIZONS_SHOWN * scales.horizon), onsets[-1] + scales.horizon
    part = table[table["time"].between(start, end)]
    part = part.iloc[thinned(len(part))]
    times = part["time"].to_numpy("datetime64[ns]")
    axis.plot(times, part["probability"], linewidth=2, label="this forecast")
    for column, dash in {BASELINE + "renewal": "-.", CLIMATOLOGY: ":"}.items():
        if column in part:
            axis.plot(times, part[column], linestyle=dash, label=baseline_words(column))
    axis.set(ylim=(0, None), xlim=np.array([times[0], end.to_datetime64()]))
    axis.set_ylabel(chance_label(scales.horizon), fontsize=9)
    mark_onsets(axis, onsets, "onset")
    date_axis(axis)
    legend_above(axis)
    return figure
