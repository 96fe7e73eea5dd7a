"""The figure of one stress study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eruptcast.reporting.style import COLOURS, PALE, new_figure, plain

_LINES = (
    (0, "brier_skill", "this model", "blue", "o"),
    (1, "auc", "this model", "blue", "o"),
    (1, "auc_consensus", "its forest's consensus", "orange", "s"),
)


def curve_figure(study: str, summary: pd.DataFrame, varied: str) -> Figure:
    """Means, with one standard deviation over the draws, against what was ``varied``."""
    figure, axes = new_figure(1, 2, size=(10, 3.8))
    for place, score, name, colour, marker in _LINES:
        if score in summary:
            style = {"color": COLOURS[colour], "marker": marker, "markersize": 4, "capsize": 3, "label": name}
            axes[place].errorbar(summary["case"], summary[score], summary[f"{score}_sd"], **style)
    for axis, score, chance in zip(axes, ("Brier skill", "AUC"), (0, 0.5), strict=True):
        axis.axhline(chance, color="black", linewidth=0.8, linestyle=":", label="no skill")
        axis.set(xlabel=varied.lower(), ylabel=score)
        if study == "classifier_count":
            axis.set_xscale("log")
            axis.xaxis.set_major_formatter("{x:g}")
        elif study == "training_size":
            axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure


def faults_figure(summary: pd.DataFrame) -> Figure:
    """Each fault's Brier skill, beside what the statuses said of it."""
    figure, (skill, shares) = new_figure(1, 2, size=(10, 1.4 + 0.28 * len(summary)), sharey=True)
    places, spread = np.arange(len(summary)), summary["brier_skill_sd"].fillna(0)
    skill.errorbar(summary["brier_skill"], places, xerr=spread, linestyle="", marker="o", capsize=3)
    skill.axvline(summary["brier_skill"].iloc[0], color=COLOURS["blue"], linewidth=0.8, label="with no fault")
    skill.axvline(0, color="black", linewidth=0.8, linestyle=":", label="no skill")
    skill.grid(axis="y", color="#EEEEEE")
    skill.set_yticks(places, [plain(name) for name in summary["case"]], fontsize=9)
    skill.set(xlabel="Brier skill", ylim=(len(summary) - 0.5, -0.5))
    left = np.zeros(len(summary))
    for status, colour in (("ok", COLOURS["sky"]), ("degraded", COLOURS["orange"]), ("silent", PALE)):
        shares.barh(places, summary[f"share_{status}"], left=left, color=colour, label=status)
        left = left + summary[f"share_{status}"].to_numpy()
    shares.set(xlabel="share of the test period", xlim=(0, 1))
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper right", ncols=5, frameon=False)
    return figure
