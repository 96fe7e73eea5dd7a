"""The look that every figure shares. Figures are built without pyplot, so no window or global state is involved."""

from typing import Any

import matplotlib.dates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eruptcast.data.record import Record

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "red": "#D55E00",
    "yellow": "#F0E442",
    "grey": "#777777",
}


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (10, 4), **sharing: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of ``size`` inches, and a flat array of its axes."""
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.set_prop_cycle(color=list(COLOURS.values()))
    return figure, axes


def plain(text: object) -> str:
    """A user's text, safe from being read as TeX."""
    return str(text).replace("$", r"\$")


def date_axis(axis: Axes) -> None:
    locator = matplotlib.dates.AutoDateLocator()
    axis.xaxis.set_major_locator(locator)
    axis.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))


def attribute(figure: Figure, record: Record) -> Figure:
    """Label a figure that shows simulated data, or data that asks for credit."""
    if record.simulated:
        figure.supxlabel("SIMULATED DATA", x=0.995, ha="right", fontsize=8, color=COLOURS["red"], weight="bold")
    elif record.credit:
        figure.supxlabel(plain(record.credit), x=0.995, ha="right", fontsize=7)
    return figure


def mark_onsets(axis: Axes, onsets: pd.DatetimeIndex, label: str | None = None) -> None:
    """A line at each onset within the axis's present limits."""
    limits = axis.get_xlim()
    across = axis.get_xaxis_transform()
    axis.vlines(onsets, 0, 1, transform=across, color=COLOURS["red"], linewidth=0.9, linestyle="--", label=label or "")
    axis.set_xlim(limits)
