import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn import metrics as peer

from eruptcast.evaluation import metrics
from eruptcast.evaluation.bootstrap import CycleBootstrap, interval
from eruptcast.evaluation.null import joint_shift_p_value, latched_auc, latched_null, shift_p_value


def record(seed, cycles=8):
    """Labels of cycles that each end in 10 pre-eruptive steps, with each step's cycle."""
    lengths = np.random.default_rng(seed).integers(15, 120, cycles)
    labels = np.concatenate([np.arange(length) >= length - 10 for length in lengths]).astype(np.int8)
    return labels, np.repeat(np.arange(cycles), lengths)


def noisy(labels, seed, decimals=1):
    return (0.2 * labels + 0.8 * np.random.default_rng(seed).random(len(labels))).round(decimals).clip(0.01, 0.99)


@given(st.integers(0, 999), st.integers(1, 6))
def test_scores_are_scikit_learns(seed, decimals):
    labels = record(seed)[0]
    forecast = noisy(labels, seed, decimals)
    assert metrics.auc(labels, forecast) == pytest.approx(peer.roc_auc_score(labels, forecast))
    assert metrics.average_precision(labels, forecast) == pytest.approx(peer.average_precision_score(labels, forecast))
    assert metrics.brier(labels, forecast) == pytest.approx(peer.brier_score_loss(labels, forecast))
    assert metrics.log_score(labels, forecast) == pytest.approx(peer.log_loss(labels, forecast))
    table, (false, true, _) = (
        metrics.threshold_table(labels, forecast),
        peer.roc_curve(labels, forecast, drop_intermediate=False),
    )
    np.testing.assert_allclose(table[["false_positive_rate", "true_positive_rate"]].T, [false[1:], true[1:]])
    np.testing.assert_allclose(table["ppv"], peer.precision_recall_curve(labels, forecast)[0][-2::-1])


@given(st.integers(0, 999))
def test_the_latched_auc_is_the_papers_recipe_step_by_step(seed):
    labels, cycles = record(seed)
    score, points = noisy(labels, seed, 2), [(1.0, 1.0)]
    for threshold in np.linspace(0, 1, 100):
        true = false = 0
        tripped = set()
        for label, cycle, value in zip(labels, cycles, score, strict=True):
            if label and value > threshold:
                tripped.add(cycle)
            true += bool(label) and cycle in tripped
            false += not label and value > threshold
        points.append((false / (labels == 0).sum(), true / labels.sum()))
    false_rates, true_rates = np.array(points[::-1]).T
    assert latched_auc(labels, score, cycles) == pytest.approx(np.trapezoid(true_rates, false_rates))


def test_the_latched_auc_flatters_noise_and_its_null_shows_it():
    labels, cycles = record(0, 60)
    noise = np.random.default_rng(0).random(len(labels))
    latched = latched_auc(labels, noise, cycles)
    assert latched > 0.75 and latched_null(labels, noise, cycles) == pytest.approx(latched, abs=0.04)


@given(st.integers(0, 999))
def test_the_p_value_counts_every_circular_shift(seed):
    labels = record(seed, 3)[0]
    forecast = np.random.default_rng(seed).random(len(labels)).round(1)
    aucs = np.array([metrics.auc(labels, np.roll(forecast, shift)) for shift in range(len(labels))])
    assert shift_p_value(labels, forecast) == pytest.approx(np.mean(aucs >= aucs[0] - 1e-12))


def test_slow_noise_is_significant_one_time_in_twenty():
    rng, values = np.random.default_rng(0), []
    for seed in range(600):
        labels = record(seed)[0]
        values.append(shift_p_value(labels, lfilter([1], [1, -0.95], rng.normal(size=len(labels)))))
    assert 0.025 < np.mean(np.array(values) < 0.05) < 0.08
    assert shift_p_value(labels, np.full(len(labels), 0.1)) == 1


def test_a_bootstrap_draw_is_the_score_of_resampled_cycles():
    labels, cycles = record(1)
    forecast, reference = noisy(labels, 1), np.full(len(labels), 0.1)
    bootstrap = CycleBootstrap(labels, cycles, 5, seed=0)
    scores = zip(bootstrap.draws, bootstrap.auc(forecast), bootstrap.brier_skill(forecast, reference), strict=True)
    for counts, auc, skill in scores:
        rows = np.repeat(np.arange(len(labels)), counts[cycles].astype(int))
        assert auc == pytest.approx(peer.roc_auc_score(labels[rows], forecast[rows]))
        assert skill == pytest.approx(metrics.brier_skill(labels[rows], forecast[rows], reference[rows]))


def test_more_windows_of_the_same_eruptions_narrow_no_interval():
    labels, cycles = record(1)
    forecast = noisy(labels, 1)
    once, tenfold = (
        interval("auc", CycleBootstrap(labels.repeat(n), cycles.repeat(n), 200, 0).auc(forecast.repeat(n)))
        for n in (1, 10)
    )
    assert once == pytest.approx(tenfold)


def test_the_latched_null_is_the_mean_over_shifted_scores():
    labels, cycles = record(2, 3)
    score, shifts = noisy(labels, 2, 2), np.linspace(0, len(labels), 202)[1:-1].astype(int)
    expected = np.mean([latched_auc(labels, np.roll(score, shift), cycles) for shift in shifts])
    assert latched_null(labels, score, cycles) == pytest.approx(expected)


def test_the_joint_null_gives_nothing_for_knowing_which_site_erupts_often():
    sites = [record(seed)[0] for seed in range(3)]
    assert joint_shift_p_value([(labels, np.full(len(labels), labels.mean())) for labels in sites], 0) == 1
    assert joint_shift_p_value([(labels, noisy(labels, 0)) for labels in sites], 0) < 0.01
