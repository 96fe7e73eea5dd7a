"""Group a map's neurons: k-means, a vote on k, and the joining of clusters that time does not tell apart."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import scipy
from threadpoolctl import ThreadpoolController

VOTED_KS = range(4, 11)
_thread_pools = cache(ThreadpoolController)


def cluster_neurons(
    neurons: np.ndarray, winners: np.ndarray, k: int | None, seed: int, join: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each neuron's cluster, and the scores of each k that was tried.

    ``winners`` is each window's neuron, and ``join`` renumbers clusters, given each window's. A neuron that won no
    window lies between clusters. It has no say, and takes the cluster of the nearest that did.
    """
    from sklearn.cluster import KMeans
    from sklearn.metrics import davies_bouldin_score, silhouette_score

    used = np.unique(neurons[np.unique(winners)], axis=0)
    stand_ins = scipy.spatial.distance.cdist(neurons, used).argmin(axis=1)
    points = np.linalg.qr((used - used.mean(axis=0)).T).R.T  # the same distances, in few dimensions
    groupings, rows = [], []
    for count in sorted({min(count, len(used)) for count in ([k] if k else VOTED_KS)}):
        with _thread_pools().limit(limits=1, user_api="openmp"):  # threads only wait for each other on so few points
            fit = KMeans(count, n_init=10, random_state=seed).fit(points)
        clusters, scorable = fit.labels_[stand_ins], 1 < count < len(used)
        groupings.append(join(clusters[winners])[clusters])
        rows.append(
            {
                "k": count,
                "inertia": fit.inertia_,
                "davies_bouldin": davies_bouldin_score(points, fit.labels_) if scorable else np.nan,
                "silhouette": silhouette_score(points, fit.labels_) if scorable else np.nan,
                "lasting": len(np.unique(groupings[-1])),
            }
        )
    scores = pd.DataFrame(rows)
    place = vote(scores)
    return groupings[place], scores.assign(chosen=scores.index == place)


def vote(scores: pd.DataFrame) -> int:
    """The row that most of elbow, Davies-Bouldin and silhouette choose; the largest k, with no majority.

    Clusters too many are joined again, but nothing parts clusters too few. So a k that leaves fewer lasting
    clusters than most others do cannot be chosen.
    """
    inertia, stands = scores["inertia"].to_numpy(), scores["lasting"] >= scores["lasting"].median()
    elbow = np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia
    merits = np.nan_to_num([elbow, -scores["davies_bouldin"], scores["silhouette"]], nan=-1e9)
    votes = np.bincount(np.where(stands, merits, -np.inf).argmax(axis=1))
    return int(np.flatnonzero(votes == votes.max())[-1])


def merge_interleaved_clusters(labels: np.ndarray, slots: np.ndarray, lags: int, least: float) -> np.ndarray:
    """A new number for each cluster, shared by those whose windows alternate in time.

    k-means cuts even a single state into k parts, and the dominant part then changes by chance. Among windows of
    two clusters that are up to ``lags`` apart, take the correlation between their labels: it is 0 for parts of one
    state, and near 1 for states that last. The pair with the lowest is joined until all reach ``least``.
    """
    count = labels.max() + 1
    members = np.eye(count)[labels]
    running = members.cumsum(axis=0)
    pairs = members.T @ (running[slots.searchsorted(slots + lags, side="right") - 1] - running)
    pairs += pairs.T
    joined = np.arange(count)
    while least > 0:
        mixing = pairs / np.maximum(pairs + pairs.diagonal(), 1)
        interleaving = np.triu(mixing + mixing.T, 1)
        if interleaving.max() <= 1 - least:
            break
        kept, gone = np.unravel_index(interleaving.argmax(), pairs.shape)
        pairs[kept] += pairs[gone]
        pairs[:, kept] += pairs[:, gone]
        pairs[gone] = pairs[:, gone] = 0
        joined[joined == gone] = kept
    return joined
