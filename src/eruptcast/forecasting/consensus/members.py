"""The classifiers of a consensus: the built-in trees, or any scikit-learn classifier."""

import importlib
import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from eruptcast.config.model import ForestSettings
from eruptcast.errors import UserError
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.consensus.trees import LEAF, grow_trees, tree_votes

PAPER_GRID: dict[str, tuple[Any, ...]] = {
    "criterion": ("gini", "entropy"),
    "max_features": ("sqrt", None),  # the paper also lists log2, which equals sqrt for 20 features
    "max_depth": (3, 5, 7),
}
MAX_DEPTH = 12


@dataclass(frozen=True)
class Samples:
    """What some members learn from. Each array has an entry for each member."""

    rows: np.ndarray
    n_positive: int
    """How many of a member's rows, which come first, are pre-eruptive."""
    features: np.ndarray
    seeds: np.ndarray


class Member(Protocol):
    """A fitted classifier."""

    @property
    def features(self) -> np.ndarray:
        """The features that it reads."""

    def votes(self, values: np.ndarray, span: slice = slice(None)) -> np.ndarray:
        """Whether each window in the span looks pre-eruptive. ``values`` is features by windows."""

    def renumbered(self, position: np.ndarray) -> "Member":
        """The same classifier, for a matrix that holds each feature at its ``position``."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A decision tree as flat arrays, with an entry for each node."""

    split_on: np.ndarray
    threshold: np.ndarray
    vote: np.ndarray

    @cached_property
    def features(self) -> np.ndarray:
        """The features that it splits on."""
        return np.unique(self.split_on[self.split_on != LEAF])

    def votes(self, values: np.ndarray, span: slice = slice(None)) -> np.ndarray:
        """See `Member`."""
        tree, (start, stop, _) = (
            (self.split_on[None], self.threshold[None], self.vote[None]),
            span.indices(values.shape[1]),
        )
        return tree_votes(*tree, np.array([MAX_DEPTH]), values, start, stop)[0, 0]

    def renumbered(self, position: np.ndarray) -> "Tree":
        """See `Member`."""
        split_on = np.where(self.split_on == LEAF, LEAF, position[self.split_on]).astype(np.int32)
        return Tree(split_on, self.threshold, self.vote)


@dataclass(frozen=True, eq=False)
class Estimator:
    """A scikit-learn pipeline, and the features that it reads."""

    pipeline: Any
    features: np.ndarray

    def votes(self, values: np.ndarray, span: slice = slice(None)) -> np.ndarray:
        """See `Member`."""
        return self.pipeline.predict(_finite(values[self.features, span])).astype(bool)

    def renumbered(self, position: np.ndarray) -> "Estimator":
        """See `Member`."""
        return Estimator(self.pipeline, position[self.features])


class TreeLearner:
    """Grows the built-in trees, for each candidate of a grid."""

    def __init__(self, grid: dict[str, tuple[Any, ...]]) -> None:
        grid = PAPER_GRID | grid
        if not (
            grid.keys() == PAPER_GRID.keys()
            and all(grid.values())
            and set(grid["criterion"]) <= {"gini", "entropy"}
            and all(isinstance(depth, int) and 1 <= depth <= MAX_DEPTH for depth in grid["max_depth"])
            and all(n in ("sqrt", "log2", None) or (isinstance(n, int) and n > 0) for n in grid["max_features"])
        ):
            raise UserError(
                f"model.grid for the built-in trees takes criterion (gini, entropy), max_depth (1 to {MAX_DEPTH}) "
                "and max_features (sqrt, log2, null or a count). For other parameters, also set "
                "model.classifier=sklearn.tree.DecisionTreeClassifier."
            )
        self.depths = np.unique(grid["max_depth"])
        self.kinds = list(itertools.product(grid["criterion"], grid["max_features"]))

    def try_all(self, ranked: Ranked, samples: Samples, rows: np.ndarray) -> np.ndarray:
        """By member, candidate of the grid and one of ``rows``: the vote."""
        count, start, stop = len(samples.rows), rows.min(), rows.max() + 1
        deepest = np.arange(1, len(self.kinds) + 1) * len(self.depths) - 1
        trees = [part.reshape(-1, part.shape[2]) for part in self._grow(ranked, samples, np.tile(deepest, (count, 1)))]
        votes = tree_votes(trees[0], trees[1], trees[2], self.depths, ranked.values, start, stop)
        return votes.reshape(count, -1, stop - start).take(rows - start, axis=2)

    def fit(self, ranked: Ranked, samples: Samples, candidates: np.ndarray) -> list[Member]:
        """Each member, as its candidate of the grid."""
        trees, sizes = self._grow(ranked, samples, candidates[:, None]), 2 ** (self.depths + 1) - 1
        return [
            Tree(*(part[member, 0, :size].copy() for part in trees))
            for member, size in enumerate(sizes[candidates % len(sizes)])
        ]

    def _grow(self, ranked: Ranked, samples: Samples, candidates: np.ndarray) -> tuple[np.ndarray, ...]:
        k = samples.features.shape[1]
        tried = {"sqrt": math.isqrt(k), "log2": int(math.log2(k)), None: k}
        grid = np.array(
            [(rule == "entropy", tried.get(n, n), depth) for rule, n in self.kinds for depth in self.depths]
        )
        shape = (*candidates.shape, 2 ** (self.depths[-1] + 1) - 1)
        trees = np.full(shape, LEAF, np.int32), np.zeros(shape), np.zeros(shape, bool)
        given = samples.rows, samples.n_positive, samples.features, samples.seeds
        grow_trees(ranked.values, ranked.ranks, *given, grid[candidates], trees)
        return trees


