"""Figures of how well a forecast ranks, and how far its probabilities can be believed."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eruptcast.evaluation.metrics import auc, reliability, threshold_table
from eruptcast.evaluation.rows import CLIMATOLOGY, scored_rows
from eruptcast.evaluation.verdict import baseline_words, best_baseline, rivals
from eruptcast.reporting.style import COLOURS, PALE, date_axis, fixed_figure, legend_above, plain, thinned

_DASHES = ("-", "--", "-.", ":")
_MOST_BARS = 8


def draw_roc(axis: Axes, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """A plain ROC curve for each named pair of labels and forecast. Each differs in dash as well as colour."""
    axis.plot([0, 1], [0, 1], color=PALE, linewidth=0.8)
    for place, (name, (labels, forecast)) in enumerate(curves.items()):
        table = _thinned_thresholds(labels, forecast)
        rates = (np.r_[0, table[f"{kind}_positive_rate"]] for kind in ("false", "true"))
        label = f"{plain(name)} ({auc(labels, forecast):.2f})"
        axis.plot(*rates, linestyle=_DASHES[place % 4], linewidth=1.3 if place else 2.2, label=label)
    axis.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1.01))
    axis.legend(title="AUC", loc="lower right", frameon=False, fontsize=9)


def roc_figure(scored: pd.DataFrame, metrics: Mapping[str, float]) -> Figure:
    """The ROC curves, and the Brier skills, of a forecast and its baselines."""
    figure, (curves, bars) = fixed_figure(1, 2, height=4.6, gap=1.6)
    labels, others = scored["label"].to_numpy(), [name for name in rivals(metrics) if name != CLIMATOLOGY]
    columns = {"this forecast": "probability"}
    columns |= {baseline_words(name): name for name in others if name.count("/") == 1 and name in scored}
    draw_roc(curves, {words: (labels, scored[column].to_numpy()) for words, column in columns.items()})

    if len(alone := [name for name in others if name.count("/") == 2]) == 1:  # one stream's is the best one's too
        others = [name for name in others if name != alone[0].rpartition("/")[0]]
    others = sorted(others, key=lambda name: -metrics[f"{name}/brier_skill"])[:_MOST_BARS]
    skills = [metrics["brier_skill"], *(metrics[f"{name}/brier_skill"] for name in others)]
    names = ["this forecast", *(plain(textwrap.fill(baseline_words(name), 18, max_lines=2)) for name in others)]
    bars.barh(range(len(names)), skills, color=[COLOURS["blue"], *[PALE] * len(others)], tick_label=names)
    if "brier_skill_low" in metrics:
        bars.hlines(0, metrics["brier_skill_low"], metrics["brier_skill_high"], color="black", label="95% interval")
        legend_above(bars)
    bars.axvline(0, color="black", linewidth=0.8)
    bars.set(xlabel="Brier skill", ylim=(max(len(names), 4) - 0.5, -0.5))
    bars.tick_params(axis="y", labelsize=9)
    bars.locator_params(axis="x", nbins=5)
    return figure


def calibration_figure(scored: pd.DataFrame) -> Figure:
    """The reliability curve, and the forecasts that quiet and pre-eruptive times got."""
    figure, (curve, counts) = fixed_figure(1, 2, height=4.2, gap=0.9)
    probability = scored["probability"].to_numpy()
    bins = reliability(scored["label"].to_numpy(), probability)
    top = min(1.0, 0.02 + 1.1 * bins[["forecast", "observed"]].to_numpy().max())
    curve.plot([0, top], [0, top], color=PALE, linewidth=0.8)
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
    legend_above(counts)
    return figure


def ppv_figure(scored: pd.DataFrame) -> Figure:
    """What an alert at each threshold would have meant."""
    figure, (axis,) = fixed_figure(height=3.6)
    table = _thinned_thresholds(scored["label"].to_numpy(), scored["probability"].to_numpy())
    names = {
        "ppv": "time in alert that is pre-eruptive",
        "true_positive_rate": "pre-eruptive time in alert",
        "time_in_alert": "all time in alert",
    }
    for dash, (column, name) in zip(_DASHES, names.items(), strict=False):
        axis.plot(table["threshold"], table[column], linestyle=dash, label=name)
    axis.axhline(scored["label"].mean(), color="black", linewidth=0.8, linestyle=":", label="base rate")
    axis.set(xlabel="probability threshold", ylabel="share", ylim=(0, 1.02))
    legend_above(axis)
    return figure


def folds_figure(table: pd.DataFrame, metrics: Mapping[str, float]) -> Figure:
    """The Brier skill of each fold, and of the test so far, beside the best baseline's."""
    scored, rival = scored_rows(table), best_baseline(metrics)
    columns = dict.fromkeys(["probability", CLIMATOLOGY, rival])
    errors = scored[list(columns)].sub(scored["label"], axis=0).pow(2).groupby(scored["fold"]).sum()
    ends = scored.groupby("fold")["time"].max().to_numpy("datetime64[ns]")
    each, so_far = (1 - sums.div(sums[CLIMATOLOGY], axis=0) for sums in (errors, errors.cumsum()))
    figure, (axis,) = fixed_figure(height=3.6)
    axis.axhline(0, color="black", linewidth=0.8)
    axis.plot(ends, each["probability"].clip(-1), "o", color=COLOURS["sky"], markersize=4, label="each fold")
    axis.plot(ends, so_far["probability"].clip(-1), color=COLOURS["blue"], linewidth=2, label="the test so far")
    if rival != CLIMATOLOGY:
        words = plain(f"{baseline_words(rival)}, so far")
        axis.plot(ends, so_far[rival].clip(-1), color=COLOURS["orange"], linestyle="--", label=words)
    axis.set(ylabel="Brier skill")
    date_axis(axis)
    legend_above(axis)
    return figure


def _thinned_thresholds(labels: np.ndarray, forecast: np.ndarray) -> pd.DataFrame:
    table = threshold_table(labels, forecast)
    return table.iloc[thinned(len(table))]
