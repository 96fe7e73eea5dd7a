"""The figures of the data-quality report."""

import textwrap
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from eruptcast.data.faults import runs
from eruptcast.data.quality import BASELINE, Finding, Survey, survey
from eruptcast.data.record import Record
from eruptcast.data.stacking import stack
from eruptcast.reporting.style import COLOURS, attribute, date_axis, new_figure, plain

_MOST_STREAMS = 12
_COLUMNS = 1000
"""The overview draws the range of each of this many slices of time, however long the record is."""
_SHADES = {"gap": "#DDDDDD", "junk": COLOURS["purple"], "flat line or ramp": COLOURS["yellow"]}


def quality_figures(record: Record, findings: Sequence[Finding], baseline: timedelta = BASELINE) -> dict[str, Figure]:
    """`record`, with its gaps and faults, and `onsets`, the streams stacked on the eruptions."""
    if record.streams is None:
        return {}
    seen = survey(record.streams, baseline)
    times = seen.clean.index
    if len(times) < 2:
        return {}
    onsets = times[:0]
    if record.catalogue is not None:
        onsets = record.catalogue.between(times[0], times[-1] + seen.interval).onsets
    figures = {"record": _overview(seen, onsets, findings)}
    hours, stacked = stack(seen.clean.iloc[:, :_MOST_STREAMS], onsets)
    covered = np.isfinite(stacked).any(axis=(0, 2))
    if covered.any():
        figures["onsets"] = _stacked(seen, hours, stacked[:, covered], findings)
    streams = seen.clean.shape[1]
    shown = f", the first {_MOST_STREAMS} of {streams} streams" if streams > _MOST_STREAMS else ""
    for figure in figures.values():
        figure.suptitle(plain(record.name + shown), x=0.01, ha="left", weight="bold")
        attribute(figure, record)
    return figures


def _panels(seen: Survey) -> tuple[Figure, dict[str, Axes]]:
    names = seen.clean.columns[:_MOST_STREAMS]
    figure, axes = new_figure(len(names), size=(10, 1.5 + 1.5 * len(names)), sharex=True)
    for name, axis in zip(names, axes, strict=True):
        axis.set_ylabel(plain(textwrap.fill(name, 18, max_lines=3)))
    return figure, dict(zip(names, axes, strict=True))


def _scale(axis: Axes, values: np.ndarray) -> None:
    """A logarithmic axis for a stream that spans orders of magnitude."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if 0 < 50 * low < high:
        axis.set_yscale("log")
        axis.tick_params(axis="y", which="minor", labelleft=False)
    elif low == 0 and high > 1000:
        axis.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(high / 1e4)))


def _overview(seen: Survey, onsets: pd.DatetimeIndex, findings: Sequence[Finding]) -> Figure:
    figure, axes = _panels(seen)
    times = seen.clean.index
    starts = np.arange(0, len(times), -(-len(times) // _COLUMNS))
    edges = date2num(times[starts].append(times[-1:] + seen.interval).tz_localize(None))
    for name, axis in axes.items():
        values = seen.clean[name].to_numpy()
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        axis.fill_between(edges[:-1], low, high, color=COLOURS["blue"], linewidth=0.6, zorder=2)
        _scale(axis, values)
        junk = np.logical_or.reduceat(seen.junk[name].to_numpy(), starts)
        own = [item for item in findings if item.stream == name and item.start is not None]
        stuck = [(item.start, item.end) for item in own if item.kind in ("flat", "ramp") and "more" not in item.message]
        spans = (edges[runs(np.isnan(low) & ~junk)], edges[runs(junk)], [date2num(span) for span in stuck])
        upright: dict[str, Any] = {"transform": axis.get_xaxis_transform()}
        for colour, pairs in zip(_SHADES.values(), spans, strict=True):
            axis.broken_barh([(a, b - a) for a, b in pairs], (0, 1), color=colour, linewidth=0.3, **upright)
        axis.vlines(date2num(onsets.tz_localize(None)), 0.9, 1, color=COLOURS["red"], linewidth=1, zorder=3, **upright)
        steps = [date2num(item.start) for item in own if item.kind == "step"]
        axis.vlines(steps, 0, 1, color="black", linestyle=":", linewidth=1, zorder=3, **upright)
        axis.set_xlim(edges[0], edges[-1])
    date_axis(axis)
    axis.set_xlabel("Time (UTC)")
    key = [
        Line2D([], [], color=COLOURS["red"], marker="|", markersize=9, linestyle="", label="onset"),
        *(Patch(color=colour, label=label) for label, colour in _SHADES.items()),
        Line2D([], [], color="black", linestyle=":", label="step"),
    ]
    figure.axes[0].legend(handles=key, loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False)
    return figure


def _stacked(seen: Survey, hours: np.ndarray, stacked: np.ndarray, findings: Sequence[Finding]) -> Figure:
    figure, axes = _panels(seen)
    for axis, rows in zip(axes.values(), stacked, strict=True):
        low, middle, high = pd.DataFrame(rows).quantile([0.25, 0.5, 0.75]).to_numpy()
        axis.fill_between(hours, low, high, step="post", color=COLOURS["sky"], alpha=0.4, linewidth=0)
        axis.step(hours, middle, where="post", color=COLOURS["blue"])
        _scale(axis, np.r_[low, high])
        axis.axvline(0, color=COLOURS["red"], linewidth=1, zorder=1)
        axis.set_xlim(hours[0], hours[-1])
    axis.set_xlabel(f"Hours from the onset (median and quartiles of {stacked.shape[1]} eruptions)")
    for item in findings:
        if item.kind == "timezone":
            colour = COLOURS["red" if item.severity == "warning" else "grey"]
            figure.axes[0].set_title(plain(textwrap.fill(item.message, 130)), loc="left", fontsize=9, color=colour)
    return figure
