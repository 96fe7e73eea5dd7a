"""From each window's cluster to regimes, in hindsight or as they would have been known.

Labels are one to a window, on a regular grid, with NONE in the gaps. Lengths are counted in windows.
"""

from itertools import pairwise

import numpy as np
import scipy

NONE = -1
_BANDWIDTHS = 3


def reach(bandwidth: float) -> int:
    """How many other windows the kernel covers on one side."""
    return int(np.ceil(_BANDWIDTHS * bandwidth))


def density(labels: np.ndarray, count: int, bandwidth: float, *, causal: bool) -> np.ndarray:
    """Each cluster's share of the windows near each, weighted by count under one Gaussian kernel. NaN in a gap."""
    offsets = np.arange(-reach(bandwidth), reach(bandwidth) + 1)
    kernel = np.exp(-((offsets / bandwidth) ** 2) / 2) * ((offsets >= 0) | (not causal))
    weights = scipy.ndimage.convolve1d(
        (labels[:, None] == np.arange(count)).astype(float), kernel, axis=0, mode="constant"
    )
    return weights / np.where(labels == NONE, np.nan, weights.sum(axis=1))[:, None]


def dominant(shares: np.ndarray) -> np.ndarray:
    """The cluster with the largest share at each window."""
    return np.where(np.isnan(shares[:, 0]), NONE, np.nan_to_num(shares).argmax(axis=1))


def runs(labels: np.ndarray, gap: int) -> list[np.ndarray]:
    """The places of each run of one label. A run passes over fewer than ``gap`` missing windows."""
    present = np.flatnonzero(labels != NONE)
    cuts = np.flatnonzero((np.diff(labels[present]) != 0) | (np.diff(present) > gap)) + 1
    return np.split(present, cuts) if len(present) else []


def settle(leading: np.ndarray, clusters: np.ndarray, shortest: int, unlike: np.ndarray) -> np.ndarray:
    """Each window's regime in hindsight, from its dominant cluster.

    A run of under ``shortest`` windows goes to the neighbour whose cluster is least ``unlike`` its own, shortest
    first. One that touches a long gap or an end of the record may be the edge of anything, and is no regime.
    """
    regimes = np.full(len(leading), NONE)
    for stretch in runs(np.where(leading == NONE, NONE, 0), shortest):
        labels = _sharpen(leading[stretch], clusters[stretch])
        while True:
            edges = np.r_[0, np.flatnonzero(np.diff(labels)) + 1, len(labels)]
            inner = np.diff(edges)[1:-1]
            if not len(inner) or inner.min() >= shortest:
                break
            start, stop = edges[inner.argmin() + 1 :][:2]
            neighbours = labels[[start - 1, stop]]
            labels[start:stop] = neighbours[unlike[labels[start], neighbours].argmin()]
        for start, stop in pairwise(edges):
            if stop - start >= shortest:
                regimes[stretch[start:stop]] = labels[start]
    return regimes


def _sharpen(leading: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Move each change to where most windows agree with their side. The density alone puts it nearer to any gap."""
    edges, labels = np.r_[0, np.flatnonzero(np.diff(leading)) + 1, len(leading)], leading.copy()
    start = 0
    for edge, stop in pairwise(edges[1:]):
        old, new, between = leading[edge - 1], leading[edge], clusters[start:stop]
        agreeing = np.r_[0, ((between == old).astype(int) - (between == new)).cumsum()]
        best = start + np.flatnonzero(agreeing == agreeing.max())
        cut = best[np.abs(best - edge).argmin()]
        labels[start:cut], labels[cut:stop], start = old, new, cut
    return labels


def confirm(leading: np.ndarray, shortest: int) -> np.ndarray:
    """Each window's regime as known at its end, from `memory` windows of dominant clusters and no more.

    A cluster is confirmed once it has dominated the last ``shortest`` windows that hold data, within twice that
    span. There is no regime while another dominates, but one that returns within ``shortest`` needs no confirming.
    """
    places, confirmed = np.arange(len(leading)), np.full(len(leading), NONE)
    for run in runs(leading, shortest):
        ends = run[shortest - 1 :]
        confirmed[ends[ends - run[: len(ends)] < 2 * shortest]] = leading[run[0]]
    last = np.maximum.accumulate(np.where(confirmed == NONE, -shortest - 1, places))
    return np.where((places - last <= shortest) & (leading == confirmed[last.clip(0)]), leading, NONE)


def memory(bandwidth: float, shortest: int) -> int:
    """The windows on which a causal regime depends, its own included."""
    return reach(bandwidth) + 3 * shortest
