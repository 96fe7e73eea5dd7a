from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import mannwhitneyu, norm, rankdata
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from eruptcast import Forecaster, UserError
from eruptcast.config.model import ForestSettings
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.rows import issued_rows
from eruptcast.feature_extraction import limits
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.forecasting import history
from eruptcast.forecasting.calibration import fit_isotonic, smooth
from eruptcast.forecasting.consensus import forest
from eruptcast.forecasting.consensus.forest import fit_forest
from eruptcast.forecasting.consensus.members import Samples, TreeLearner
from eruptcast.forecasting.consensus.selection import Ranked, best_features, mann_whitney_z
from eruptcast.forecasting.consensus.trees import LEAF
from tests.support.sites import backtest, quick_settings, small_site


@given(st.integers(0, 999), st.booleans())
def test_selection_gives_scipys_p_values(seed, tied):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 90)).astype(np.float32)
    values = values.round() if tied else values
    positives, quiet = np.arange(20), np.arange(20, 90)
    # With ties, the correction is exact for a sample of all the quiet rows.
    sample = np.arange(70) if tied else rng.choice(70, 25, replace=False)
    z = mann_whitney_z(Ranked.of(values).ranks, positives, quiet, sample[None])
    p = mannwhitneyu(values[:, positives], values[:, quiet[sample]], axis=1, method="asymptotic").pvalue
    np.testing.assert_allclose(2 * norm.sf(z[0]), p, rtol=1e-5)
    np.testing.assert_allclose(p[best_features(z, 5)[0]], np.sort(p)[:5], rtol=1e-5)


def made_up(seed, rows, tied=False):
    """Four features by rows, and labels that depend on two of them."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(4, rows)).astype(np.float32)
    labels = (values[0] + values[1] ** 2 + rng.normal(size=rows) > 1.5).astype(np.int8)
    return (values * 4).round() if tied else values, labels


def grow(values, labels, rows, seed, **grid):
    rows = rows[np.argsort(-labels[rows], kind="stable")]
    samples = Samples(rows[None], int(labels[rows].sum()), np.arange(len(values))[None], np.array([seed]))
    return TreeLearner(grid), Ranked.of(values), samples


@given(st.integers(0, 999), st.sampled_from(["gini", "entropy"]), st.sampled_from([3, 5, 7]), st.booleans())
def test_trees_agree_with_scikit_learns(seed, criterion, depth, tied):
    """Every split is as pure as scikit-learn's best at that node, and votes are its own until two splits tie."""
    values, labels = made_up(seed, 600, tied)
    learned, grid = np.arange(600) < 400, {"criterion": (criterion,), "max_features": (None,), "max_depth": (depth,)}
    learner, ranked, samples = grow(values, labels, np.arange(400), seed, **grid)
    (tree,) = learner.fit(ranked, samples, np.array([0]))
    # Whole weights keep scikit-learn's sums exact.
    weights = np.bincount(labels[learned])[1 - labels].astype(float)

    def fit(x, rows, depth):
        peer = DecisionTreeClassifier(criterion=criterion, max_depth=depth, random_state=0)
        return peer.fit(x[:, rows].T, labels[rows], weights[rows])

    def impurity(stump):
        return stump.tree_.impurity[1:] @ stump.tree_.weighted_n_node_samples[1:]

    peer, votes = fit(values, learned, depth), tree.votes(values)
    theirs, waiting = peer.predict(values.T), [(0, 0, np.ones(600, bool))]
    while waiting:
        node, twin, here = waiting.pop()  # twin is the same node of the peer, if the two have not parted at a tie
        rows, feature = here & learned, tree.split_on[node]
        best = fit(values, rows, 1)
        if node >= 2**depth - 1 or best.tree_.node_count == 1:
            assert feature == LEAF
            assert (votes[here] == (weights[rows] @ (2 * labels[rows] - 1) > 0)).all()
            assert twin is None or (votes[here] == theirs[here]).all()
            continue
        assert feature != LEAF
        right = values[feature] > tree.threshold[node]
        assert impurity(fit(right[None], rows, 1)) == pytest.approx(impurity(best), rel=1e-9, abs=1e-6)
        middle = (float(values[feature, rows & ~right].max()) + float(values[feature, rows & right].min())) / 2
        assert tree.threshold[node] == middle
        same = twin is not None and (peer.tree_.feature[twin], peer.tree_.threshold[twin]) == (feature, middle)
        waiting.append((2 * node + 1, peer.tree_.children_left[twin] if same else None, here & ~right))
        waiting.append((2 * node + 2, peer.tree_.children_right[twin] if same else None, here & right))


@given(st.integers(0, 999))
def test_one_deep_tree_votes_as_each_shallower_one_does(seed):
    values, labels = made_up(seed, 300)
    values[0, ::7], values[1, ::11], values[2, ::13] = np.nan, np.inf, -np.inf
    learner, ranked, samples = grow(values, labels, np.arange(200), seed)
    held = np.arange(201, 300, 2)
    for candidate, votes in enumerate(learner.try_all(ranked, samples, held)[0]):
        np.testing.assert_array_equal(votes, learner.fit(ranked, samples, np.array([candidate]))[0].votes(values)[held])


@given(arrays(np.float32, (2, 30), elements=st.floats(width=32) | st.sampled_from([0.0, -0.0, 1.0])))
def test_ranks_are_dense_and_a_missing_value_is_lowest(values):
    expected = rankdata(np.fmax(values, -np.inf), method="dense", axis=1) - 1
    np.testing.assert_array_equal(Ranked.of(values).ranks, expected)


