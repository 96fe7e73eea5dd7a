"""The classifiers of a consensus: the built-in trees, or any scikit-learn classifier."""

import importlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from eruptcast.config.model import ForestSettings
from eruptcast.errors import UserError
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.consensus.trees import LEAF, grow_tree, sort_sample, tree_votes

PAPER_GRID: dict[str, tuple[Any, ...]] = {
    "criterion": ("gini", "entropy"),
    "max_features": ("sqrt", None),  # the paper also lists log2, which equals sqrt for 20 features
    "max_depth": (3, 5, 7),
}
MAX_DEPTH = 12


@dataclass(frozen=True)
class Sample:
    """What one member learns from."""

    rows: np.ndarray
    labels: np.ndarray
    features: np.ndarray
    seed: int


class Member(Protocol):
    """A fitted classifier. ``values`` is features by windows."""

    @property
    def features(self) -> np.ndarray: ...

    def votes(self, values: np.ndarray) -> np.ndarray: ...

    def renumbered(self, position: np.ndarray) -> "Member": ...


@dataclass(frozen=True, eq=False)
class Tree:
    """A decision tree as flat arrays, with an entry for each node."""

    split_on: np.ndarray
    threshold: np.ndarray
    vote: np.ndarray

    @property
    def features(self) -> np.ndarray:
        return np.unique(self.split_on[self.split_on != LEAF])

    def votes(self, values: np.ndarray) -> np.ndarray:
        every = np.arange(values.shape[1])
        return tree_votes(self.split_on, self.threshold, self.vote, np.array([MAX_DEPTH]), values, every)[0]

    def renumbered(self, position: np.ndarray) -> "Tree":
        split_on = np.where(self.split_on == LEAF, LEAF, position[self.split_on]).astype(np.int32)
        return Tree(split_on, self.threshold, self.vote)


@dataclass(frozen=True, eq=False)
class Estimator:
    """A scikit-learn pipeline, and the features that it reads."""

    pipeline: Any
    features: np.ndarray

    def votes(self, values: np.ndarray) -> np.ndarray:
        return self.pipeline.predict(_finite(values[self.features])).astype(bool)

    def renumbered(self, position: np.ndarray) -> "Estimator":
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

    def try_all(self, ranked: Ranked, sample: Sample, rows: np.ndarray) -> np.ndarray:
        """The votes on ``rows`` of every candidate in the grid."""
        trees = self._grow(ranked, sample, self.kinds, self.depths[-1])
        return np.concatenate(
            [
                tree_votes(split_on, threshold, vote, self.depths, ranked.values, rows)
                for split_on, threshold, vote in trees
            ]
        )

    def fit(self, ranked: Ranked, sample: Sample, candidate: int) -> Member:
        kind, depth = divmod(candidate, len(self.depths))
        return Tree(*self._grow(ranked, sample, [self.kinds[kind]], self.depths[depth])[0])

    @staticmethod
    def _grow(ranked: Ranked, sample: Sample, kinds: Sequence[tuple[Any, Any]], depth: int) -> list[Any]:
        data = (sample.features, sample.rows, sample.labels)
        ordered, k = sort_sample(ranked.ranks, *data), len(sample.features)
        tried = {"sqrt": math.isqrt(k), "log2": int(math.log2(k)), None: k}
        return [
            grow_tree(ranked.values, *data, ordered, depth, criterion == "entropy", tried.get(n, n), sample.seed)
            for criterion, n in kinds
        ]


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

    def try_all(self, ranked: Ranked, sample: Sample, rows: np.ndarray) -> np.ndarray:
        values = _finite(ranked.values[np.ix_(sample.features, rows)])
        fitted = (self.fit(ranked, sample, candidate) for candidate in range(len(self.candidates)))
        return np.array([member.pipeline.predict(values) for member in fitted], dtype=bool)

    def fit(self, ranked: Ranked, sample: Sample, candidate: int) -> Estimator:
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from sklearn.utils._param_validation import InvalidParameterError

        chosen = self.candidates[candidate]
        classifier = self.classifier(**chosen)
        usual = {"random_state": sample.seed, "class_weight": "balanced"}
        classifier.set_params(**{key: usual[key] for key in usual.keys() & classifier.get_params() - chosen.keys()})
        pipeline = make_pipeline(
            SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler(), classifier
        )
        try:
            pipeline.fit(_finite(ranked.values[np.ix_(sample.features, sample.rows)]), sample.labels)
        except InvalidParameterError as error:
            raise UserError(f"model.grid: {error}") from None
        return Estimator(pipeline, sample.features)


def make_learner(settings: ForestSettings) -> TreeLearner | EstimatorLearner:
    grid = settings.grid or {}
    return EstimatorLearner(settings.classifier, grid) if settings.classifier else TreeLearner(grid)


def _finite(values: np.ndarray) -> np.ndarray:
    """Windows by features, with NaN for an infinity."""
    return np.where(np.isinf(values), np.nan, values).T.astype(float)
