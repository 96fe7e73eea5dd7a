"""tsfresh's named sets of calculators, listed here because importing tsfresh takes seconds."""

from itertools import combinations, product
from typing import Any

Calculators = dict[str, list[dict[str, Any]] | None]


def _grid(**values: Any) -> list[dict[str, Any]]:
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


_MINIMAL = """sum_values median mean length standard_deviation variance root_mean_square maximum
    absolute_maximum minimum"""
_PLAIN = """variance_larger_than_standard_deviation has_duplicate_max has_duplicate_min has_duplicate
    sum_values abs_energy mean_abs_change mean_change mean_second_derivative_central median mean length
    standard_deviation variation_coefficient variance skewness kurtosis root_mean_square
    absolute_sum_of_changes longest_strike_below_mean longest_strike_above_mean count_above_mean
    count_below_mean last_location_of_maximum first_location_of_maximum last_location_of_minimum
    first_location_of_minimum percentage_of_reoccurring_values_to_all_values
    percentage_of_reoccurring_datapoints_to_all_datapoints sum_of_reoccurring_values
    sum_of_reoccurring_data_points ratio_value_number_to_time_series_length sample_entropy maximum
    absolute_maximum minimum benford_correlation"""
_DECILES = (0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9)
_BINS = (2, 3, 5, 10, 100)
_WIDTHS = (2, 5, 10, 20)
_LINE = ("rvalue", "intercept", "slope", "stderr")

COMPREHENSIVE: Calculators = {
    **dict.fromkeys(_PLAIN.split()),
    "time_reversal_asymmetry_statistic": _grid(lag=(1, 2, 3)),
    "c3": _grid(lag=(1, 2, 3)),
    "cid_ce": _grid(normalize=(True, False)),
    "symmetry_looking": _grid(r=[step * 0.05 for step in range(20)]),
    "large_standard_deviation": _grid(r=[step * 0.05 for step in range(1, 20)]),
    "quantile": _grid(q=_DECILES),
    "autocorrelation": _grid(lag=range(10)),
    "agg_autocorrelation": _grid(f_agg=("mean", "median", "var"), maxlag=[40]),
    "partial_autocorrelation": _grid(lag=range(10)),
    "number_cwt_peaks": _grid(n=(1, 5)),
    "number_peaks": _grid(n=(1, 3, 5, 10, 50)),
    "binned_entropy": _grid(max_bins=[10]),
    "index_mass_quantile": _grid(q=_DECILES),
    "cwt_coefficients": _grid(widths=[_WIDTHS], coeff=range(15), w=_WIDTHS),
    "spkt_welch_density": _grid(coeff=(2, 5, 8)),
    "ar_coefficient": _grid(coeff=range(11), k=[10]),
    "change_quantiles": [
        chosen
        for low, high in combinations((0.0, 0.2, 0.4, 0.6, 0.8, 1.0), 2)
        for chosen in _grid(ql=[low], qh=[high], isabs=(False, True), f_agg=("mean", "var"))
    ],
    "fft_coefficient": _grid(attr=("real", "imag", "abs", "angle"), coeff=range(100)),
    "fft_aggregated": _grid(aggtype=("centroid", "variance", "skew", "kurtosis")),
    "value_count": _grid(value=(0, 1, -1)),
    "range_count": [{"min": low, "max": high} for low, high in ((-1, 1), (-1e12, 0), (0, 1e12))],
    "approximate_entropy": _grid(m=[2], r=(0.1, 0.3, 0.5, 0.7, 0.9)),
    "friedrich_coefficients": _grid(coeff=range(4), m=[3], r=[30]),
    "max_langevin_fixed_point": _grid(m=[3], r=[30]),
    "linear_trend": _grid(attr=("pvalue", *_LINE)),
    "agg_linear_trend": _grid(attr=_LINE, chunk_len=(5, 10, 50), f_agg=("max", "min", "mean", "var")),
    "augmented_dickey_fuller": _grid(attr=("teststat", "pvalue", "usedlag")),
    "number_crossing_m": _grid(m=(0, -1, 1)),
    "energy_ratio_by_chunks": _grid(num_segments=[10], segment_focus=range(10)),
    "ratio_beyond_r_sigma": _grid(r=(0.5, 1, 1.5, 2, 2.5, 3, 5, 6, 7, 10)),
    "count_above": _grid(t=[0]),
    "count_below": _grid(t=[0]),
    "lempel_ziv_complexity": _grid(bins=_BINS),
    "fourier_entropy": _grid(bins=_BINS),
    "permutation_entropy": _grid(tau=[1], dimension=range(3, 8)),
    "query_similarity_count": _grid(query=[None], threshold=[0.0]),
    "mean_n_absolute_max": _grid(number_of_maxima=[7]),
}


def _without(*names: str) -> Calculators:
    return {name: parameters for name, parameters in COMPREHENSIVE.items() if name not in names}


SETS: dict[str, Calculators] = {
    "comprehensive": COMPREHENSIVE,
    "paper": _without("agg_linear_trend"),
    "efficient": _without("sample_entropy", "approximate_entropy"),
    "minimal": dict.fromkeys(_MINIMAL.split()),
}
