"""Figures of regimes: the timeline, the densities, the map, the vote on k, and the causal replay."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.spatial.distance import cdist

from eruptcast.data.junk import fit_junk_limits, mask_junk
from eruptcast.data.record import Record
from eruptcast.reporting.style import COLOURS, date_axis, mark_onsets, new_figure, plain
from eruptcast.studies.regimes.hindsight import Hindsight
from eruptcast.studies.regimes.map import RegimeMap
from eruptcast.studies.regimes.replay import Replay
from eruptcast.studies.regimes.som import lattice, nearest
from eruptcast.studies.regimes.windows import is_ratio

_PALETTE = [COLOURS[name] for name in ("sky", "green", "purple", "orange", "blue", "yellow")]
_PALETTE += ["#882255", "#999933", "#332288", "#44AA99"]
_MOST_ROWS, _MOST_PANELS, _MOST_LABELS = 2_000_000, 3, 30


def timeline_figure(record: Record, study: Hindsight, regimes: pd.DataFrame, causal: Replay | None) -> Figure:
    """The retrospective regimes behind the streams, and the causal ones in a strip below."""
    levels = _levels(record, study.map)
    heights = [3] * levels.shape[1] + [1] * bool(causal)
    figure, axes = new_figure(len(heights), size=(11, 1.3 + 0.65 * sum(heights)), sharex=True, height_ratios=heights)
    for axis, (name, values) in zip(axes, levels.items(), strict=False):
        _shade(axis, regimes, study.map)
        axis.plot(values.index, values, color="black", linewidth=0.8)
        axis.set(ylabel=plain(name), yscale="log" if 0 < 20 * values.min() < values.max() else "linear")
    axes[0].set_xlim(levels.index[0], study.windows.times[-1])
    axes[0].set_title("Retrospective regimes: the map and the density see the whole record", loc="left", pad=14)
    if len(regimes) <= _MOST_LABELS:
        above = {"transform": axes[0].get_xaxis_transform(), "ha": "center", "fontsize": 8}
        for row in regimes.dropna(subset="type").itertuples():
            axes[0].text(row.start + (row.end - row.start) / 2, 1.01, row.type, **above)
    if causal:
        _causal_strip(axes[-1], causal)
    return _finish(figure, axes, record)


def density_figure(record: Record, study: Hindsight) -> Figure:
    """Each cluster's share of the windows through time, and each window's own cluster."""
    figure, (shares, windows) = new_figure(2, size=(11, 4.2), sharex=True, height_ratios=[2, 1])
    times, usable = study.windows.times, study.windows.usable
    _shares(shares, times, study.reading.shares, study.map)
    shares.set_title("Retrospective density of each cluster", loc="left")
    clusters = study.reading.cluster[usable]
    windows.scatter(times[usable], clusters, marker="|", c=np.array(_colours(study.map))[clusters], linewidth=0.8)
    windows.set(ylabel="window's cluster", ylim=(-0.6, study.map.unfamiliar - 0.4), yticks=np.unique(clusters))
    return _finish(figure, [shares, windows], record)


def causal_figure(record: Record, causal: Replay) -> Figure:
    """The replay: the clusters' shares, each window's novelty, and the regimes."""
    figure, axes = new_figure(3, size=(11, 5.4), sharex=True, height_ratios=[3, 3, 1])
    tested = causal.windows.times > causal.start
    times, novelty = causal.windows.times[tested], causal.reading.novelty[tested]
    _shares(axes[0], times, causal.reading.shares[tested], causal.map)
    axes[0].set_title("One-sided density of each of the causal map's clusters", loc="left")
    axes[1].scatter(times, novelty, s=8, c=np.where(novelty > 1, "black", COLOURS["grey"]))
    axes[1].axhline(1, color="black", linewidth=0.8, linestyle=":", label="alert above")
    axes[1].set(ylabel="novelty", ylim=(0, None), xlim=(causal.start, times[-1]))
    _causal_strip(axes[2], causal)
    return _finish(figure, axes, record)


def map_figure(study: Hindsight) -> Figure:
    """The neurons' clusters, and the distances between neighbours."""
    fitted, neurons, side = study.map, np.array(study.map.neurons), study.map.settings.map_size
    winners, _ = nearest(fitted.space.points(fitted.scaled(study.windows)[study.windows.usable]), neurons)
    figure, (left, right) = new_figure(1, 2, size=(10, 4.8))
    colours, places = _colours(fitted), lattice(side)
    left.imshow(np.reshape(fitted.clusters, (side, side)), ListedColormap(colours), vmin=0, vmax=len(colours))
    for (row, column), hits in zip(places, np.bincount(winners, minlength=side**2), strict=True):
        left.text(column, row, hits, ha="center", va="center", fontsize=min(10, 70 / side))
    for name, colour in zip(fitted.names[:-1], colours, strict=False):
        left.plot([], [], "s", color=colour, label=name)
    adjacent = cdist(places, places) == 1
    spacing = (cdist(neurons, neurons) * adjacent).sum(axis=1) / adjacent.sum(axis=1)
    figure.colorbar(right.imshow(spacing.reshape(side, side), "Greys", vmin=0), shrink=0.8)
    left.set(title="Each neuron's cluster and number of windows", xticks=[], yticks=[])
    right.set(title="Mean distance to its neighbours", xticks=[], yticks=[])
    figure.legend(loc="outside upper right", ncols=6, frameon=False)
    return figure


