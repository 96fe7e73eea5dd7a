"""The papers' forecaster in tsfresh, SciPy and scikit-learn alone. It would take days, so samples are timed and scaled.

Each function returns seconds on one core.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from tsfresh.feature_extraction.settings import from_columns

from benchmarks.timing import seconds
from eruptcast.config.forecast import ModelSettings
from eruptcast.evaluation.splits import Fold
from eruptcast.forecasting.consensus.members import PAPER_GRID
from eruptcast.forecasting.dataset import Dataset


def one_window(module: Any, data: Dataset, columns: Sequence[str], sample: int) -> float:
    """The named features of one window of every stream, which the peer is handed ready cut."""
    streams, rows = (
        data.history.preparation.scaled(data.history.clean).dropna(),
        data.scales.window // data.scales.interval,
    )
    starts, wanted = np.linspace(0, len(streams) - rows, sample).astype(int), from_columns(list(columns))
    windows = pd.concat([streams.iloc[at : at + rows][list(wanted)].assign(id=at) for at in starts], ignore_index=True)
    options = {"kind_to_fc_parameters": wanted, "n_jobs": 1 if "_rs" in module.__name__ else 0}
    with threadpool_limits(1):
        work = partial(module.extract_features, windows, column_id="id", disable_progressbar=True, **options)
        return seconds(work) / sample


def all_features(module: Any, data: Dataset, sample: int) -> float:
    """Of the windows that have enough data."""
    assert data.history.block is not None
    count = int((data.history.coverage >= data.history.preparation.min_coverage).all(axis=1).sum())
    return count * one_window(module, data, data.history.block.columns, sample)


def forests(data: Dataset, folds: Sequence[Fold], model: ModelSettings) -> float:
    """Undersample, rank by Mann-Whitney, search the paper's grid, and vote. One member of each fold is timed.

    Calibration and the out-of-fold votes are left out, in the peer's favour.
    """
    assert data.history.block is not None
    rng, matrix = np.random.default_rng(0), np.nan_to_num(data.history.block.values.T, posinf=0, neginf=0)

    def member(fold: Fold) -> None:
        rows = fold.training_rows(data)
        before, quiet = rows[data.labels[rows] == 1], rows[data.labels[rows] == 0]
        quiet = rng.choice(quiet, round(len(before) / model.undersampling), replace=False)
        kept = np.argsort(mannwhitneyu(matrix[before], matrix[quiet]).pvalue)[: model.n_features]
        sample, tree = np.r_[before, quiet], DecisionTreeClassifier(class_weight="balanced")
        search = GridSearchCV(tree, PAPER_GRID, scoring="balanced_accuracy", cv=GroupKFold(model.inner_folds))
        search.fit(
            matrix[np.ix_(sample, kept)],
            data.labels[sample],
            groups=data.catalogue.onsets.searchsorted(data.times[sample]),
        )
        search.predict(matrix[fold.test_rows(data)][:, kept])

    with threadpool_limits(1):
        return model.n_classifiers * sum(seconds(partial(member, fold)) for fold in folds)
