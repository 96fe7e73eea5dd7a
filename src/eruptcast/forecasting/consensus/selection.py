"""Mann-Whitney feature selection for many samples of one training set at once."""

from dataclasses import dataclass

import numpy as np

from eruptcast.compiled import kernel

_BLOCK = 32


@dataclass(frozen=True, eq=False)
class Ranked:
    """A feature matrix, one feature to a row, with each value's dense rank. NaN ranks lowest.

    Ranks only order the values, so ranking all rows once tells a fit nothing about the rows it is not given.
    """

    values: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Ranked":
        values = np.ascontiguousarray(values, dtype=np.float32)
        ranks = np.empty(values.shape, np.int32)
        for feature, row in zip(values, ranks, strict=True):
            keys = np.fmax(feature, -np.inf)
            _dense_ranks(keys, np.argsort(keys), row)
        return cls(values, ranks)


def mann_whitney_z(ranks: np.ndarray, positives: np.ndarray, quiet: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The size of the Mann-Whitney z, as samples by features. A larger one is a smaller two-sided p-value.

    Each row of ``samples`` picks from ``quiet``, and is compared with all the ``positives``. U is a sum over the
    quiet rows of the positives below each, so those counts are made once. So is the tie correction, at the
    ties that a sample is expected to hold.
    """
    n_positive, n_quiet = len(positives), samples.shape[1]
    twice_u, ties = _rank_sums(ranks, positives, quiet, samples)
    n = n_positive + n_quiet
    variance = n_positive * n_quiet / 12 * (n + 1 - ties / (n * (n - 1)))
    distance = np.maximum(np.abs(twice_u - n_positive * n_quiet) - 1, 0) / 2
    return distance / np.sqrt(np.maximum(variance, 1e-9))


def best_features(z: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` best features of each sample, best first; the earlier column wins a tie."""
    count = min(count, z.shape[1])
    cuts = np.partition(z, -count, axis=1)[:, -count]
    leaders = [np.flatnonzero(row >= cut) for row, cut in zip(z, cuts, strict=True)]
    return np.array([at[np.argsort(-row[at], kind="stable")[:count]] for row, at in zip(z, leaders, strict=True)])


@kernel
def _dense_ranks(keys: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    rank = 0
    for i in range(len(order)):
        if i > 0 and keys[order[i]] != keys[order[i - 1]]:
            rank += 1
        ranks[order[i]] = rank


@kernel
def _rank_sums(
    ranks: np.ndarray, positives: np.ndarray, quiet: np.ndarray, samples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n_features, n_rows = ranks.shape
    twice_u = np.empty((len(samples), n_features), np.int64)
    ties = np.zeros(n_features)
    share = samples.shape[1] / len(quiet)
    n_positive, n_quiet = np.zeros(n_rows, np.int32), np.zeros(n_rows, np.int32)
    twice_below = np.empty(n_rows, np.int32)
    terms = np.zeros((len(quiet), _BLOCK), np.int32)  # a block of features side by side, so that sums vectorise
    total = np.empty(_BLOCK, np.int64)
    for first in range(0, n_features, _BLOCK):
        width = min(_BLOCK, n_features - first)
        for j in range(width):
            rank = ranks[first + j]
            top = 0
            for row in positives:
                n_positive[rank[row]] += 1
                top = max(top, rank[row])
            for row in quiet:
                n_quiet[rank[row]] += 1
                top = max(top, rank[row])
            below, tied = 0, 0.0
            for r in range(top + 1):
                twice_below[r] = 2 * below + n_positive[r]
                below += n_positive[r]
                size = n_positive[r] + share * n_quiet[r]
                tied += max(size * size * size - size, 0.0)
                n_positive[r] = n_quiet[r] = 0
            ties[first + j] = tied
            for i in range(len(quiet)):
                terms[i, j] = twice_below[rank[quiet[i]]]
        for member in range(len(samples)):
            for j in range(_BLOCK):
                total[j] = 0
            for i in samples[member]:
                for j in range(_BLOCK):
                    total[j] += terms[i, j]
            for j in range(width):
                twice_u[member, first + j] = total[j]
    return twice_u, ties
