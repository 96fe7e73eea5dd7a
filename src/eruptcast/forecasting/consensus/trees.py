"""Class-balanced decision trees (CART; Breiman et al. 1984) on ranked features.

A backtest grows tens of thousands of small trees. These reuse the ranks that selection needs, in place of
sorting at every node, and one deep tree answers for every shallower depth of the grid.

A tree is three arrays in heap order: node ``i`` has children ``2i + 1`` and ``2i + 2``. A value above the
threshold goes right, so NaN goes left.
"""

import math

import numpy as np

from eruptcast.bits import lowest_bit
from eruptcast.compiled import kernel
from eruptcast.forecasting.consensus.splitting import best_cut, sort_sample

LEAF = -1
_ONE = np.uint64(1)
_ROWS_AT_ONCE = 2048


@kernel
def grow_trees(
    values: np.ndarray,
    ranks: np.ndarray,
    rows: np.ndarray,
    n_positive: int,
    features: np.ndarray,
    seeds: np.ndarray,
    kinds: np.ndarray,
    trees: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill in ``trees``, which start as leaves: by member, kind and node, the feature, threshold and vote.

    ``rows``, ``features``, ``seeds`` and ``kinds`` have an entry for each member. A kind is three numbers: 1 for
    entropy or 0 for Gini, how many features a node tries (or more, until one can split), and the depth.
    """
    split_on, threshold, vote = trees
    n, k, size = rows.shape[1], features.shape[1], vote.shape[2]
    n_quiet, words = n - n_positive, (n + 63) >> 6
    weight = n_quiet / n_positive
    logs = np.empty(2 * n + 3)
    for i in range(len(logs)):
        logs[i] = math.log(max(i, 1) if i < len(logs) - 1 else weight)
    nodes = np.empty((min(size // 4, n) + 2, k, words), np.uint64)
    quiet, positives, slots = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    shuffled = np.empty(k, np.int64)
    for member in range(len(rows)):
        order, place, keys, positive = sort_sample(ranks, features[member], rows[member], n_positive)
        for kind in range(kinds.shape[1]):
            entropy, n_tried, depth = kinds[member, kind, 0] == 1, kinds[member, kind, 1], kinds[member, kind, 2]
            np.random.seed(seeds[member])  # noqa: NPY002 - Numba keeps this state per thread
            for node in range(size):
                quiet[node] = positives[node] = 0
            quiet[0], positives[0], slots[0], free = n_quiet, n_positive, 0, 1
            for f in range(k):
                shuffled[f] = f
                for w in range(words):
                    nodes[0, f, w] = ~np.uint64(0) >> np.uint64(max(0, 64 * (w + 1) - n))
            for node in range((2 << depth) - 1):
                counts, slot = (quiet[node], positives[node]), slots[node]
                vote[member, kind, node] = counts[1] * n_quiet > counts[0] * n_positive
                if node >= (1 << depth) - 1 or counts[0] == 0 or counts[1] == 0:
                    continue
                best, f = (np.inf, 0, 0, 0, 0), -1
                for j in range(k):
                    if j >= n_tried and f >= 0:
                        break
                    other = np.random.randint(j, k)  # noqa: NPY002
                    shuffled[j], shuffled[other] = shuffled[other], shuffled[j]
                    if best[0] > 0:
                        cut = best_cut(nodes, slot, shuffled[j], keys, positive, counts, weight, entropy, logs, best[0])
                        if cut[0] < best[0]:
                            best, f = cut, shuffled[j]
                if f < 0:
                    continue
                _, before, after, left_q, left_p = best
                column = split_on[member, kind, node] = features[member, f]
                low, high = (
                    values[column, rows[member, order[f, before]]],
                    values[column, rows[member, order[f, after]]],
                )
                threshold[member, kind, node] = ((low if low > -1e39 else -1e39) + min(high, 1e39)) / 2
                left, right = 2 * node + 1, 2 * node + 2
                quiet[left], quiet[right] = left_q, counts[0] - left_q
                positives[left], positives[right] = left_p, counts[1] - left_p
                if left < (1 << depth) - 1:  # the children may be split in turn
                    move_left = 2 * (left_q + left_p) < counts[0] + counts[1]
                    slots[left], slots[right] = (free, slot) if move_left else (slot, free)
                    start, stop = (0, after) if move_left else (after, n)
                    _move_rows(nodes[slot], nodes[free], f, start, stop, order, place)
                    free += 1


@kernel
def _move_rows(
    parent: np.ndarray, child: np.ndarray, cut: int, start: int, stop: int, order: np.ndarray, place: np.ndarray
) -> None:
    """Move the parent's rows that lie from ``start`` to ``stop`` in the order of feature ``cut`` to the child."""
    k, words = parent.shape
    for f in range(k):
        for w in range(words):
            child[f, w] = 0
    for w in range(start >> 6, (stop + 63) >> 6):
        word = parent[cut, w] & ~np.uint64(0) << np.uint64(max(0, start - 64 * w))
        word &= ~np.uint64(0) >> np.uint64(max(0, 64 * (w + 1) - stop))
        while word:
            row = order[cut, np.uint64(64 * w + lowest_bit(word))]
            word &= word - _ONE
            for f in range(k):
                at = np.uint64(place[row, f])
                child[f, at >> np.uint64(6)] |= _ONE << (at & np.uint64(63))
    for f in range(k):
        for w in range(words):
            parent[f, w] ^= child[f, w]


@kernel
def tree_votes(
    split_on: np.ndarray,
    threshold: np.ndarray,
    vote: np.ndarray,
    depths: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """By tree, depth and row from ``start`` to ``stop``: the vote when the tree is cut off at the rising ``depths``."""
    votes = np.empty((len(vote), len(depths), stop - start), np.bool_)
    reached = np.empty(_ROWS_AT_ONCE, np.int32)  # twice a row's node, plus that node's vote
    for first in range(start, stop, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, stop - first)
        for tree in range(len(vote)):
            for i in range(count):
                reached[i] = vote[tree, 0]
            done = 0
            for d in range(len(depths)):
                # Every row visits every node, since whole vectors of rows cost less than one row's path does.
                for node in range(done, min((1 << depths[d]) - 1, vote.shape[1] // 2)):
                    if split_on[tree, node] == LEAF:
                        continue
                    column, bar = values[split_on[tree, node]][first:], np.float32(threshold[tree, node])
                    if bar > threshold[tree, node]:
                        bar = np.nextafter(bar, np.float32(-np.inf))
                    here = np.int32(2 * node + vote[tree, node])
                    left = np.int32(4 * node + 2 + vote[tree, 2 * node + 1])
                    right = np.int32(4 * node + 4 + vote[tree, 2 * node + 2])
                    for i in range(count):
                        child, now = right if column[i] > bar else left, reached[i]
                        reached[i] = child if now == here else now
                done, out = (1 << depths[d]) - 1, votes[tree, d][first - start :]
                for i in range(count):
                    out[i] = reached[i] & 1
    return votes
