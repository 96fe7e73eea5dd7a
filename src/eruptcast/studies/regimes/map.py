"""A fitted map: it gives any window a cluster, and follows the regime from past windows alone."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd
import scipy

from eruptcast.config.base import Moment, Settings, format_duration
from eruptcast.config.regime_map import MapSettings
from eruptcast.errors import UserError
from eruptcast.studies.regimes.clusters import cluster_neurons, merge_interleaved_clusters
from eruptcast.studies.regimes.density import NONE, confirm, density, dominant, memory, settle
from eruptcast.studies.regimes.som import fit_som, nearest
from eruptcast.studies.regimes.space import FeatureSpace
from eruptcast.studies.regimes.windows import Cutter, Windows

_RANGE_FACTOR = 1.25
_FAR_OUT = 3.0  # Tukey's outer fence, in interquartile ranges
_LEAST_BACKGROUND_SHARE = 0.1
_MOST_KERNEL_WINDOWS = 2000


@dataclass(frozen=True, eq=False)
class MapReading:
    """What a map makes of consecutive windows. The labels are NONE in a gap."""

    cluster: np.ndarray
    novelty: np.ndarray
    """Above 1, a window is unlike anything in training."""
    shares: np.ndarray
    dominant: np.ndarray
    regime: np.ndarray


class RegimeMap(Settings):
    """A self-organising map whose neurons are grouped into clusters."""

    settings: MapSettings
    cutter: Cutter
    space: FeatureSpace
    neurons: tuple[tuple[float, ...], ...]
    clusters: tuple[int, ...]
    """Each neuron's. They are numbered from the quietest to the loudest."""
    centres: tuple[tuple[float, ...], ...]
    fences: tuple[float, ...]
    """How far from its centre each cluster reaches. Passing storms that were joined to it lie beyond."""
    background: int
    farthest: float
    """The largest distance of a training window from its neuron."""
    trained_until: Moment

    @property
    def unfamiliar(self) -> int:
        """The label, after the last cluster's, of a window that fits no cluster."""
        return max(self.clusters) + 1

    @property
    def names(self) -> list[str]:
        """Of each cluster, and last of the unfamiliar windows."""
        usual = ["background" if n == self.background else f"cluster {n}" for n in range(self.unfamiliar)]
        return [*usual, "unfamiliar"]

    @property
    def shortest(self) -> int:
        """The windows that a regime needs."""
        return shortest_regime(self.settings, self.cutter)

    @property
    def bandwidth(self) -> float:
        """The density's, in windows."""
        return self.settings.bandwidth / self.cutter.window

    @property
    def memory(self) -> timedelta:
        """The stretch of streams on which the causal regime at the end of a window depends."""
        return memory(self.bandwidth, self.shortest) * self.cutter.window

    def scaled(self, windows: Windows) -> np.ndarray:
        """The windows' features, on the scale of training."""
        return self.space.scale(windows.features[list(self.space.columns)].to_numpy())

    def classify(self, windows: Windows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each window's nearest cluster, its novelty, and whether it lies beyond that cluster's fence."""
        scaled, usable = self.scaled(windows), windows.usable
        points = self.space.points(scaled)
        neuron, distance = nearest(points, np.array(self.neurons))
        novelty = np.maximum(distance / (_RANGE_FACTOR * self.farthest), self.space.outside_range(scaled))
        cluster = np.array(self.clusters)[neuron]
        beyond = (
            scipy.spatial.distance.cdist(points, self.centres)[np.arange(len(points)), cluster]
            > np.array(self.fences)[cluster]
        )
        return np.where(usable, cluster, NONE), np.where(usable, novelty, np.nan), beyond & usable

    def follow(self, windows: Windows) -> MapReading:
        """The causal reading, in which no row depends on a later one."""
        cluster, novelty, beyond = self.classify(windows)
        cluster[beyond | (novelty > 1)] = self.unfamiliar
        shares = density(cluster, self.unfamiliar + 1, self.bandwidth, causal=True)
        leading = dominant(shares)
        return MapReading(cluster, novelty, shares, leading, confirm(leading, self.shortest))

    def look_back(self, windows: Windows) -> MapReading:
        """The retrospective reading, whose density sees both ways."""
        cluster, novelty, _ = self.classify(windows)
        shares = density(cluster, self.unfamiliar, self.bandwidth, causal=False)
        leading, unlike = dominant(shares), scipy.spatial.distance.cdist(self.centres, self.centres)
        return MapReading(cluster, novelty, shares, leading, settle(leading, cluster, self.shortest, unlike))


def shortest_regime(settings: MapSettings, cutter: Cutter) -> int:
    """`min_length`, in windows."""
    return -(-settings.min_length // cutter.window)


def check_length(usable: int, settings: MapSettings, cutter: Cutter, period: str = "The record") -> None:
    """Refuse settings that so many windows with data cannot support."""
    side, window = settings.map_size, format_duration(cutter.window)
    if settings.k and settings.k >= side**2:
        raise UserError(f"regimes.k={settings.k} needs more than {side**2} neurons. Lower it, or raise map_size.")
    if settings.bandwidth > _MOST_KERNEL_WINDOWS * cutter.window:
        raise UserError(f"regimes.bandwidth is over {_MOST_KERNEL_WINDOWS:,} windows of {window}. Shorten it.")
    if usable < (fewest := max(2 * shortest_regime(settings, cutter), side**2)):
        raise UserError(
            f"{period} is too short for these settings: it has {usable:,} windows of {window} with data, and needs "
            f"{fewest:,}, for a map of {side} by {side} and two regimes of {format_duration(settings.min_length)}. "
            "Give more data, or lower regimes.window, regimes.map_size or regimes.min_length."
        )


def fit_map(windows: Windows, cutter: Cutter, settings: MapSettings, seed: int) -> tuple[RegimeMap, pd.DataFrame]:
    """Fit on the usable windows. Also returns the scores of each k."""
    slots, lags = np.flatnonzero(windows.usable), max(2, shortest_regime(settings, cutter))
    training = windows.features.iloc[slots]
    weighted = settings.weighting == "persistence"
    space = FeatureSpace.fit(training.to_numpy(), list(training.columns), slots, lags if weighted else None)
    points = space.points(space.scale(training[list(space.columns)].to_numpy()))
    neurons = fit_som(points, settings.map_size)
    winners, distances = nearest(points, neurons)
    join = partial(merge_interleaved_clusters, slots=slots, lags=lags, least=settings.min_persistence)
    clusters, scores = cluster_neurons(neurons, winners, settings.k, seed, join)

    levels = pd.Series(windows.level[slots]).groupby(clusters[winners]).agg(["median", "size"])
    levels = levels.sort_values("median", kind="stable")
    common = levels["size"] >= min(_LEAST_BACKGROUND_SHARE * len(slots), levels["size"].max())
    clusters = levels.index.get_indexer(clusters)
    centres, fences = zip(*(_core(points[clusters[winners] == n]) for n in range(len(levels))), strict=True)
    fitted = RegimeMap(
        settings=MapSettings(**{name: getattr(settings, name) for name in MapSettings.model_fields}),
        cutter=cutter,
        space=space,
        neurons=neurons.tolist(),
        clusters=clusters.tolist(),
        centres=centres,
        fences=fences,
        background=int(common.argmax()),
        farthest=max(float(distances.max()), 1e-6),
        trained_until=windows.times[slots[-1]].to_pydatetime(),
    )
    return fitted, scores


def _core(points: np.ndarray) -> tuple[list[float], float]:
    """A cluster's centre and fence."""
    centre = np.median(points, axis=0)
    lower, upper = np.quantile(np.linalg.norm(points - centre, axis=1), [0.25, 0.75])
    return centre.tolist(), float(upper + _FAR_OUT * (upper - lower))
