"""Every feature against tsfresh itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from eruptcast.data.io.tables import read_streams
from eruptcast.feature_extraction.calculators.batch import CALCULATORS
from eruptcast.feature_extraction.engine import compute_features
from eruptcast.feature_extraction.scaling import fit_scale
from eruptcast.feature_extraction.sets import COMPREHENSIVE
from eruptcast.feature_extraction.vocabulary import feature_names, parse_feature
from tests.support import oracle
from tests.support.oracle import compare, mismatches, nudged, tsfresh_features

SHAPES = {
    "zero": lambda noise, t: 0 * noise,
    "constant": lambda noise, t: 0 * noise + 0.1,
    "tied": lambda noise, t: noise.round(),
    "sparse": lambda noise, t: 1.0 * (noise > 1.3),
    "signed": lambda noise, t: noise,
    "skewed": lambda noise, t: np.exp(3 * noise),
    "walk": lambda noise, t: noise.cumsum(),
    "offset": lambda noise, t: 1e6 + noise,
    "tiny": lambda noise, t: 1e-9 * np.exp(noise),
    "huge": lambda noise, t: 1e12 * np.exp(noise),
    "underflowing": lambda noise, t: 1e-200 * noise,
    "overflowing": lambda noise, t: 1e200 * noise,
    "spike": lambda noise, t: np.where(t == len(t) // 2, 1e9, noise),
    "step": lambda noise, t: 10.0 + (t > len(t) // 3),
    "ramp": lambda noise, t: 0.1 * t,
    "alternating": lambda noise, t: t % 2.0,
}
RECORDS = {
    "kilauea_2018/streams.csv": 72,
    "kilauea_2025/streams.csv": 96,
    "st_helens_2004/SHW_seismic_data.csv": 288,
    "redoubt_2009/RDN_1min.csv": 144,
}


def make(shape, samples, seed=0):
    return SHAPES[shape](np.random.default_rng(seed).normal(size=samples), np.arange(samples))


def only(*names):
    return {name: COMPREHENSIVE[name] for name in names}


def test_every_feature_has_a_batch_version():
    for name, parameters in map(parse_feature, feature_names()):
        assert CALCULATORS[name].accepts(parameters), name


@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_windows(shape):
    for samples in (7, 101):
        assert mismatches(make(shape, samples)) == {}


@pytest.mark.parametrize("samples", [1, 2, 3, 4, 5, 6, 10, 20, 21, 22, 50, 51, 256, 257])
def test_lengths_at_which_a_calculator_changes_its_rule(samples):
    assert mismatches(make("signed", samples)) == {}


def test_a_day_of_minutes_needs_no_exception():
    window = np.exp(make("walk", 1440) / 30 + make("signed", 1440, seed=1) / 3)
    assert len(tsfresh_features(window[:100])) == 783
    assert compare(window) == {}


def test_regressions_on_amplitudes_in_metres_lose_the_digits_that_tsfresh_loses():
    for seed in range(10):
        assert compare(make("tiny", 144, seed), only("augmented_dickey_fuller", "ar_coefficient")) == {}


def test_entropies_of_a_window_longer_than_one_bitset():
    calculators = {"sample_entropy": None, "approximate_entropy": [{"m": 2, "r": 0.3}]}
    assert compare(make("tied", 2100), calculators) == {}


@given(
    st.sampled_from(sorted(SHAPES.keys() - {"underflowing", "overflowing"})),
    st.integers(1, 130),
    st.sampled_from([1, -1, 0.1, 1e-30, 1e30]),
    st.integers(0, 2**32),
)
@settings(max_examples=40)
def test_any_shape_length_and_unit(shape, samples, unit, seed):
    assert mismatches(make(shape, samples, seed) * unit) == {}


@given(arrays(np.float64, st.integers(1, 60), elements=st.integers(-1000, 1000).map(lambda count: count / 8)))
def test_any_digitised_window(window):
    assert mismatches(window) == {}


@pytest.mark.parametrize("record", RECORDS)
def test_real_records_raw_and_scaled(data, record):
    samples, rng = RECORDS[record], np.random.default_rng(0)
    streams = read_streams(data / record)
    for name, column in streams.items():
        raw = column.dropna().to_numpy()
        for values in (raw, fit_scale(name, raw[:4000], "zsc2").apply(raw)):
            peak = np.clip(raw.argmax() - samples // 2, 0, len(raw) - samples)
            for start in (peak, *rng.integers(len(raw) - samples, size=4 // streams.shape[1])):
                assert mismatches(values[start : start + samples]) == {}, (name, start)


OTHER_PARAMETERS = {
    "approximate_entropy": [{"m": m, "r": 0.4} for m in (1, 3, 5)],
    "agg_autocorrelation": [{"f_agg": f, "maxlag": lag} for f in ("std", "max") for lag in (3, 500)],
    "agg_linear_trend": [{"attr": "pvalue", "chunk_len": 7, "f_agg": f} for f in ("mean", "std")],
    "ar_coefficient": [{"coeff": coeff, "k": k} for k in (1, 2, 25) for coeff in (0, 1, 2, 3)],
    "augmented_dickey_fuller": [
        {"attr": attr, "autolag": rule} for attr in ("teststat", "usedlag") for rule in ("BIC", "t-stat", None)
    ],
    "autocorrelation": [{"lag": lag} for lag in (50, 500)],
    "binned_entropy": [{"max_bins": bins} for bins in (1, 3, 500)],
    "c3": [{"lag": lag} for lag in (0, 40, 500)],
    "change_quantiles": [
        {"ql": 0.15, "qh": high, "isabs": True, "f_agg": f} for high in (0.1, 0.9) for f in ("var", "max")
    ],
    "cwt_coefficients": [{"widths": (1, 3.5), "coeff": coeff, "w": w} for coeff in (60, 500) for w in (1, 3.5)],
    "energy_ratio_by_chunks": [{"num_segments": 7, "segment_focus": focus} for focus in (0, 6)],
    "fft_coefficient": [{"attr": "abs", "coeff": coeff} for coeff in (60, 61)],
    "friedrich_coefficients": [{"coeff": coeff, "m": m, "r": 12} for m in (1, 5) for coeff in (0, 2)],
    "index_mass_quantile": [{"q": q} for q in (0, 0.55, 1.5)],
    "lempel_ziv_complexity": [{"bins": bins} for bins in (1, 7, 1000)],
    "max_langevin_fixed_point": [{"m": m, "r": 12} for m in (1, 4)],
    "mean_n_absolute_max": [{"number_of_maxima": count} for count in (1, 100, 120)],
    "number_cwt_peaks": [{"n": n} for n in (2, 9, 20)],
    "number_peaks": [{"n": n} for n in (2, 70)],
    "partial_autocorrelation": [{"lag": lag} for lag in (25, 60)],
    "permutation_entropy": [{"dimension": dimension, "tau": tau} for dimension in (2, 14) for tau in (1, 3)],
    "quantile": [{"q": q} for q in (0, 0.333, 1)],
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("shape", ["signed", "tied", "walk"])
def test_parameters_outside_the_named_sets(shape):
    window = make(shape, 120)
    assert tsfresh_features(window, OTHER_PARAMETERS).keys() == set(feature_names(OTHER_PARAMETERS))
    assert mismatches(window, OTHER_PARAMETERS) == {}


def test_the_comparison_notices_an_error_of_ten_parts_in_a_million(monkeypatch):
    window = make("skewed", 201)
    monkeypatch.setattr(oracle, "compute_features", lambda *given: compute_features(*given) * (1 + 1e-5))
    nonzero = {name for name, value in tsfresh_features(window).items() if abs(value) > 0}
    assert mismatches(window).keys() == nonzero


@pytest.mark.parametrize(
    ("window", "feature"),
    [
        (make("alternating", 51), "partial_autocorrelation__lag_2"),
        (make("ramp", 96), 'augmented_dickey_fuller__attr_"teststat"__autolag_"AIC"'),
        (make("ramp", 96), 'linear_trend__attr_"stderr"'),
        (make("ramp", 96), 'agg_linear_trend__attr_"stderr"__chunk_len_5__f_agg_"min"'),
        (make("ramp", 96), "friedrich_coefficients__coeff_0__m_3__r_30"),
        (make("ramp", 96), "max_langevin_fixed_point__m_3__r_30"),
    ],
)
def test_each_exception_is_unstable_in_tsfresh_itself(window, feature):
    calculators = only(feature.partition("__")[0])
    values = np.array([tsfresh_features(copy, calculators)[feature] for copy in nudged(window, 30)])
    print(f"{feature}: {np.nanmin(values):.2g} to {np.nanmax(values):.2g}")
    assert not np.allclose(values, values[0], rtol=0.1, atol=0)


def test_permutation_entropy_ranks_ties_by_position():
    # With ties ranked by position, a window that never falls shows a single pattern.
    window, calculators = np.repeat(np.arange(20.0), 3), only("permutation_entropy")
    assert not compute_features(window[None], feature_names(calculators)).any()
