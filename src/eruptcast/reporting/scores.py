"""Figures of how well a forecast ranks, and how far its probabilities can be believed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eruptcast.evaluation.baselines import CLIMATOLOGY
from eruptcast.evaluation.metrics import auc, reliability, threshold_table
from eruptcast.evaluation.verdict import baseline_words, baselines
from eruptcast.reporting.style import COLOURS, new_figure, plain

_DASHES = ("-", "--", "-.", ":")
_MOST_BARS = 8


def draw_roc(axis: Axes, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """A plain ROC curve for each named pair of labels and forecast. Each differs in dash as well as colour."""
    axis.plot([0, 1], [0, 1], color="#BBBBBB", linewidth=0.8)
    for place, (name, (labels, forecast)) in enumerate(curves.items()):
        table = threshold_table(labels, forecast)
        rates = (np.r_[0, table[f"{kind}_positive_rate"]] for kind in ("false", "true"))
        label = f"{plain(name)} ({auc(labels, forecast):.2f})"
        axis.plot(*rates, linestyle=_DASHES[place % 4], linewidth=1.3 if place else 2.2, label=label)
    axis.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1.01))
    axis.legend(title="AUC", loc="lower right", frameon=False, fontsize=9)


def roc_figure(scored: pd.DataFrame, metrics: Mapping[str, float]) -> Figure:
    figure, (curves, bars) = new_figure(1, 2, size=(11, 4.6))
    labels, rivals = scored["label"].to_numpy(), [name for name in baselines(metrics) if name != CLIMATOLOGY]
    columns = {"this model": "probability"}
    if not scored["score"].equals(scored["probability"]):
        columns["raw consensus"] = "score"
    columns |= {baseline_words(name): name for name in rivals if name.count("/") == 1 and name in scored}
    draw_roc(curves, {words: (labels, scored[column].to_numpy()) for words, column in columns.items()})

    if len(alone := [name for name in rivals if name.count("/") == 2]) == 1:  # one stream's is the best one's too
        rivals.remove(alone[0])
    rivals = sorted(rivals, key=lambda name: -metrics[f"{name}/brier_skill"])[:_MOST_BARS]
    skills = [metrics["brier_skill"], *(metrics[f"{name}/brier_skill"] for name in rivals)]
    names = ["this model", *(plain(baseline_words(name)) for name in rivals)]
    bars.barh(range(len(names)), skills, color=[COLOURS["blue"], *["#BBBBBB"] * len(rivals)], tick_label=names)
    bars.hlines(0, metrics["brier_skill_low"], metrics["brier_skill_high"], color="black", label="95% interval")
    bars.axvline(0, color="black", linewidth=0.8)
    bars.set(xlabel="Brier skill against climatology", ylim=(max(len(names), 4) - 0.5, -0.5))
    bars.legend(frameon=False, loc="lower right", fontsize=9)
    return figure


def calibration_figure(scored: pd.DataFrame) -> Figure:
    figure, (curve, counts) = new_figure(1, 2, size=(11, 4.2))
    probability = scored["probability"].to_numpy()
    bins = reliability(scored["label"].to_numpy(), probability)
    top = min(1.0, 0.02 + 1.1 * bins[["forecast", "observed"]].to_numpy().max())
    curve.plot([0, top], [0, top], color="#BBBBBB", linewidth=0.8)
    curve.plot(bins["forecast"], bins["observed"], color=COLOURS["blue"])
    sizes = 15 + 400 * bins["count"] / bins["count"].sum()
    curve.scatter(bins["forecast"], bins["observed"], sizes, color=COLOURS["blue"], clip_on=False, zorder=3)
    curve.set(xlabel="forecast probability (a larger dot holds more forecasts)", ylabel="observed frequency")
    curve.set(xlim=(0, top), ylim=(0, top))
    edges = np.linspace(0, min(1.0, 0.01 + probability.max()), 26)
    for label, (name, colour, dash) in enumerate([("quiet", "grey", "--"), ("pre-eruptive", "blue", "-")]):
        found = np.histogram(probability[scored["label"] == label], edges)[0]
        counts.stairs(found / found.sum(), edges, color=COLOURS[colour], linestyle=dash, linewidth=1.6, label=name)
    counts.set(xlabel="forecast probability", ylabel="share of those times")
    counts.legend(frameon=False)
    return figure


def ppv_figure(scored: pd.DataFrame) -> Figure:
    figure, (axis,) = new_figure(size=(11, 3.6))
    table = threshold_table(scored["label"].to_numpy(), scored["probability"].to_numpy())
    names = {
        "ppv": "alerts followed by an onset (PPV)",
        "true_positive_rate": "pre-eruptive time in alert",
        "time_in_alert": "all time in alert",
    }
    for dash, (column, name) in zip(_DASHES, names.items(), strict=False):
        axis.plot(table["threshold"], table[column], linestyle=dash, label=name)
    axis.axhline(scored["label"].mean(), color="black", linewidth=0.8, linestyle=":", label="base rate")
    axis.set(xlabel="probability threshold", ylabel="share", ylim=(0, 1.02))
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return figure
