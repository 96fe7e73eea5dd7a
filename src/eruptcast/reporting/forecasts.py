"""Figures of a forecast through time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eruptcast.config.base import format_duration
from eruptcast.evaluation.baselines import CLIMATOLOGY, PREFIX
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.reporting.style import COLOURS, date_axis, mark_onsets, new_figure

_MOST_PANELS, _PANEL_COLUMNS, _HORIZONS_SHOWN = 30, 5, 4
_ONSETS_PER_ROW, _MOST_ROWS = 16, 4


def timeline_figure(table: pd.DataFrame, onsets: pd.DatetimeIndex, scales: Scales) -> Figure:
    """The probability, alerts and onsets, wrapped over several rows so that each eruption can be seen."""
    onsets = onsets[(onsets >= table["time"].iloc[0]) & (onsets <= table["time"].iloc[-1] + scales.horizon)]
    rows = int(np.clip(-(-len(onsets) // _ONSETS_PER_ROW), 1, min(_MOST_ROWS, max(1, len(table) // 2))))
    figure, axes = new_figure(rows, size=(11, 1.2 + 2 * rows), sharey=True)
    top = min(1.0, 1.08 * table["probability"].max())
    for axis, places in zip(axes, np.array_split(np.arange(len(table)), rows), strict=True):
        part = table.iloc[places]
        times = part["time"].to_numpy("datetime64[ns]")
        shade = {"color": COLOURS["orange"], "alpha": 0.3, "linewidth": 0, "step": "post"}
        axis.fill_between(
            times, 0, top, where=part["alert"] | part["alert"].shift(fill_value=False), **shade, label="alert"
        )
        axis.plot(times, part["probability"], color=COLOURS["blue"], linewidth=1, label="forecast")
        axis.plot(times, part[CLIMATOLOGY], color="black", linewidth=0.8, linestyle=":", label="climatology")
        axis.set(ylim=(0, top), xlim=(times[0], times[-1] + np.timedelta64(scales.step)))
        mark_onsets(axis, onsets, "eruption")
        date_axis(axis)
    figure.supylabel(f"P(onset within {format_duration(scales.horizon)})", fontsize=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    return figure


def eruption_panels(table: pd.DataFrame, outcomes: pd.DataFrame, scales: Scales) -> Figure:
    """A panel for each test eruption; for the latest of them, if there are very many."""
    shown = outcomes.tail(_MOST_PANELS)
    columns = max(1, min(_PANEL_COLUMNS, len(shown)))
    rows = max(1, -(-len(shown) // columns))
    figure, axes = new_figure(rows, columns, size=(11, 1 + 1.55 * rows), sharex=True, sharey=True)
    horizon, times = scales.horizon / HOUR, pd.DatetimeIndex(table["time"])
    has_score = not table["score"].equals(table["probability"])
    for axis, eruption in zip(axes, shown.itertuples(), strict=False):
        first, last = times.searchsorted([eruption.onset - _HORIZONS_SHOWN * scales.horizon, eruption.onset])
        part = table.iloc[max(0, first - 1) : last]
        part = pd.concat([part, part.tail(1).assign(time=eruption.onset)])  # the last forecast stands until the onset
        hours = (part["time"] - eruption.onset) / HOUR
        axis.axvspan(-horizon, 0, color="#EEEEEE", linewidth=0)
        if has_score:
            axis.step(hours, part["score"], where="post", color=COLOURS["grey"], linewidth=0.8, label="consensus")
        alert = part["probability"].where(part["alert"], 0)
        axis.fill_between(hours, alert, step="post", color=COLOURS["orange"], alpha=0.5, linewidth=0, label="alert")
        axis.step(hours, part["probability"], where="post", color=COLOURS["blue"], label="probability")
        outcome = f"{eruption.lead_hours:.1f} h lead" if eruption.outcome == "caught" else eruption.outcome
        axis.set_title(f"{eruption.onset:%Y-%m-%d}: {outcome}", fontsize=9, loc="left")
    top = 1.0 if has_score else min(1.0, 1.08 * table["probability"].max())
    axes[0].set(xlim=(-_HORIZONS_SHOWN * horizon, 0), ylim=(0, top))
    for axis in axes[len(shown) :]:
        axis.set_visible(False)
    for axis in axes[max(0, len(shown) - columns) : len(shown)]:
        axis.tick_params(labelbottom=True)
        axis.set_xlabel("hours to onset")
    if len(shown) < len(outcomes):
        figure.suptitle(f"The last {len(shown)} of {len(outcomes)} eruptions", x=0.01, ha="left", fontsize=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure


def close_up_figure(table: pd.DataFrame, onsets: pd.DatetimeIndex, scales: Scales) -> Figure:
    """The last test eruption's cycle, beside the renewal and static forecasts. It is the last, not the best."""
    figure, (axis,) = new_figure(size=(11, 3.4))
    end = table["time"].iloc[-1] + scales.step
    tested = onsets[: max(1, onsets.searchsorted(end))]
    if tested[-1] < table["time"].iloc[0]:  # the only test eruption came after the last forecast that can be scored
        tested = onsets[: len(tested) + 1]
    start = min(tested[-2:][0], tested[-1] - _HORIZONS_SHOWN * scales.horizon)
    part = table[table["time"].between(start, tested[-1] + scales.horizon)]
    lines = {
        "probability": ("this model", "-"),
        PREFIX + "renewal": ("Fréchet renewal", "-."),
        CLIMATOLOGY: ("climatology", ":"),
    }
    for column, (name, dash) in lines.items():
        axis.plot(part["time"].to_numpy("datetime64[ns]"), part[column], linestyle=dash, label=name)
    axis.set(ylabel=f"P(onset within {format_duration(scales.horizon)})", ylim=(0, None))
    mark_onsets(axis, tested[-2:], "eruption")
    date_axis(axis)
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return figure