def vote_figure(votes: pd.DataFrame) -> Figure:
    """The scores of each k."""
    titles = {
        "inertia": "Inertia (the elbow)",
        "davies_bouldin": "Davies-Bouldin (low is good)",
        "silhouette": "Silhouette (high is good)",
        "lasting": "Clusters after joining",
    }
    figure, axes = new_figure(1, len(titles), size=(11, 2.9), sharex=True)
    for axis, (score, title) in zip(axes, titles.items(), strict=True):
        axis.plot(votes["k"], votes[score], "o-")
        axis.axvline(votes["k"][votes["chosen"]].item(), color=COLOURS["grey"], linestyle=":")
        axis.set(xlabel="k", xticks=votes["k"])
        axis.set_title(title, fontsize=10)
    axes[-1].yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def _levels(record: Record, fitted: RegimeMap) -> pd.DataFrame:
    """The median in each window of the map's first streams and of DSAR, without junk."""
    assert record.streams is not None
    ratios = list(filter(is_ratio, record.streams.columns))
    names = list(dict.fromkeys([*fitted.cutter.streams[: _MOST_PANELS - bool(ratios)], *ratios[:1]]))
    streams = record.streams.iloc[:: -(-len(record.streams) // _MOST_ROWS)][names]
    return mask_junk(streams, fit_junk_limits(streams)).resample(pd.Timedelta(fitted.cutter.window)).median()


def _colours(fitted: RegimeMap) -> list[str]:
    return [_PALETTE[number % len(_PALETTE)] for number in range(fitted.unfamiliar)] + [COLOURS["red"]]


def _shade(axis: Axes, regimes: pd.DataFrame, fitted: RegimeMap, *, named: bool = True) -> None:
    colours = _colours(fitted)
    for row in regimes.sort_values("cluster").to_dict("records"):
        label = plain(row["name"]) if named else None
        axis.axvspan(row["start"], row["end"], color=colours[row["cluster"]], alpha=0.5, linewidth=0, label=label)


def _shares(axis: Axes, times: pd.DatetimeIndex, shares: np.ndarray, fitted: RegimeMap) -> None:
    for share, name, colour in zip(shares.T, fitted.names, _colours(fitted), strict=False):
        axis.plot(times, share, color=colour, linewidth=1.4, label=name)
    axis.set(ylabel="share of windows", ylim=(-0.03, 1.03))


def _causal_strip(axis: Axes, causal: Replay) -> None:
    """Its clusters are the causal map's, so each is written on the strip where there is room. Red is `unfamiliar`."""
    _shade(axis, causal.regimes[causal.regimes["cluster"] != causal.map.unfamiliar], causal.map, named=False)
    for spell in causal.unfamiliar.itertuples():
        axis.axvspan(spell.start, spell.end, color="white", linewidth=0)
        axis.axvspan(spell.start, spell.end, color=COLOURS["red"], alpha=0.5, linewidth=0, label="unfamiliar")
    shown_days = np.ptp(axis.get_xlim())
    for row in causal.regimes.to_dict("records"):
        if (row["end"] - row["start"]).days > 0.005 * len(row["name"]) * shown_days:
            axis.text(row["start"] + (row["end"] - row["start"]) / 2, 0.2, row["name"], ha="center", fontsize=7)
    axis.plot(causal.changes["flagged"], [0.8] * len(causal.changes), "v", color="black", label="change flagged")
    axis.set(ylim=(0, 1), yticks=[])
    axis.set_title(f"Causal regimes, from a map fitted before {causal.start:%Y-%m-%d}", loc="left", fontsize=10)


def _finish(figure: Figure, axes: "np.ndarray | list[Axes]", record: Record) -> Figure:
    entries: dict[str, Artist] = {}
    for axis in axes:
        if record.catalogue:
            mark_onsets(axis, record.catalogue.onsets, "eruption")
        handles, labels = axis.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    date_axis(axes[-1])
    if entries:
        figure.legend(list(entries.values()), list(entries), loc="outside upper right", ncols=7, frameon=False)
    return figure
