"""Say what a feature measures, for people who read a report."""

from datetime import timedelta

from eruptcast.feature_extraction.vocabulary import parse_feature, split_column

# Each family's calculators and their words. In braces: a parameter, or `span`, which is one counted in rows
# and said as a time.
_FAMILIES: dict[str, dict[str, str]] = {
    "level": {
        "mean": "mean",
        "median": "median",
        "minimum": "minimum",
        "maximum": "maximum",
        "absolute_maximum": "largest magnitude",
        "mean_n_absolute_max": "mean of the {number_of_maxima} largest magnitudes",
        "quantile": "{q:.0%} quantile",
        "sum_values": "sum",
        "abs_energy": "energy",
        "root_mean_square": "root mean square",
        "count_above": "share at or above {t:g}",
        "count_below": "share at or below {t:g}",
        "range_count": "samples from {min:g} to {max:g}",
        "value_count": "samples equal to {value:g}",
    },
    "distribution": {
        "length": "window length",
        "variance": "variance",
        "standard_deviation": "standard deviation",
        "variation_coefficient": "coefficient of variation",
        "variance_larger_than_standard_deviation": "variance above 1",
        "large_standard_deviation": "standard deviation above {r:.0%} of the range",
        "symmetry_looking": "mean within {r:.0%} of the range from the median",
        "skewness": "skewness",
        "kurtosis": "kurtosis",
        "ratio_beyond_r_sigma": "share beyond {r:g} standard deviations",
        "count_above_mean": "samples above the mean",
        "count_below_mean": "samples below the mean",
        "has_duplicate": "has a repeated value",
        "has_duplicate_max": "has a repeated maximum",
        "has_duplicate_min": "has a repeated minimum",
        "ratio_value_number_to_time_series_length": "share of distinct values",
        "percentage_of_reoccurring_values_to_all_values": "share of values that repeat",
        "percentage_of_reoccurring_datapoints_to_all_datapoints": "share of samples that repeat",
        "sum_of_reoccurring_values": "sum of repeated values",
        "sum_of_reoccurring_data_points": "sum of repeated samples",
        "benford_correlation": "fit to Benford's law",
    },
    "autocorrelation": {
        "autocorrelation": "autocorrelation at {span}",
        "agg_autocorrelation": "{f_agg} of the autocorrelation up to {span}",
        "partial_autocorrelation": "partial autocorrelation at {span}",
        "ar_coefficient": "autoregression coefficient {coeff} of {k}",
        "c3": "third-order autocovariance at {span}",
        "time_reversal_asymmetry_statistic": "time-reversal asymmetry at {span}",
    },
    "spectrum": {
        "fft_coefficient": "Fourier {attr} at {coeff} cycles per window",
        "fft_aggregated": "spectral {aggtype}",
        "spkt_welch_density": "power in Welch band {coeff}",
        "cwt_coefficients": "wavelet of width {span} at sample {coeff}",
    },
    "entropy": {
        "sample_entropy": "sample entropy",
        "approximate_entropy": "approximate entropy (length {m}, tolerance {r:g})",
        "binned_entropy": "entropy in {max_bins} bins",
        "fourier_entropy": "spectral entropy in {bins} bins",
        "permutation_entropy": "permutation entropy of {dimension} samples",
        "lempel_ziv_complexity": "Lempel-Ziv complexity in {bins} bins",
    },
    "change": {
        "mean_abs_change": "mean absolute change",
        "absolute_sum_of_changes": "total absolute change",
        "cid_ce": "{normalize}roughness",
        "change_quantiles": "{f_agg} of {isabs}changes between the {ql:.0%} and {qh:.0%} quantiles",
        "friedrich_coefficients": "drift polynomial coefficient {coeff}",
        "max_langevin_fixed_point": "largest fixed point of the drift",
    },
    "peaks": {
        "number_peaks": "peaks that top {span} on each side",
        "number_cwt_peaks": "wavelet peaks up to {span} wide",
        "query_similarity_count": "matches of a given pattern",
        "number_crossing_m": "crossings of {m:g}",
        "longest_strike_above_mean": "longest run above the mean",
        "longest_strike_below_mean": "longest run below the mean",
    },
    "trend": {
        "linear_trend": "trend {attr}",
        "agg_linear_trend": "trend {attr} of the {f_agg} per {span}",
        "augmented_dickey_fuller": "Dickey-Fuller {attr}",
        "mean_change": "mean change",
        "mean_second_derivative_central": "mean curvature",
        "index_mass_quantile": "time to reach {q:.0%} of the total",
        "energy_ratio_by_chunks": "share of energy in part {part} of {num_segments}",
        "first_location_of_maximum": "time of the first maximum",
        "last_location_of_maximum": "time of the last maximum",
        "first_location_of_minimum": "time of the first minimum",
        "last_location_of_minimum": "time of the last minimum",
    },
}
_WORDS = {name: (group, words) for group, names in _FAMILIES.items() for name, words in names.items()}
_TERMS = {
    "abs": "amplitude",
    "angle": "phase",
    "real": "real part",
    "imag": "imaginary part",
    "var": "variance",
    "max": "maximum",
    "min": "minimum",
    "pvalue": "p-value",
    "rvalue": "correlation",
    "stderr": "standard error",
    "teststat": "statistic",
    "usedlag": "lag order",
}
_ACRONYMS = ("rsam", "mf", "hf", "lf", "vlf", "dsar")


def family(column: str) -> str:
    """The kind of thing that a column measures; `other` for a user's own calculator."""
    return _WORDS.get(split_column(column)[1].partition("__")[0], ("other",))[0]


def describe(column: str, interval: timedelta) -> str:
    """A column in words, as in "MF autocorrelation at 7 min"."""
    stream, feature = split_column(column)
    name, parameters = parse_feature(feature)
    stream = stream.upper() if stream in _ACRONYMS else stream
    if name not in _WORDS:
        listed = ", ".join(f"{key} {value}" for key, value in parameters.items())
        return f"{stream} {name.rpartition('.')[2].replace('_', ' ')}" + (f" ({listed})" if listed else "")
    fields = {key: _TERMS.get(v, v) if isinstance(v, str) else v for key, v in parameters.items()}
    for key in parameters.keys() & {"lag", "maxlag", "chunk_len", "n", "w"}:
        fields["span"] = _span(parameters[key] * interval)
    fields["isabs"] = "absolute " if parameters.get("isabs") else ""
    fields["normalize"] = "normalised " if parameters.get("normalize") else ""
    fields["part"] = parameters.get("segment_focus", 0) + 1
    return f"{stream} {_WORDS[name][1].format(**fields)}"


def _span(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= size and not seconds % (size / 2):
            return f"{seconds / size:g} {unit}"
    return f"{seconds:g} s"
