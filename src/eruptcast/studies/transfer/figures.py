"""Figures of a transfer study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eruptcast.evaluation.rows import CLIMATOLOGY
from eruptcast.reporting.style import COLOURS, chance_label, date_axis, mark_onsets, new_figure, plain
from eruptcast.studies.transfer.study import TransferStudy

_MARKERS = "osD^vP*X<>"
_MOST_TIMELINES = 24


def size_figure(curve: pd.DataFrame, main: str) -> Figure:
    """Skill against the number of volcanoes in training: by pool, and for each volcano of the main pool."""
    figure, (means, each) = new_figure(1, 2, size=(11, 4.4), sharey=True)
    for place, (name, rows) in enumerate(curve.groupby("pool", sort=False)):
        found = rows.groupby("n_sources")["auc"].agg(["mean", "sem"])
        marker = _MARKERS[place % len(_MARKERS)]
        means.errorbar(found.index, found["mean"], found["sem"], marker=marker, capsize=3, label=plain(name))
    sites = curve[curve["pool"] == main].groupby("site")
    for place, (name, rows) in enumerate(sites):
        style = {"marker": _MARKERS[place % len(_MARKERS)], "markersize": 4, "linewidth": 0.9}
        each.plot(rows["n_sources"], rows["auc"], label=plain(name), **style)
    means.set(ylabel="AUC at withheld volcanoes", title="Mean of each pool, with its standard error")
    each.set_title(f"Each volcano of the pool {plain(main)}")
    means.legend(frameon=False, loc="lower right")
    if len(sites) <= _MOST_TIMELINES:
        each.legend(frameon=False, fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5))
    for axis in (means, each):
        axis.axhline(0.5, color="black", linewidth=0.8, linestyle=":")
        axis.set_xlabel("volcanoes in training")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def site_figure(aucs: pd.DataFrame, intervals: pd.DataFrame) -> Figure:
    """The AUC of each forecast (columns) at each volcano (rows), with the interval of the first where it has one."""
    figure, (axis,) = new_figure(size=(11, 1.8 + 0.36 * len(aucs)))
    rows = np.arange(len(aucs))
    axis.hlines(rows, intervals["auc_low"], intervals["auc_high"], color=COLOURS["blue"], linewidth=1)
    for place, (name, values) in enumerate(aucs.items()):
        style: dict[str, Any] = {"markersize": 6, "fillstyle": "none"} if place else {"markersize": 8}
        style |= {"color": COLOURS["grey"]} if place == aucs.shape[1] - 1 else {}  # the baseline
        shift = 0.3 * place / aucs.shape[1]
        axis.plot(values, rows + shift, _MARKERS[place % len(_MARKERS)], label=plain(name), clip_on=False, **style)
    axis.axvline(0.5, color="black", linewidth=0.8, linestyle=":")
    axis.set_yticks(rows, [plain(name) for name in aucs.index])
    axis.set(xlabel="AUC", xlim=(0, 1), ylim=(len(aucs) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=3, frameon=False, fontsize=9)
    return figure


def timelines_figure(study: TransferStudy) -> Figure:
    """Each volcano's forecast by the model that never saw it; the first of them, if there are very many."""
    tables: Mapping[str, pd.DataFrame] = study.tables[study.main]
    shown = [volcano for volcano in study.plan.volcanoes if volcano.name in tables][:_MOST_TIMELINES]
    figure, axes = new_figure(-(-len(shown) // 2), 2, size=(11, 0.9 + 0.7 * len(shown)), sharey=True)
    for axis, volcano in zip(axes, shown, strict=False):
        table = tables[volcano.name]
        times = table["time"].to_numpy("datetime64[ns]")
        axis.plot(times, table["probability"], color=COLOURS["blue"], linewidth=0.8, label="forecast")
        axis.plot(times, table[CLIMATOLOGY], color="black", linewidth=0.8, linestyle=":", label="climatology")
        axis.set_title(plain(volcano.name), fontsize=9, loc="left")
        mark_onsets(axis, volcano.data.catalogue.onsets, "eruption")
        date_axis(axis)
        axis.tick_params(labelsize=8)
        axis.xaxis.get_offset_text().set_fontsize(8)
    for axis in axes[len(shown) :]:
        axis.set_visible(False)
    axes[0].set_ylim(bottom=0)
    figure.supylabel(chance_label(study.plan.scales.horizon), fontsize=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure
