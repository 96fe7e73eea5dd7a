import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, norm
from sklearn.tree import DecisionTreeClassifier

from eruptcast import Forecaster, UserError
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.forecasting.calibration import fit_isotonic, smooth
from eruptcast.forecasting.consensus.members import Sample, TreeLearner
from eruptcast.forecasting.consensus.selection import Ranked, best_features, mann_whitney_z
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


@given(st.integers(0, 999), st.sampled_from(["gini", "entropy"]))
def test_trees_agree_with_scikit_learns(seed, criterion):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(4, 600)).astype(np.float32)
    labels = (values[0] + values[1] ** 2 + rng.normal(size=600) > 1.5).astype(np.int32)
    learner = TreeLearner({"criterion": (criterion,), "max_features": (None,), "max_depth": (2,)})
    tree = learner.fit(Ranked.of(values), Sample(np.arange(400), labels[:400], np.arange(4), seed), 0)
    peer = DecisionTreeClassifier(criterion=criterion, max_depth=2, class_weight="balanced")
    ours, theirs = tree.votes(values), peer.fit(values.T[:400], labels[:400]).predict(values.T)
    # Two cuts can be exactly as pure, and either is right. They then make the same numbers of each kind of error.
    np.testing.assert_array_equal(*(np.bincount(2 * labels[:400] + votes[:400]) for votes in (ours, theirs)))
    assert np.mean(ours == theirs) > 0.97


def test_a_backtest_depends_on_the_seed_and_not_on_n_jobs():
    one, two = (backtest(*small_site(), quick_settings("consensus"), n_jobs).forecast for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not one["score"].equals(backtest(*small_site(), quick_settings("consensus", seed=1)).forecast["score"])
    assert quick_metrics(one[one["status"] == "ok"])["auc"] > 0.85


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
