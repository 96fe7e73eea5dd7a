"""The figure of one robustness study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from eruptcast.reporting.style import COLOURS, new_figure, plain

_AXES = {"auc": "AUC", "brier_skill": "Brier skill", "share_forecast": "share of times with a forecast"}
_CASES = {"training_size": "training eruptions", "classifier_count": "classifiers", "interval": "sampling interval"}


def stress_figure(study: str, summary: pd.DataFrame) -> Figure:
    """Means, with one standard deviation over the draws."""
    if study == "faults":
        return _faults(summary)
    figure, axes = new_figure(1, 2, size=(11, 3.8))
    lines = [(0, "auc", "this model", "blue", "o"), (0, "auc_consensus", "raw consensus", "orange", "s")]
    for place, score, name, colour, marker in [*lines, (1, "brier_skill", "this model", "blue", "o")]:
        if score in summary:
            style = {"color": COLOURS[colour], "marker": marker, "markersize": 4, "capsize": 3, "label": name}
            axes[place].errorbar(summary["case"], summary[score], summary[f"{score}_sd"], **style)
    for axis, score, chance in zip(axes, _AXES, (0.5, 0), strict=False):
        axis.axhline(chance, color="black", linewidth=0.8, linestyle=":", label="no skill")
        axis.set(xlabel=_CASES[study], ylabel=_AXES[score])
        if study == "classifier_count":
            axis.set_xscale("log")
            axis.xaxis.set_major_formatter(ScalarFormatter())
        elif study == "training_size":
            axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure


def _faults(summary: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, 3, size=(11, 1 + 0.28 * len(summary)), sharey=True)
    places = np.arange(len(summary))
    for axis, (score, words) in zip(axes, _AXES.items(), strict=True):
        values, spread = summary[score], summary[f"{score}_sd"].fillna(0)
        axis.errorbar(values, places, xerr=spread, linestyle="", marker="o", capsize=3)
        axis.axvline(values.iloc[0], color="black", linewidth=0.8, linestyle=":")
        axis.set_xlabel(words)
        axis.grid(axis="y", color="#EEEEEE")
        for place in places[values.isna()]:
            axis.text(0.02, place, "no score", transform=axis.get_yaxis_transform(), va="center", fontsize=8)
    axes[0].set_yticks(places, [plain(name) for name in summary["case"]], fontsize=9)
    axes[0].set_ylim(len(summary) - 0.5, -0.5)
    return figure