def fit_made_up(values, labels, count):
    """A small forest on the first ``count`` rows, with three inner splits; its out-of-fold and later votes."""
    rows = np.arange(count)
    inner = [(np.setdiff1d(rows, held), held) for held in np.array_split(rows, 3)]
    fitted, out_of_fold = fit_forest(
        Ranked.of(values), "abcd", labels, rows, inner, ForestSettings(n_classifiers=12), 0
    )
    return out_of_fold[:count], fitted.consensus(values[["abcd".index(name) for name in fitted.columns], count:])


@pytest.mark.parametrize("count", [2000, 20_000])
def test_a_forest_is_the_same_however_long_the_record_goes_on(count):
    values, labels = made_up(0, 70_000, tied=True)
    short, long = fit_made_up(values[:, :21_000], labels[:21_000], count), fit_made_up(values, labels, count)
    np.testing.assert_array_equal(short[0], long[0])
    np.testing.assert_array_equal(short[1], long[1][: len(short[1])])


def test_a_long_fit_keeps_its_skill_and_votes_on_every_row(monkeypatch):
    values, labels = made_up(0, 29_000)
    out_of_fold, later = fit_made_up(values, labels, 24_000)
    monkeypatch.setattr(forest, "MOST_ROWS", 24_000)
    whole = fit_made_up(values, labels, 24_000)
    assert not np.array_equal(later, whole[1])
    assert roc_auc_score(labels[:24_000], out_of_fold) > roc_auc_score(labels[:24_000], whole[0]) - 0.01
    assert roc_auc_score(labels[24_000:], later) > roc_auc_score(labels[24_000:], whole[1]) - 0.01


def test_a_long_record_separates_the_classes_as_a_short_one_does():
    values, labels = made_up(0, 70_000, tied=True)
    classes = np.flatnonzero(labels[:900] == 1), np.flatnonzero(labels[:900] == 0)
    np.testing.assert_array_equal(*(Ranked.of(part).separation(*classes) for part in (values, values[:, :900])))


def test_training_that_would_run_out_of_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 600_000_000)
    settings = quick_settings("consensus")
    often = settings.model_copy(update={"scales": settings.scales.model_copy(update={"step": timedelta(minutes=10)})})
    streams = pd.DataFrame({"rsam": 1.0}, pd.date_range("2000", periods=200_000, freq="10min", tz="UTC"))
    with pytest.raises(UserError, match=r"GB of memory to work with, and 0\.6 GB is free"):
        Forecaster(settings=often).fit(streams, small_site()[1])


def test_thinning_leaves_every_split_both_classes():
    values, labels = made_up(0, 29_000)
    labels[8000:] = 0
    labels[20_000] = 1
    assert np.isfinite(fit_made_up(values, labels, 24_000)[0]).all()


def test_a_backtest_depends_on_the_seed_and_not_on_n_jobs():
    one, two = (backtest(*small_site(), quick_settings("consensus"), n_jobs).forecast for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not one["score"].equals(backtest(*small_site(), quick_settings("consensus", seed=1)).forecast["score"])
    assert quick_metrics(issued_rows(one))["auc"] > 0.85


def test_a_smaller_forest_is_the_start_of_a_larger_one():
    small, large = (
        Forecaster(settings=quick_settings("consensus", n_classifiers=n)).fit(*small_site()).expert.voter_.forest
        for n in (3, 9)
    )
    for one, other in zip(small.members, large.members[:3], strict=True):
        np.testing.assert_array_equal(one.threshold, other.threshold)


def test_members_can_be_any_scikit_learn_classifier(tmp_path):
    streams, catalogue = small_site()
    model = {"classifier": "sklearn.linear_model.LogisticRegression", "grid": {"C": [0.1, 1]}, "n_classifiers": 2}
    forecaster = Forecaster(settings=quick_settings("consensus", **model)).fit(streams, catalogue)
    forecaster.save(tmp_path)
    table = forecaster.predict(streams)
    assert table["score"].max() == 1 and table["score"].mean() < 0.5
    pd.testing.assert_frame_equal(Forecaster.load(tmp_path).predict(streams), table)
    with pytest.raises(UserError, match="not a classifier"):
        Forecaster(settings=quick_settings(classifier="sklearn.linear_model.Ridge")).fit(streams, catalogue)


@given(st.integers(0, 999))
def test_calibration_rises_and_is_never_certain(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(200)
    probability = fit_isotonic(scores, (scores > 0.7).astype(int), 5).probability(np.linspace(0, 1, 50))
    assert (np.diff(probability) >= 0).all() and 0 < probability[0] < probability[-1] < 1


@given(st.integers(0, 999), st.integers(1, 49))
def test_the_moving_average_looks_only_back(seed, cut):
    values, times = np.random.default_rng(seed).random(50), pd.date_range("2020", periods=50, freq="h", unit="ns")
    span, step = pd.Timedelta("4h"), pd.Timedelta("1h")
    whole = smooth(values, times, span, step)
    np.testing.assert_array_equal(whole[:cut], smooth(values[:cut], times[:cut], span, step))
    np.testing.assert_allclose(whole[:9], pd.Series(values[:9]).ewm(span=4).mean())


def test_a_large_record_holds_no_feature_that_its_windows_are_too_short_for(monkeypatch):
    coefficients = {"fft_coefficient": [{"attr": "abs", "coeff": coeff} for coeff in (1, 5000, 2)]}
    known = backtest(*small_site(), quick_settings("consensus")).data.history
    columns = [f"{known.streams[0]}__{name}" for name in feature_names(coefficients)]
    small = known.with_features(columns).block
    monkeypatch.setattr(history, "_LARGE_BLOCK", 0)
    large = known.with_features(columns).block
    assert (len(small.values), len(large.values)) == (3, 2)
    np.testing.assert_equal(large.whole(5), (columns, list(small.values[:, 5:])))