class EstimatorLearner:
    """Fits a scikit-learn classifier as a member, for each candidate of a grid."""

    def __init__(self, path: str, grid: dict[str, tuple[Any, ...]]) -> None:
        from sklearn.base import is_classifier
        from sklearn.model_selection import ParameterGrid

        module, _, name = path.rpartition(".")
        try:
            self.classifier = getattr(importlib.import_module(module), name)
            self.candidates = list(ParameterGrid(grid))
            if not all(is_classifier(self.classifier(**parameters)) for parameters in self.candidates):
                raise TypeError("it is not a classifier")
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise UserError(
                f"model.classifier={path} cannot be built with model.grid={grid}: {error}. "
                "Name a class, such as sklearn.linear_model.LogisticRegression."
            ) from None

    def try_all(self, ranked: Ranked, samples: Samples, rows: np.ndarray) -> np.ndarray:
        """By member, candidate of the grid and one of ``rows``: the vote."""
        votes = np.empty((len(samples.rows), len(self.candidates), len(rows)), bool)
        for member, features in enumerate(samples.features):
            values = _finite(ranked.values[np.ix_(features, rows)])
            for candidate in range(len(self.candidates)):
                votes[member, candidate] = self._fit(ranked, samples, member, candidate).pipeline.predict(values)
        return votes

    def fit(self, ranked: Ranked, samples: Samples, candidates: np.ndarray) -> list[Member]:
        """Each member, as its candidate of the grid."""
        return [self._fit(ranked, samples, member, candidate) for member, candidate in enumerate(candidates)]

    def _fit(self, ranked: Ranked, samples: Samples, member: int, candidate: int) -> Estimator:
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from sklearn.utils._param_validation import InvalidParameterError

        chosen, rows, features = self.candidates[candidate], samples.rows[member], samples.features[member]
        labels = (np.arange(len(rows)) < samples.n_positive).astype(np.int32)
        classifier = self.classifier(**chosen)
        usual = {"random_state": int(samples.seeds[member]), "class_weight": "balanced"}
        classifier.set_params(**{key: usual[key] for key in usual.keys() & classifier.get_params() - chosen.keys()})
        pipeline = make_pipeline(
            SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler(), classifier
        )
        try:
            pipeline.fit(_finite(ranked.values[np.ix_(features, rows)]), labels)
        except InvalidParameterError as error:
            raise UserError(f"model.grid: {error}") from None
        return Estimator(pipeline, features)


def make_learner(settings: ForestSettings) -> TreeLearner | EstimatorLearner:
    """The learner that the settings ask for, or a `UserError` if its grid is not valid."""
    grid = settings.grid or {}
    return EstimatorLearner(settings.classifier, grid) if settings.classifier else TreeLearner(grid)


def _finite(values: np.ndarray) -> np.ndarray:
    """Windows by features, with NaN for an infinity."""
    return np.where(np.isinf(values), np.nan, values).T.astype(float)
