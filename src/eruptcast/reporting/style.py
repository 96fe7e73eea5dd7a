"""The look that every figure shares. Figures are built without pyplot, so no window or global state is involved."""

import io
from datetime import timedelta
from typing import Any

import matplotlib.dates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eruptcast.data.record import Record
from eruptcast.words import duration_words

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
PALE, WIDTH = "#BBBBBB", 10
_UNITS = (("years", 8766.0), ("days", 24.0), ("hours", 1.0), ("minutes", 1 / 60))


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (WIDTH, 4), **sharing: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of ``size`` inches that lays itself out, and a flat array of its axes."""
    return _with_axes(NotebookFigure(figsize=size, dpi=110, layout="constrained"), rows, columns, **sharing)


def fixed_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    height: float,
    left: float = 0.8,
    bottom: float = 0.7,
    gap: float = 0.6,
    **sharing: Any,
) -> tuple[Figure, np.ndarray]:
    """As `new_figure`, but with margins and gaps given in inches, so that it draws in half the time.

    There is room above the axes for `legend_above`.
    """
    right, top = 0.2, 0.4
    across, down = WIDTH - left - right - gap * (columns - 1), height - top - bottom - gap * (rows - 1)
    grid = {"left": left / WIDTH, "right": 1 - right / WIDTH, "bottom": bottom / height, "top": 1 - top / height}
    grid |= {"wspace": gap * columns / across, "hspace": gap * rows / down}
    return _with_axes(NotebookFigure(figsize=(WIDTH, height), dpi=110), rows, columns, gridspec_kw=grid, **sharing)


def _with_axes(figure: Figure, rows: int, columns: int, **options: Any) -> tuple[Figure, np.ndarray]:
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.set_prop_cycle(color=list(COLOURS.values()))
    return figure, axes


def legend_above(axis: Axes, note: str = "") -> None:
    """The legend in one line at the top right of ``axis``, and a note at the top left."""
    axis.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, ncols=6, frameon=False, fontsize=9)
    axis.text(0, 1.02, note, transform=axis.transAxes, va="bottom", fontsize=9)


def chance_label(horizon: timedelta) -> str:
    """The label of an axis of probabilities."""
    return f"chance of an onset within {duration_words(horizon)}"


def time_unit(hours: float) -> tuple[str, float]:
    """The name, and the length in hours, of a unit that suits a span of so many hours."""
    return next((unit for unit in _UNITS if hours >= 3 * unit[1]), _UNITS[-1])


def thinned(count: int, most: int = 1500) -> np.ndarray:
    """The positions of at most ``most`` evenly spread points out of ``count``, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def plain(text: object) -> str:
    """A user's text, safe from being read as TeX."""
    return str(text).replace("$", r"\$")


def date_axis(axis: Axes) -> None:
    """Short labels for an x axis of times."""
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


def mark_onsets(axis: Axes, onsets: pd.DatetimeIndex, label: str | None = None, colour: str = COLOURS["red"]) -> None:
    """A line at each onset within the axis's present limits. Hundreds of them are drawn as a rug instead."""
    limits = axis.get_xlim()
    places = matplotlib.dates.date2num(onsets.to_numpy("datetime64[ns]"))
    places = places[(places >= limits[0]) & (places <= limits[1])]
    height, dash = (1, "--") if len(places) <= 100 else (0.05, "-")
    broken = np.tile([0, height, np.nan], len(places))  # one line with breaks is far cheaper than a line for each
    style: dict[str, Any] = {"color": colour, "linewidth": 0.9, "linestyle": dash, "label": label or ""}
    axis.plot(places.repeat(3), broken, transform=axis.get_xaxis_transform(), scaley=False, **style)
    axis.set_xlim(limits)
