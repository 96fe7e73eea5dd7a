"""Mann-Whitney feature selection for many samples of one training set at once."""

from functools import cached_property

import numpy as np

from eruptcast.compiled import kernel

MOST_RANKED_ROWS = 30_000
"""A longer record is not ranked whole, which saves memory: each fit ranks the few rows that it learns from."""
_BLOCK = 32


class Ranked:
    """A feature matrix, one feature to a row, with each value's dense rank. NaN ranks lowest.

    Ranks only order the values, so ranking all rows once tells a fit nothing about the rows it is not given.
    """

    def __init__(self, values: np.ndarray, ranks: np.ndarray | None = None) -> None:
        self.values = np.ascontiguousarray(values, dtype=np.float32)
        if ranks is not None:
            self.ranks = ranks

    @classmethod
    def of(cls, values: np.ndarray) -> "Ranked":
        """Rank a short record now, for all the fits that will share it."""
        ranked = cls(values)
        return ranked if ranked.is_long else cls(ranked.values, ranked.ranks)

    @property
    def is_long(self) -> bool:
        """Whether to rank only the rows that are needed, with `take`."""
        return self.values.shape[1] > MOST_RANKED_ROWS

    @cached_property
    def ranks(self) -> np.ndarray:
        """Features by rows, in 16 bits where they fit."""
        ranks = np.empty(self.values.shape, np.uint16 if self.values.shape[1] <= 2**16 else np.uint32)
        count = max(1, 2**17 // max(1, self.values.shape[1]))
        for first in range(0, len(ranks), count):
            keys = _sort_keys(self.values[first : first + count].view(np.int32))
            keys.sort(axis=1)
            _dense_ranks(keys, ranks[first : first + count])
        return ranks

    def take(self, rows: np.ndarray) -> "Ranked":
        """These rows alone, numbered from 0."""
        return Ranked(self.values.take(rows, axis=1))

    def separation(self, positives: np.ndarray, quiet: np.ndarray) -> np.ndarray:
        """`mann_whitney_z` for one sample, which holds all of the ``quiet`` rows."""
        every = np.arange(len(quiet))[None]
        if not self.is_long:
            return mann_whitney_z(self.ranks, positives, quiet, every)
        rows, places = np.r_[positives, quiet], (np.arange(len(positives)), len(positives) + every[0])
        blocks = (
            Ranked(self.values[first : first + _BLOCK]).take(rows) for first in range(0, len(self.values), _BLOCK)
        )
        return np.hstack([mann_whitney_z(block.ranks, *places, every) for block in blocks])


def mann_whitney_z(ranks: np.ndarray, positives: np.ndarray, quiet: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The size of the Mann-Whitney z, as samples by features. A larger one is a smaller two-sided p-value.

    Each row of ``samples`` picks from ``quiet``, and is compared with all the ``positives``. U is a sum over the
    quiet rows of the positives below each, so those counts are made once. So is the tie correction, at the
    ties that a sample is expected to hold.
    """
    n_positive, n_quiet = len(positives), samples.shape[1]
    twice_u, ties = _rank_sums(ranks, *(rows.astype(np.uint32) for rows in (positives, quiet, samples)))
    n = n_positive + n_quiet
    variance = n_positive * n_quiet / 12 * (n + 1 - ties / (n * (n - 1)))
    distance = np.maximum(np.abs(twice_u - n_positive * n_quiet) - 1, 0) / 2
    return distance / np.sqrt(np.maximum(variance, 1e-9))


@kernel
def best_features(z: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` best features of each sample, best first; the earlier column wins a tie."""
    count = min(count, z.shape[1])
    best = np.empty((len(z), count), np.int64)
    for row in range(len(z)):
        for column in range(z.shape[1]):
            at = min(column, count)
            while at > 0 and z[row, best[row, at - 1]] < z[row, column]:
                if at < count:
                    best[row, at] = best[row, at - 1]
                at -= 1
            if at < count:
                best[row, at] = column
    return best


@kernel
def _sort_keys(bits: np.ndarray) -> np.ndarray:
    """From the bits of single-precision values: integers in the same order, with the row in their low half."""
    keys = np.empty(bits.shape, np.int64)
    infinity = 0x7F800000
    for feature in range(len(bits)):
        for row in range(bits.shape[1]):
            size = bits[feature, row] & 0x7FFFFFFF
            keys[feature, row] = (
                -infinity if size > infinity else -size if bits[feature, row] < 0 else size
            ) << 32 | row
    return keys


@kernel
def _dense_ranks(keys: np.ndarray, ranks: np.ndarray) -> None:
    for feature in range(len(keys)):
        rank, last = -1, 1 << 32
        for key in keys[feature]:
            rank += key >> 32 != last
            ranks[feature, key & 0xFFFFFFFF], last = rank, key >> 32


@kernel
def _rank_sums(
    ranks: np.ndarray, positives: np.ndarray, quiet: np.ndarray, samples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n_features, n_rows = ranks.shape
    twice_u, ties = np.empty((len(samples), n_features), np.int64), np.zeros(n_features)
    share = samples.shape[1] / len(quiet)
    n_positive, n_quiet = np.zeros(n_rows, np.uint32), np.zeros(n_rows, np.uint32)
    twice_below, tied = np.empty(n_rows, np.uint32), np.empty(n_rows + 1, np.uint32)
    terms = np.zeros((len(quiet), _BLOCK), np.uint32)  # a block of features side by side, so that sums vectorise
    total = np.empty(_BLOCK, np.int64)
    for first in range(0, n_features, _BLOCK):
        width = min(_BLOCK, n_features - first)
        for j in range(width):
            rank, top = ranks[first + j], np.uint32(0)
            for i in range(n_rows):
                top = max(top, np.uint32(rank[i]))
            for row in positives:
                n_positive[rank[row]] += 1
            if top < n_rows - 1:
                for row in quiet:
                    n_quiet[rank[row]] += 1
                count = np.uint64(0)
                for r in range(top + 1):
                    tied[count] = r
                    count += np.uint64(n_positive[r] + n_quiet[r] > 1)
                summed = 0.0
                for r in tied[:count]:
                    size = n_positive[r] + share * n_quiet[r]
                    summed += max(size * size * size - size, 0.0)
                ties[first + j] = summed
            below = 0
            for r in range(top + 1):
                twice_below[r] = 2 * below + n_positive[r]
                below += n_positive[r]
            for r in range(top + 1):
                n_positive[r] = n_quiet[r] = 0
            for i in range(len(quiet)):
                terms[i, j] = twice_below[rank[quiet[i]]]
        for member in range(len(samples)):
            picks, whole = samples[member], samples.shape[1] // 4 * 4
            for j in range(_BLOCK):
                total[j] = 0
            for i in range(0, whole, 4):
                a, b, c, d = picks[i], picks[i + 1], picks[i + 2], picks[i + 3]
                for j in range(_BLOCK):
                    total[j] += np.uint32(terms[a, j] + terms[b, j] + terms[c, j] + terms[d, j])
            for j in range(width):
                twice_u[member, first + j] = total[j]
                for a in picks[whole:]:
                    twice_u[member, first + j] += terms[a, j]
    return twice_u, ties
