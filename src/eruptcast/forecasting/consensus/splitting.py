"""The best cut of a tree's node in one feature.

A member's sample is sorted once for each feature. A node is then a bitset over each of these orders, so 64 rows
are counted at once. Impurity is concave in the counts left of a cut, so the counts at the two ends of a word bound
every cut inside it, and most words are passed over.
"""

import math

import numpy as np

from eruptcast.bits import count_bits, highest_bit, lowest_bit
from eruptcast.compiled import kernel

_TIED = 2
_SLACK = 1e-8
"""More than the rounding error of an impurity, so that a bound never hides the best cut."""
_ONE = np.uint64(1)
_FEW_PLACES, _FEW_ROWS = np.uint64(2**16 - 1), 8


@kernel
def sort_sample(
    ranks: np.ndarray, features: np.ndarray, rows: np.ndarray, n_positive: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Order a sample, whose pre-eruptive rows come first, by each feature's 16-bit ranks.

    Returns by feature and place, which of ``rows`` lies there; by row and feature, its place; by feature and place,
    four times the rank, plus the label if the rank is untied; and by feature, the pre-eruptive places as bits.
    """
    k, n = len(features), len(rows)
    order, place, keys = np.empty((k, n), np.uint16), np.empty((n, k), np.uint16), np.empty((k, n), np.uint32)
    positive = np.empty((k, (n + 63) >> 6), np.uint64)
    given, halfway, starts = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(512, np.uint32)
    for f in range(k):
        for digit in range(512):
            starts[digit] = 0
        for i in range(n):  # a radix sort, by the low byte and then the high one
            rank = ranks[features[f], np.uint64(rows[i])]
            given[i] = rank << 16 | i
            starts[rank & 255] += 1
            starts[256 + (rank >> 8)] += 1
        low = high = 0
        for digit in range(256):
            starts[digit], low = low, low + starts[digit]
            starts[256 + digit], high = high, high + starts[256 + digit]
        for i in range(n):
            digit = given[i] >> 16 & 255
            halfway[starts[digit]] = given[i]
            starts[digit] += 1
        for i in range(n):
            digit = 256 + (halfway[i] >> 24)
            given[starts[digit]] = halfway[i]
            place[halfway[i] & 65535, f] = starts[digit]
            starts[digit] += 1
        for i in range(n):
            order[f, i] = given[i] & 65535
            keys[f, i] = given[i] >> 16 << 2 | (given[i] & 65535 < n_positive)
        for w in range(positive.shape[1]):
            word = np.uint64(0)
            for bit in range(np.uint64(min(64, n - 64 * w))):
                word |= np.uint64(keys[f, np.uint64(64 * w) + bit] & 1) << bit
            positive[f, w] = word
        for i in range(n - 1):
            keys[f, i] |= _TIED * (given[i] >> 16 == given[i + 1] >> 16)
        for i in range(n - 1):
            keys[f, i + 1] |= _TIED * (given[i] >> 16 == given[i + 1] >> 16)
    return order, place, keys, positive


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
def _least_impurity(quiet: int, positive: int, weight: float, entropy: bool, logs: np.ndarray) -> float:
    """A close lower bound on `_impurity`, from a table of the logarithms of whole numbers and, last, of ``weight``."""
    mass = positive * weight
    if not entropy:
        return quiet * mass / (quiet + mass + 1e-300)
    near = np.int64(quiet + mass + 0.5)  # x log x lies above its tangent there
    whole = (quiet + mass) * (logs[np.uint64(near)] + 1) - max(near, 1)
    return max(0.0, whole - quiet * logs[np.uint64(quiet)] - mass * (logs[np.uint64(positive)] + logs[len(logs) - 1]))


@kernel
def best_cut(
    nodes: np.ndarray,
    slot: int,
    f: int,
    keys: np.ndarray,
    positive: np.ndarray,
    counts: tuple[int, int],
    weight: float,
    entropy: bool,
    logs: np.ndarray,
    best: float,
) -> tuple[float, int, int, int, int]:
    """The first cut of ``nodes[slot]`` in feature ``f`` with the lowest impurity, if that is below ``best``.

    ``counts`` are the node's quiet and pre-eruptive rows, and ``weight`` is that of a pre-eruptive row. Returns the
    impurity, the places on each side of the cut, and the two counts left of it.
    """
    all_q, all_p = counts
    found = (best, 0, 0, 0, 0)

    def may_win(q: int, p: int, bar: float) -> bool:
        left = _least_impurity(q, p, weight, entropy, logs)
        return left + _least_impurity(all_q - q, all_p - p, weight, entropy, logs) < bar + _SLACK

    q = p = 0
    before = -1
    for w in range(nodes.shape[2]):
        word, span = nodes[slot, f, w], ~np.uint64(0)
        while word:
            part = word & span << np.uint64(lowest_bit(word))
            end_p = p + count_bits(part & positive[f, w])
            end_q = q + p + count_bits(part) - end_p
            if not (
                (end_p * all_q >= q * all_p and may_win(q, end_p, found[0]))
                or (p * all_q < end_q * all_p and may_win(end_q, p, found[0]))
            ):
                q, p, before, word = end_q, end_p, 64 * w + highest_bit(part), word ^ part
                continue
            if span > _FEW_PLACES and count_bits(part) > _FEW_ROWS:
                span = _FEW_PLACES  # look at the word again, in parts
                continue
            word ^= part
            while part:
                after = 64 * w + lowest_bit(part)
                part &= part - _ONE
                key, last = keys[f, np.uint64(after)], keys[f, np.uint64(before if before >= 0 else after)]
                # The best cut never lies between two rows of one class (Fayyad and Irani 1992).
                boundary = (((key ^ last) & 1 | (key | last) & _TIED) != 0) & (key >> 2 != last >> 2)
                if boundary and may_win(q, p, found[0]):
                    impurity = _impurity(q, p * weight, entropy)
                    impurity += _impurity(all_q - q, (all_p - p) * weight, entropy)
                    if impurity < found[0]:
                        found = (impurity, before, after, q, p)
                p += key & 1
                q += 1 - (key & 1)
                before = after
    return found
