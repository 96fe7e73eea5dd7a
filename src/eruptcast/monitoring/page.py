"""The duty officer's page."""

import io
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pandas as pd

from eruptcast.data.record import Record
from eruptcast.forecasting.table import OK
from eruptcast.monitoring.events import age_words
from eruptcast.reporting.pages import render_page
from eruptcast.reporting.style import COLOURS, attribute, date_axis, mark_onsets, new_figure, plain

_STEPS_SHOWN, _MOST_STREAMS, _MOST_POINTS = 168, 6, 3000


@dataclass(frozen=True, eq=False)
class Status:
    record: Record
    now: pd.Timestamp
    replay: bool
    valid_for: timedelta
    step: timedelta
    problem: str | None
    """Why there is no current forecast, if the data is stale or cannot be read."""
    data_age: timedelta | None
    champion: pd.DataFrame
    challenger: pd.DataFrame
    context: str
    alert_open: bool
    drivers: pd.DataFrame | None
    events: pd.DataFrame
    notes: list[str]


def render_status(status: Status) -> str:
    return render_page(
        "status.html",
        title=status.record.name,
        simulated=status.record.simulated,
        credit=status.record.credit,
        status=status,
        latest=_current(status.champion, status),
        shadow=_current(status.challenger, status),
        data_age="unknown" if status.data_age is None else age_words(status.data_age),
        expires_ms=int((pd.Timestamp.now("UTC") + status.valid_for).timestamp() * 1000),
        nonce=secrets.token_hex(8),
        image=_recent(status),
    )


def _current(issued: pd.DataFrame, status: Status) -> dict[Any, Any] | None:
    """The last row, unless it is too old to show as the present."""
    if status.problem or issued.empty or status.now - issued["time"].iloc[-1] > status.valid_for + status.step:
        return None
    row = issued.iloc[-1].dropna().to_dict()
    return row | {"ok": row["status"] == OK}


def _recent(status: Status) -> bytes | None:
    streams, issued = status.record.streams, status.champion
    if streams is None or not len(streams) or issued.empty:
        return None
    end = min(status.now, streams.index[-1] + _STEPS_SHOWN // 4 * status.step)
    start = end - _STEPS_SHOWN * status.step
    streams = streams.loc[start:].iloc[:, :_MOST_STREAMS]
    streams = streams.iloc[:: max(1, len(streams) // _MOST_POINTS)]
    figure, axes = new_figure(1 + streams.shape[1], size=(10, 2 + 1.1 * streams.shape[1]), sharex=True)
    shown = "regime" if "regime" in issued else "probability"
    for role, table, colour, dash in (
        ("champion", issued, "blue", "-"),
        ("challenger", status.challenger, "grey", "--"),
    ):
        if len(table := table[table["time"] >= start]):
            style = {"color": COLOURS[colour], "linestyle": dash, "marker": ".", "markersize": 2, "label": role}
            axes[0].plot(table["time"], pd.to_numeric(table[shown], errors="coerce"), **style)
    if "base_rate" in issued:
        axes[0].axhline(issued["base_rate"].iloc[-1], color="black", linewidth=0.8, linestyle=":", label="base rate")
        axes[0].set_ylim(bottom=0)
    axes[0].set(ylabel=shown, xlim=(start, end))
    for axis, (name, values) in zip(axes[1:], streams.items(), strict=True):
        axis.plot(streams.index, values, color=COLOURS["blue"], linewidth=0.7)
        axis.set_ylabel(plain(name), fontsize=9)
        if 0 < 50 * values.min() < values.max():
            axis.set_yscale("log")
    for axis in axes if status.record.catalogue else ():
        mark_onsets(axis, status.record.catalogue.onsets, "eruption")  # type: ignore[union-attr]
    date_axis(axes[-1])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    attribute(figure, status.record).savefig(image := io.BytesIO(), format="png")
    return image.getvalue()
