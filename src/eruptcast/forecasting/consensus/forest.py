"""The consensus forest of Dempsey et al. (2020) and the Steamboat paper: many small classifiers, one vote each."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from eruptcast.config.model import ForestSettings
from eruptcast.forecasting.consensus.members import Member, Samples, make_learner
from eruptcast.forecasting.consensus.selection import MOST_RANKED_ROWS, Ranked, best_features, mann_whitney_z
from eruptcast.forecasting.folds import Split

MOST_ROWS = 10_000
"""A fit on more rows learns from this many, chosen at random. Neighbouring windows are nearly the same."""
_MEMBERS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Forest:
    """Fitted members, each of which votes on a window."""

    columns: tuple[str, ...]
    """The features that some member reads. A forecast computes these and no others."""
    members: tuple[Member, ...]
    selected: dict[str, int]
    """How many members kept each feature after the Mann-Whitney ranking."""

    def consensus(self, values: np.ndarray) -> np.ndarray:
        """The share of members that vote "pre-eruptive", for a matrix of ``columns`` by windows."""
        values = np.ascontiguousarray(values, dtype=np.float32)
        if not values.shape[1]:
            return np.empty(0)
        return np.sum([member.votes(values) for member in self.members], axis=0) / len(self.members)

    def use(self) -> dict[str, float]:
        """The share of members that read each feature, most used first."""
        counts = Counter(self.columns[feature] for member in self.members for feature in member.features)
        return {column: count / len(self.members) for column, count in counts.most_common()}


@dataclass(frozen=True, eq=False)
class FittedMember:
    """A member, the features it kept, and its votes on the held-out rows of the inner splits, as bits."""

    member: Member
    kept: np.ndarray
    held_out_votes: np.ndarray


def fit_forest(
    ranked: Ranked,
    columns: Sequence[str],
    labels: np.ndarray,
    rows: np.ndarray,
    inner: Sequence[Split],
    settings: ForestSettings,
    seed: int,
    earlier: list[FittedMember] | None = None,
    hidden: Sequence[np.ndarray] | None = None,
) -> tuple[Forest, np.ndarray]:
    """Fit on ``rows``. Also returns the out-of-fold consensus, NaN for rows that no inner split holds out.

    A member depends only on the seed and its own number, so a smaller forest is the start of a larger one.
    ``earlier`` holds the members of another size of this same fit; they are reused, and it is extended.
    ``hidden`` lists the features that may not be read, for ``rows`` and then for each inner split.
    """
    usable = [len(np.unique(labels[train])) == 2 and len(held) > 0 for train, held in inner]
    hidden = list(compress(hidden or repeat(np.empty(0, int)), [True, *usable]))
    inner = list(compress(inner, usable))
    grown = [] if earlier is None else earlier
    have = len(grown)
    if have < settings.n_classifiers:
        pool = _Pool.of(ranked, labels, rows, inner, seed)
        for first in range(have, settings.n_classifiers, _MEMBERS_AT_ONCE):
            numbers = range(first, min(first + _MEMBERS_AT_ONCE, settings.n_classifiers))
            grown[first : numbers.stop] = _grow(ranked, pool, inner, settings, seed, numbers, hidden)
    grown = grown[: settings.n_classifiers]

    out_of_fold = np.full(len(labels), np.nan)
    if inner:
        held_out = np.concatenate([held for _, held in inner])
        votes = np.zeros(len(held_out), np.uint16)
        for one in grown:
            votes += np.unpackbits(one.held_out_votes, count=len(held_out))
        out_of_fold[held_out] = votes / len(grown)

    used = np.unique(np.concatenate([one.member.features for one in grown]))
    position = np.zeros(len(columns), int)
    position[used] = np.arange(len(used))
    forest = Forest(
        columns=tuple(columns[feature] for feature in used),
        members=tuple(one.member.renumbered(position) for one in grown),
        selected=dict(Counter(columns[feature] for one in grown for feature in one.kept.tolist()).most_common()),
    )
    return forest, out_of_fold


def fitting_bytes(n_rows: int, n_features: int) -> int:
    """The memory that fits take beside the matrix: its 16-bit ranks, or for a long record a pool on each core."""
    return n_features * (2 * n_rows if n_rows <= MOST_RANKED_ROWS else 6 * MOST_ROWS * (os.cpu_count() or 1))


@dataclass(frozen=True, eq=False)
class _Pool:
    """The rows that a fit learns from and chooses its candidates on, numbered as in its own ``ranked``."""

    ranked: Ranked
    labels: np.ndarray
    parts: list[np.ndarray]
    """The rows of the whole fit, and then each inner split's training rows."""
    held: list[np.ndarray]

    @classmethod
    def of(cls, ranked: Ranked, labels: np.ndarray, rows: np.ndarray, inner: Sequence[Split], seed: int) -> "_Pool":
        parts, held = [rows, *(train for train, _ in inner)], [held for _, held in inner]
        if len(rows) > MOST_ROWS:
            turn = np.random.default_rng(seed).permutation(len(labels[: rows.max() + 1]))
            rows = _thinned(rows, labels, turn, MOST_ROWS)
            # A split that would lose a class keeps a few rows of it.
            for part in [*parts[1:], *held]:
                lost = part[~np.isin(labels[part], labels[np.intersect1d(part, rows)])]
                rows = np.union1d(rows, _thinned(lost, labels, turn, MOST_ROWS // 100))
            parts, held = ([part[np.isin(part, rows)] for part in group] for group in (parts, held))
        if ranked.is_long:
            kept = np.unique(np.concatenate([*parts, *held]))
            ranked, labels = ranked.take(kept), labels[kept]
            parts, held = ([kept.searchsorted(part) for part in group] for group in (parts, held))
        return cls(ranked, labels, parts, held)


def _thinned(rows: np.ndarray, labels: np.ndarray, turn: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` rows whose turn comes first. A fifth are pre-eruptive, unless one class has too few."""
    rows = rows[np.argsort(turn[rows])]
    positives, quiet = rows[labels[rows] == 1], rows[labels[rows] == 0]
    positives = positives[: max(count // 5, count - len(quiet))]
    return np.sort(np.concatenate([positives, quiet[: count - len(positives)]]))


def _grow(
    ranked: Ranked,
    pool: _Pool,
    inner: Sequence[Split],
    settings: ForestSettings,
    seed: int,
    numbers: range,
    hidden: Sequence[np.ndarray],
) -> list[FittedMember]:
    learner, each = make_learner(settings), np.arange(len(numbers))
    whole, *partial = (
        _draw(pool.ranked, pool.labels, part, settings, (seed, k), numbers, hidden[k])
        for k, part in enumerate(pool.parts)
    )
    votes = [learner.try_all(pool.ranked, samples, held) for samples, held in zip(partial, pool.held, strict=True)]
    scores = [_balanced_gain(vote, pool.labels[held]) for vote, held in zip(votes, pool.held, strict=True)]
    total = sum(scores, np.zeros((len(numbers), 1), np.int64))
    held_out = [np.empty((len(numbers), 0), bool)]
    for samples, vote, own, (_, held) in zip(partial, votes, scores, inner, strict=True):
        # A split's votes come from the candidate that the other splits prefer: its own labels must not choose.
        preferred = np.argmax(total - own, axis=1)
        if vote.shape[2] == len(held):
            held_out.append(vote[each, preferred])
        else:  # the rows that the pool left out need votes too
            span, members = slice(held.min(), held.max() + 1), learner.fit(pool.ranked, samples, preferred)
            held_out.append(np.array([member.votes(ranked.values, span) for member in members])[:, held - span.start])
    members = learner.fit(pool.ranked, whole, np.argmax(total, axis=1))
    return list(map(FittedMember, members, whole.features, np.packbits(np.hstack(held_out), axis=1)))


def _draw(
    ranked: Ranked,
    labels: np.ndarray,
    rows: np.ndarray,
    settings: ForestSettings,
    seed: tuple[int, int],
    numbers: range,
    hidden: np.ndarray,
) -> Samples:
    """Each member's sample: all pre-eruptive rows, some quiet ones, and the features that best tell them apart."""
    positives, quiet = rows[labels[rows] == 1], rows[labels[rows] == 0]
    n_quiet = int(np.clip(round(len(positives) / settings.undersampling), 1, len(quiet)))
    generators = [np.random.default_rng([*seed, number]) for number in numbers]
    drawn = np.array([rng.choice(len(quiet), n_quiet, replace=False, shuffle=False) for rng in generators])
    z = mann_whitney_z(ranked.ranks, positives, quiet, drawn)
    z[:, hidden] = -1
    kept = best_features(z, min(settings.n_features, z.shape[1] - len(hidden)))
    picked = np.hstack([np.tile(positives, (len(drawn), 1)), quiet[drawn]])
    return Samples(picked, len(positives), kept, np.array([rng.integers(2**31) for rng in generators]))


def _balanced_gain(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What votes, along the last axis, add to the balanced accuracy: in integers, so that ties are exact."""
    n_positive = int(labels.sum())
    hits, alarms = (
        np.bitwise_count(np.packbits(part, axis=-1)).sum(-1, np.int64) for part in (votes & (labels == 1), votes)
    )
    return hits * (2**40 // max(n_positive, 1)) - (alarms - hits) * (2**40 // max(len(labels) - n_positive, 1))
