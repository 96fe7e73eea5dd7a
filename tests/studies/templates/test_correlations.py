import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from eruptcast.studies.templates.correlations import compare_templates, trailing_correlation
from eruptcast.studies.templates.significance import benjamini_yekutieli, ks_p_values

seeds = st.integers(0, 2**32 - 1)


def pearson(series, shape, ends, stride):
    stretches = [series[max(0, end - (len(shape) - 1) * stride) : end + 1 : stride] for end in ends]
    whole = [end >= (len(shape) - 1) * stride and np.ptp(one) > 0 for end, one in zip(ends, stretches, strict=True)]
    return np.array([np.corrcoef(one, shape)[0, 1] if ok else np.nan for one, ok in zip(stretches, whole, strict=True)])


@given(seeds, st.integers(4, 30), st.integers(1, 4), st.sampled_from([1e-20, 1, 1e20]))
def test_correlations_are_pearsons(seed, points, stride, unit):
    rng = np.random.default_rng(seed)
    series = (unit * (1000 + rng.normal(size=300).cumsum())).astype(np.float32)
    series[100:140], series[200] = series[100], np.nan
    shape, ends = rng.normal(size=points).astype(np.float32), np.arange(300)
    expected = pearson(series.astype(float), shape, ends, stride)
    np.testing.assert_allclose(trailing_correlation(series, shape, ends, stride), expected, atol=1e-6)


@given(seeds, st.integers(12, 150))
def test_a_correlation_depends_on_its_own_stretch_alone(seed, end):
    series = np.random.default_rng(seed).normal(size=200)
    among_all = trailing_correlation(series, series[:12], np.arange(200))[end]
    assert trailing_correlation(series[end - 11 : end + 1], series[:12], np.array([11]))[0] == among_all


def test_flat_and_infinite_stretches_have_no_correlation():
    series = np.r_[np.arange(6.0), np.inf, np.arange(6.0)]
    assert np.isnan(trailing_correlation(series, np.ones(6), np.arange(13))).all()
    assert np.isfinite(trailing_correlation(series, series[:6], np.arange(13))).nonzero()[0].tolist() == [5, 12]


@given(seeds, st.integers(4, 14), st.integers(1, 3), st.sampled_from(["walk", "ties", "gaps"]))
def test_statistics_are_scipys(seed, points, stride, kind):
    rng = np.random.default_rng(seed)
    series = (rng.random(1500) < 0.3 if kind == "ties" else rng.normal(size=1500).cumsum()).astype(np.float32)
    if kind == "gaps":
        series[rng.integers(1500, size=15)] = np.nan
    background, anchors = np.arange(0, 1500, 2), rng.choice(1500, (2, 12), replace=False)
    found, reach = compare_templates(series[None], background, anchors, points, stride)[:, :, 0], (points - 1) * stride
    for (catalogue, own), end in np.ndenumerate(anchors):
        shape = series[end - reach : end + 1 : stride] if end >= reach else np.zeros(points)
        samples = [
            trailing_correlation(series, shape, rows[np.abs(rows - end) > reach], stride)
            for rows in (anchors[catalogue], background)
        ]
        onsets, others = (values[np.isfinite(values)] for values in samples)
        statistic, median, n, m = found[:, catalogue, own]
        if len(onsets) < 3:
            assert np.isnan(statistic)
            continue
        less, greater = (
            stats.ks_2samp(onsets, others, alternative=side, method="asymp").statistic for side in ("less", "greater")
        )
        assert (n, m) == (len(onsets), len(others))
        assert statistic == pytest.approx(less if less >= greater - 1e-12 else -greater, abs=1e-6)
        assert median == pytest.approx(np.median(onsets), abs=1e-6)


def test_a_templates_own_eruption_does_not_count():
    series = np.random.default_rng(0).normal(size=(1, 600)).astype(np.float32)
    anchors = np.array([[100, 103, 200, 300, 400]])
    _, _, n, m = compare_templates(series, np.arange(600), anchors, 6, 1)[:, 0, 0]
    assert n.tolist() == [3, 3, 4, 4, 4]
    assert (m == 595 - 11).all()


@pytest.mark.parametrize(("n", "m"), [(3, 50), (12, 700), (30, 7000), (200, 5000)])
def test_p_values_are_scipys(n, m):
    rng = np.random.default_rng(n)
    tests = [stats.ks_2samp(rng.normal(x, 1, n), rng.normal(0, 1, m), method="asymp") for x in np.linspace(0, 2, 25)]
    statistic, expected = np.array([(test.statistic, test.pvalue) for test in tests if test.statistic < 1]).T
    found = ks_p_values(-statistic, np.full(len(statistic), n), np.full(len(statistic), m))
    np.testing.assert_allclose(found, expected, rtol=2e-3)


def test_no_p_value_is_zero_and_an_untested_template_has_none():
    found = ks_p_values(np.array([1, np.nan]), np.array([5, np.nan]), np.array([100, np.nan]))
    assert found[0] == pytest.approx(2 / 100**5, rel=1e-3)
    assert np.isnan(found[1])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=60), st.floats(0.01, 0.5))
def test_adjustment_is_scipys_and_needs_only_the_small_p_values(values, level):
    p_values = np.array(values) ** 4
    adjusted = benjamini_yekutieli(p_values)
    np.testing.assert_allclose(adjusted, stats.false_discovery_control(p_values, method="by"), atol=1e-300)
    assert (benjamini_yekutieli(p_values[p_values <= level], len(values)) <= level).sum() == (adjusted <= level).sum()
