"""The consensus forest of Dempsey et al. (2020) and the Steamboat paper: many small classifiers, one vote each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from eruptcast.config.model import ForestSettings
from eruptcast.forecasting.consensus.members import Member, Sample, make_learner
from eruptcast.forecasting.consensus.selection import Ranked, best_features, mann_whitney_z
from eruptcast.forecasting.folds import Split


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
        numbers = range(have, settings.n_classifiers)
        grown[have : settings.n_classifiers] = _grow(ranked, labels, rows, inner, settings, seed, numbers, hidden)
    grown = grown[: settings.n_classifiers]

    out_of_fold = np.full(len(labels), np.nan)
    if inner:
        held_out = np.concatenate([held for _, held in inner])
        votes = np.zeros(len(held_out))
        for one in grown:
            votes += np.unpackbits(one.held_out_votes, count=len(held_out))
        out_of_fold[held_out] = votes / len(grown)

    used = np.unique(np.concatenate([one.member.features for one in grown]))
    position = np.zeros(len(columns), int)
    position[used] = np.arange(len(used))
    forest = Forest(
        columns=tuple(columns[feature] for feature in used),
        members=tuple(one.member.renumbered(position) for one in grown),
        selected=dict(Counter(columns[feature] for one in grown for feature in one.kept).most_common()),
    )
    return forest, out_of_fold


def _grow(
    ranked: Ranked,
    labels: np.ndarray,
    rows: np.ndarray,
    inner: Sequence[Split],
    settings: ForestSettings,
    seed: int,
    numbers: range,
    hidden: Sequence[np.ndarray],
) -> list[FittedMember]:
    learner = make_learner(settings)
    parts = [rows, *(train for train, _ in inner)]
    samples = [_draw(ranked, labels, part, settings, (seed, k), numbers, hidden[k]) for k, part in enumerate(parts)]
    gains = [_balanced_gain(labels[held]) for _, held in inner]
    grown = []
    for whole, *partial in zip(*samples, strict=True):
        votes = [learner.try_all(ranked, sample, held) for sample, (_, held) in zip(partial, inner, strict=True)]
        scores = np.array([vote @ gain for vote, gain in zip(votes, gains, strict=True)])
        total = scores.sum(axis=0)
        # A split's votes come from the candidate that the other splits prefer: its own labels must not choose.
        held_out = [vote[np.argmax(total - own)] for vote, own in zip(votes, scores, strict=True)]
        member = learner.fit(ranked, whole, int(np.argmax(total)))
        grown.append(FittedMember(member, whole.features, np.packbits(np.concatenate([np.empty(0, bool), *held_out]))))
    return grown


def _draw(
    ranked: Ranked,
    labels: np.ndarray,
    rows: np.ndarray,
    settings: ForestSettings,
    seed: tuple[int, int],
    numbers: range,
    hidden: np.ndarray,
) -> list[Sample]:
    """Each member's sample: all pre-eruptive rows, some quiet ones, and the features that best tell them apart."""
    positives, quiet = rows[labels[rows] == 1], rows[labels[rows] == 0]
    n_quiet = int(np.clip(round(len(positives) / settings.undersampling), 1, len(quiet)))
    generators = [np.random.default_rng([*seed, number]) for number in numbers]
    drawn = np.array([rng.choice(len(quiet), n_quiet, replace=False, shuffle=False) for rng in generators])
    z = mann_whitney_z(ranked.ranks, positives, quiet, drawn)
    z[:, hidden] = -1
    kept = best_features(z, min(settings.n_features, z.shape[1] - len(hidden)))
    sample_labels = np.repeat(np.array([1, 0], np.int32), [len(positives), n_quiet])
    return [
        Sample(np.concatenate([positives, quiet[picks]]), sample_labels, features, int(rng.integers(2**31)))
        for picks, features, rng in zip(drawn, kept, generators, strict=True)
    ]


def _balanced_gain(labels: np.ndarray) -> np.ndarray:
    """What a "pre-eruptive" vote on each row adds to the balanced accuracy, in integers so that ties are exact."""
    n_positive = int(labels.sum())
    n_quiet = len(labels) - n_positive
    return np.where(labels == 1, 2**40 // max(n_positive, 1), -(2**40 // max(n_quiet, 1)))
