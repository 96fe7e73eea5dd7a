"""Class-balanced decision trees (CART; Breiman et al. 1984) on ranked features.

A backtest grows tens of thousands of small trees. These reuse the ranks that selection needs, in place of
sorting at every node, and one deep tree answers for every shallower depth of the grid.

A tree is three arrays in heap order: node ``i`` has children ``2i + 1`` and ``2i + 2``. A value above the
threshold goes right, so NaN goes left.
"""

import math

import numpy as np

from eruptcast.compiled import kernel

LEAF = -1
_TIED = 2


@kernel
def sort_sample(ranks: np.ndarray, features: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each feature, the sample in rising order: its position in ``rows``, its rank, and its label if untied."""
    ordered = np.empty((len(features), len(rows), 3), np.int32)
    ends = np.empty(ranks.shape[1] + 1, np.int32)
    for f in range(len(features)):
        rank, out = ranks[features[f]], ordered[f]
        for r in range(len(ends)):
            ends[r] = 0
        for row in rows:
            ends[rank[row] + 1] += 1
        for r in range(1, len(ends)):
            ends[r] += ends[r - 1]
        for i in range(len(rows)):
            r = rank[rows[i]]
            out[ends[r], 0], out[ends[r], 1], out[ends[r], 2] = i, r, labels[i]
            ends[r] += 1
        for i in range(1, len(rows)):
            if out[i, 1] == out[i - 1, 1]:
                out[i, 2] = out[i - 1, 2] = _TIED
    return ordered


@kernel
def _impurity(quiet: float, positive: float, entropy: bool) -> float:
    """A node's impurity times its weight."""
    if quiet == 0 or positive == 0:
        return 0.0
    if entropy:
        share = positive / (quiet + positive)
        return -positive * math.log(share) - quiet * math.log(1 - share)
    return quiet * positive / (quiet + positive)


@kernel
def _best_split(
    ordered: np.ndarray, labels: np.ndarray, n_positive: int, weight: float, entropy: bool
) -> tuple[float, int]:
    """The lowest impurity of a cut in one node's sorted rows, and how many rows lie left of it."""
    best, cut, left, n = np.inf, 0, 0, len(ordered)
    for i in range(1, n):
        left += labels[ordered[i - 1, 0]]
        kind = ordered[i, 2]
        # The best cut never lies between two rows of one class (Fayyad and Irani 1992).
        if (kind != ordered[i - 1, 2] or kind == _TIED) and ordered[i, 1] != ordered[i - 1, 1]:
            right = n_positive - left
            impurity = _impurity(i - left, left * weight, entropy) + _impurity(n - i - right, right * weight, entropy)
            if impurity < best:
                best, cut = impurity, i
    return best, cut


@kernel
def grow_tree(
    values: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    sample: np.ndarray,
    depth: int,
    entropy: bool,
    n_tried: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's feature, threshold and vote. A node tries ``n_tried`` features, or more until one can split."""
    np.random.seed(seed)  # noqa: NPY002 - Numba keeps this state per thread
    size, k = 2 ** (depth + 1) - 1, len(features)
    split_on, threshold, vote = np.full(size, LEAF, np.int32), np.zeros(size), np.zeros(size, np.bool_)
    start, stop = np.zeros(size, np.int64), np.zeros(size, np.int64)
    stop[0] = len(rows)
    ordered, spare = sample.copy(), np.empty((len(rows), 3), np.int32)
    goes_right, shuffled = np.zeros(len(rows), np.bool_), np.arange(k)
    all_positive = 0
    for label in labels:
        all_positive += label
    all_quiet = len(rows) - all_positive
    for node in range(size):
        a, b = start[node], stop[node]
        n_positive = 0
        for i in range(a, b):
            n_positive += labels[ordered[0, i, 0]]
        vote[node] = n_positive * all_quiet > (b - a - n_positive) * all_positive
        if 2 * node + 2 >= size or n_positive == 0 or n_positive == b - a:
            continue
        best, best_f, best_cut = np.inf, -1, 0
        for j in range(k):
            if j >= n_tried and best_f >= 0:
                break
            other = np.random.randint(j, k)  # noqa: NPY002
            shuffled[j], shuffled[other] = shuffled[other], shuffled[j]
            impurity, cut = _best_split(
                ordered[shuffled[j], a:b], labels, n_positive, all_quiet / all_positive, entropy
            )
            if impurity < best:
                best, best_f, best_cut = impurity, shuffled[j], a + cut
        if best_f < 0:
            continue
        column = values[features[best_f]]
        low, high = column[rows[ordered[best_f, best_cut - 1, 0]]], column[rows[ordered[best_f, best_cut, 0]]]
        split_on[node] = features[best_f]
        threshold[node] = ((low if low > -1e39 else -1e39) + min(high, 1e39)) / 2
        start[2 * node + 1], stop[2 * node + 1] = a, best_cut
        start[2 * node + 2], stop[2 * node + 2] = best_cut, b
        for i in range(a, b):
            goes_right[ordered[best_f, i, 0]] = i >= best_cut
        for f in range(k if 4 * node + 4 < size else 1):  # leaves only need counting, in one order
            _partition(ordered[f, a:b], goes_right, spare)
    return split_on, threshold, vote


@kernel
def _partition(ordered: np.ndarray, goes_right: np.ndarray, spare: np.ndarray) -> None:
    n_left = n_right = 0
    for i in range(len(ordered)):
        position, rank, kind = ordered[i, 0], ordered[i, 1], ordered[i, 2]
        ordered[n_left, 0], ordered[n_left, 1], ordered[n_left, 2] = position, rank, kind
        spare[n_right, 0], spare[n_right, 1], spare[n_right, 2] = position, rank, kind
        n_right += goes_right[position]
        n_left += 1 - goes_right[position]
    for i in range(n_right):
        for part in range(3):
            ordered[n_left + i, part] = spare[i, part]


@kernel
def tree_votes(
    split_on: np.ndarray,
    threshold: np.ndarray,
    vote: np.ndarray,
    depths: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """A tree's vote on each row, when it is cut off at each of the rising ``depths``."""
    votes = np.empty((len(depths), len(rows)), np.bool_)
    for i in range(len(rows)):
        node = level = 0
        for d in range(len(depths)):
            while level < depths[d] and split_on[node] != LEAF:
                node = 2 * node + 1 + (values[split_on[node], rows[i]] > threshold[node])
                level += 1
            votes[d, i] = vote[node]
    return votes
