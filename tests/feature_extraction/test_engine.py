import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from eruptcast.errors import UserError
from eruptcast.feature_extraction.engine import compute_features, is_undefined
from eruptcast.feature_extraction.vocabulary import feature_names

NAMES = feature_names()


def mixed_windows(samples):
    """Windows that take each of the calculators' paths: plain, tied, constant, tiny and nearly singular."""
    noise = np.random.default_rng(samples).normal(size=(4, samples))
    ramp = np.arange(samples) * noise[:, :1]
    return np.vstack([noise, noise.round(), 0 * noise + 0.1, 1e-9 * np.exp(noise), 1e6 + noise.cumsum(axis=1), ramp])


def bits(values):
    return np.where(np.isnan(values), np.nan, values).view(np.uint64)


@pytest.mark.parametrize("samples", [1, 5, 72, 301, 1440])
def test_a_value_does_not_depend_on_the_batch(samples):
    windows = mixed_windows(samples)
    alone = np.vstack([compute_features(window[None], NAMES) for window in windows])
    np.testing.assert_array_equal(bits(compute_features(windows, NAMES)), bits(alone))
    order = np.random.default_rng(0).integers(len(windows), size=77)
    np.testing.assert_array_equal(bits(compute_features(np.asfortranarray(windows[order]), NAMES)), bits(alone[order]))


def test_nor_when_a_window_outgrows_numpys_buffers():
    windows = np.random.default_rng(0).lognormal(size=(3, 9001))
    np.testing.assert_array_equal(
        bits(compute_features(windows, NAMES)[2:]), bits(compute_features(windows[2:], NAMES))
    )


@pytest.fixture(scope="module")
def whole():
    windows = mixed_windows(97)
    return windows, compute_features(windows, NAMES)


def test_a_feature_alone_equals_itself_among_all(whole):
    windows, features = whole
    alone = np.hstack([compute_features(windows, [name]) for name in NAMES])
    np.testing.assert_array_equal(bits(alone), bits(features))


@given(rows=st.lists(st.integers(0, 23), min_size=1), columns=st.lists(st.integers(0, 782), min_size=1, max_size=300))
def test_any_windows_and_features_in_any_order(whole, rows, columns):
    windows, features = whole
    chosen = compute_features(windows[rows], [NAMES[column] for column in columns])
    np.testing.assert_array_equal(bits(chosen), bits(features[np.ix_(rows, columns)]))


def test_a_window_that_is_not_finite_gives_nan_and_spares_the_others(whole):
    windows, features = whole[0][:3].copy(), whole[1]
    windows[0, 5], windows[2, 0] = np.nan, np.inf
    given = windows.copy()
    found = compute_features(windows, NAMES)
    assert np.isnan(found[[0, 2]]).all()
    np.testing.assert_array_equal(found[1], features[1])
    np.testing.assert_array_equal(windows, given)


@pytest.mark.parametrize("shape", [(5,), (2, 0), (1, 2, 3)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(UserError, match="shape"):
        compute_features(np.zeros(shape), ["mean"])


def test_memory_is_linear_in_a_long_window():
    window = np.random.default_rng(0).lognormal(size=(1, 50_000))
    compute_features(window[:, :100], NAMES)
    tracemalloc.start()
    try:
        features = compute_features(window, NAMES)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.isfinite(features).sum() == 782
    assert peak < 100e6


def test_a_warm_process_neither_compiles_nor_imports_tsfresh(whole):
    script = """if True:
        import sys, numpy as np
        from numba.core import event
        from eruptcast.feature_extraction.matrix import compute_features, feature_names
        with event.install_recorder("numba:compile") as compiling:
            compute_features(np.random.default_rng(0).normal(size=(2, 97)), feature_names())
        print(len(compiling.buffer), [name for name in ("tsfresh", "statsmodels") if name in sys.modules])
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "0 []"


@given(
    arrays(
        np.float64, st.tuples(st.just(3), st.integers(1, 50)), elements=st.floats(allow_nan=False, allow_infinity=False)
    )
)
@example(windows=np.tile([0, 1e-160, 5e-324, 1e-54], (3, 1)))
@example(windows=np.tile([1.7e308] * 4 + [-1.7e308] * 4, (3, 2)))
def test_any_finite_numbers_give_the_same_row_alone_and_no_noise(capfd, windows):
    with warnings.catch_warnings(action="error"):
        features = compute_features(windows, NAMES)
    np.testing.assert_array_equal(bits(features[2:]), bits(compute_features(windows[2:], NAMES)))
    assert capfd.readouterr() == ("", "")


@given(st.integers(1, 120))
def test_a_feature_that_is_called_undefined_is_nan(samples):
    undefined = [name for name in NAMES if is_undefined(name, samples)]
    assert len(undefined) == 4 * (99 - samples // 2)
    assert np.isnan(compute_features(np.random.default_rng(0).normal(size=(2, samples)), undefined)).all()
