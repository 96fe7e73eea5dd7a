"""Figures of the features that a forest reads."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eruptcast.evaluation.importance import Importance
from eruptcast.forecasting.dataset import Dataset
from eruptcast.reporting.style import COLOURS, date_axis, fixed_figure, mark_onsets, plain, thinned

_FEATURES_SHOWN, _GROUPS_SHOWN, _SERIES_SHOWN = 15, 8, 4
_LEAST_WEIGHT = 0.02


def importance_figures(importance: Importance, data: Dataset) -> dict[str, Figure]:
    """The features that the forest reads most: one by one, in groups, and through the record.

    There are none if the forecast hardly leant on the forest, since they would explain nothing about it.
    """
    if importance.weight < _LEAST_WEIGHT:
        return {}
    top = importance.features.head(_FEATURES_SHOWN)
    features, axes = fixed_figure(1, 2, height=1.4 + 0.3 * len(top), left=4.3, gap=0.4)
    _bars(axes, top["feature"], top["use"], top["auc_loss"], "share of members that read it")
    groups = importance.groups.groupby("kind", sort=False).head(_GROUPS_SHOWN)
    grouped, axes = fixed_figure(1, 2, height=1.4 + 0.3 * len(groups), left=2.8, gap=0.4)
    _bars(axes, groups["kind"] + ": " + groups["name"], groups["share_of_use"], groups["auc_loss"], "share of all use")
    return {"top_features": features, "feature_groups": grouped, "feature_series": _series(top, data)}


def _bars(axes: np.ndarray, names: pd.Series, use: pd.Series, loss: pd.Series, words: str) -> None:
    places = np.arange(len(names))
    axes[0].barh(places, use, color=COLOURS["blue"])
    axes[1].barh(places, loss, color=COLOURS["orange"])
    axes[1].axvline(0, color="black", linewidth=0.8)
    for axis in axes:
        axis.locator_params(axis="x", nbins=4)
    axes[0].set_yticks(places, [plain(textwrap.shorten(name, 64, placeholder="...")) for name in names], fontsize=8)
    axes[0].set(xlabel=words, ylim=(len(names) - 0.4, -0.6))
    axes[1].set(xlabel="held-out AUC lost without it", ylim=axes[0].get_ylim(), yticks=[])


def _series(top: pd.DataFrame, data: Dataset) -> Figure:
    """One feature of each family where it can, as near twins would show the same series four times."""
    top = top[top["column"].isin(data.history.block.columns)] if data.history.block else top  # no template's column
    shown = pd.concat([top.drop_duplicates(["stream", "family"]), top]).drop_duplicates("column").head(_SERIES_SHOWN)
    figure, axes = fixed_figure(len(shown), height=0.9 + 1.4 * len(shown), gap=0.45, sharex=True)
    rows = thinned(len(data.times), 4000)
    times = data.times[rows].to_numpy("datetime64[ns]")
    for axis, name, values in zip(
        axes, shown["feature"], data.history.features(list(shown["column"]), np.arange(len(data.times))), strict=True
    ):
        axis.locator_params(axis="y", nbins=3)
        axis.plot(times, values[rows], color=COLOURS["blue"], linewidth=0.7)
        axis.set_xlim(times[0], times[-1])
        axis.set_title(plain(name), loc="right", fontsize=9, y=1)
        _without_outliers(axis, values)
        mark_onsets(axis, data.catalogue.onsets)
    date_axis(axes[-1])
    return figure


def _without_outliers(axis: Axes, values: np.ndarray) -> None:
    finite = values[np.isfinite(values)].astype(float)
    if len(finite):
        low, high = np.quantile(finite, [0.02, 0.98])
        margin = 0.5 * (high - low)
        if margin > 0:
            axis.set_ylim(max(finite.min(), low - margin) - margin / 10, min(finite.max(), high + margin) + margin / 10)
