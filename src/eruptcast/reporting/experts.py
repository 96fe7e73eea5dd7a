"""The experts of a mixture: how each did alone, and how far it was trusted."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eruptcast.evaluation.rows import EXPERT, WEIGHT, columns_of, issued_rows
from eruptcast.reporting.style import COLOURS, PALE, date_axis, fixed_figure, plain

_MOST_BANDS, _MOST_POINTS = 7, 600


def expert_words(name: str) -> str:
    """An expert's name as a reader would say it."""
    kind, _, stream = name.partition("/")
    return kind.replace("_", " ") + (f": {stream}" if stream else "")


def expert_table(table: pd.DataFrame, metrics: Mapping[str, float]) -> pd.DataFrame:
    """`expert`, its own `brier_skill`, and its `mean_weight` and `last_weight`, from the most trusted down."""
    weights = _weights(table)
    names = [column.removeprefix(EXPERT) for column in columns_of(table, EXPERT)]
    skills = pd.Series({name: metrics.get(f"{EXPERT}{name}/brier_skill", np.nan) for name in names}, dtype=float)
    found = pd.DataFrame({"brier_skill": skills, "mean_weight": weights.mean(), "last_weight": weights.iloc[-1]})
    return found.sort_values("mean_weight", ascending=False).rename_axis("expert").reset_index()


def weights_figure(table: pd.DataFrame) -> Figure:
    """The weights through time, stacked. The lightest experts share one band."""
    weights = _weights(table)
    names = list(weights.mean().sort_values(ascending=False).index)
    bands = {textwrap.shorten(expert_words(name), 38, placeholder="..."): [name] for name in names[:_MOST_BANDS]}
    colours = [*list(COLOURS.values())[: len(bands)], PALE]
    if names[_MOST_BANDS:]:
        bands["the other experts"] = names[_MOST_BANDS:]
    means = weights.reset_index().groupby(np.arange(len(weights)) // -(-len(weights) // _MOST_POINTS)).mean()
    figure, (axis,) = fixed_figure(height=4.2, bottom=1.3)
    heights = [means[members].sum(axis=1) for members in bands.values()]
    times = means["time"].to_numpy("datetime64[ns]")
    drawn = axis.stackplot(times, heights, colors=colours, edgecolor="white", linewidth=0.3)
    axis.set(ylabel="share of the weight", ylim=(0, 1))
    axis.margins(x=0)
    date_axis(axis)
    labels = [plain(name) for name in bands]
    figure.legend(drawn, labels, loc="lower center", bbox_to_anchor=(0.5, 0.03), ncols=3, frameon=False, fontsize=9)
    return figure


def _weights(table: pd.DataFrame) -> pd.DataFrame:
    weights = issued_rows(table).set_index("time")[columns_of(table, WEIGHT)].fillna(0)
    return weights.rename(columns=lambda column: column.removeprefix(WEIGHT))
