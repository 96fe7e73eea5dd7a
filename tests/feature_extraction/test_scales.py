from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean

from eruptcast.config.forecast import ScaleSettings
from eruptcast.errors import UserError
from eruptcast.feature_extraction.levels import trailing_level
from eruptcast.feature_extraction.scales import resolve_scales
from eruptcast.feature_extraction.scaling import fit_scale


@given(st.integers(1, 40 * 86_400))
def test_default_scales_suit_any_interval(seconds):
    scales = resolve_scales(ScaleSettings(), timedelta(seconds=seconds))
    assert not scales.window % scales.interval and not scales.step % scales.interval
    assert scales.window >= 12 * scales.interval and scales.horizon >= scales.step


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"interval": "15min"}, "not a multiple"),
        ({"window": "25min"}, "whole number of rows"),
        ({"window": "20min"}, "holds 2 rows"),
        ({"step": "2h", "horizon": "1h"}, "shorter than"),
    ],
)
def test_scales_that_do_not_fit_are_refused(asked, words):
    with pytest.raises(UserError, match=words):
        resolve_scales(ScaleSettings(**asked), timedelta(minutes=10))


def test_zsc2_is_the_papers_scaling():
    values = np.random.default_rng(0).lognormal(3, 0.5, 200)
    logs = np.log10(values)
    scaled = 10 ** ((logs - logs.mean()) / logs.std())
    expected = np.r_[scaled[0], np.minimum(scaled[1:], scaled[:-1])]
    np.testing.assert_allclose(fit_scale("rsam", values, "auto").apply(values), expected)


def test_signed_streams_and_later_zeros_stay_finite():
    rng = np.random.default_rng(0)
    assert fit_scale("tilt", rng.normal(size=99), "zsc2").method == "standard"
    assert np.isfinite(fit_scale("rsam", rng.lognormal(size=99), "auto").apply(np.array([0, -5, 1e200]))).all()


@given(st.integers(0, 99), st.integers(1, 40))
def test_a_level_is_the_trimmed_mean_of_earlier_rows(seed, width):
    values = np.random.default_rng(seed).normal(size=(60, 1))
    ends = np.arange(width, 61)
    expected = [trim_mean(values[end - width : end, 0], 0.25) for end in ends]
    np.testing.assert_allclose(trailing_level(values, ends, width)[:, 0], expected)
