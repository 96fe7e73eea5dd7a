"""Compare features with tsfresh's: within 1e-6 of the value, and NaN where it is NaN.

The exceptions are those here, which docs/features.md explains.
"""

import re
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from eruptcast.feature_extraction.engine import compute_features
from eruptcast.feature_extraction.sets import COMPREHENSIVE
from eruptcast.feature_extraction.vocabulary import feature_names

# Sums that may cancel to nothing. Each may also differ by `rounding_floor`.
CANCELLING = {
    "agg_autocorrelation",
    "agg_linear_trend",
    "ar_coefficient",
    "autocorrelation",
    "benford_correlation",
    "change_quantiles",
    "cwt_coefficients",
    "fft_aggregated",
    "kurtosis",
    "linear_trend",
    "partial_autocorrelation",
    "skewness",
    "sum_of_reoccurring_data_points",
    "sum_of_reoccurring_values",
}
# Each may also differ by ten times as much as tsfresh's own value moves when the samples change in their last bits.
ILL_CONDITIONED = {
    "ar_coefficient",
    "augmented_dickey_fuller",
    "partial_autocorrelation",
    "linear_trend",
    "agg_linear_trend",
    "friedrich_coefficients",
    "max_langevin_fixed_point",
}


def tsfresh_features(window, calculators=COMPREHENSIVE, stable_sort=True):
    """tsfresh's values by name, less those of any calculator that raises on this window."""
    from tsfresh.feature_extraction.extraction import _do_extraction_on_chunk

    values = {}
    for name, parameters in calculators.items():
        stable = stable_sort and name == "permutation_entropy"
        with (
            warnings.catch_warnings(action="ignore"),
            patch("numpy.argsort", partial(np.argsort, kind="stable") if stable else np.argsort),
        ):
            try:
                found = _do_extraction_on_chunk((0, "x", pd.Series(window)), {name: parameters}, None, False)
            except (ValueError, OverflowError):
                continue
        values |= {column.removeprefix("x__"): float(value) for _, column, value in found}
    return values


def rounding_floor(name, largest):
    """1e-12 of a feature's natural size, for a window whose largest magnitude is given."""
    if not re.search("change_q|cwt_|sum_of|slope|intercept|stderr|ar_coefficient__coeff_0_", name):
        return 0 if "pvalue" in name else 1e-12
    if '"var"' not in name:
        return 1e-12 * largest
    return (1e-12 * largest) ** 2 if "change_q" in name else 1e-12 * largest**2


def nudged(window, count=12):
    """Copies of a window, each value moved by up to two units in its last place. Ties stay tied."""
    values, places = np.unique(window, return_inverse=True)
    steps = np.random.default_rng(0).integers(-2, 3, (count, len(values)))
    return (values + steps * np.spacing(values))[:, places]


def compare(window, calculators=COMPREHENSIVE):
    """Each feature that is not within 1e-6 of tsfresh's: our value, tsfresh's, and the excuse if there is one."""
    window = np.asarray(window, np.float64)
    names = feature_names(calculators)
    ours = dict(zip(names, compute_features(window[None], names)[0], strict=True))
    theirs, moved, lost, differences = tsfresh_features(window, calculators), {}, set(), {}
    for name, expected in theirs.items():
        if np.isclose(ours[name], expected, rtol=1e-6, atol=0, equal_nan=True):
            continue
        kind, excuse = name.partition("__")[0], None
        with np.errstate(all="ignore"):
            error = abs(ours[name] - expected)
            if kind in CANCELLING and error <= rounding_floor(name, np.abs(window).max()):
                excuse = "cancelling"
            elif "stderr" in name and 0 in (ours[name], expected) and error <= 1e-8 * np.ptp(window):
                excuse = "ill-conditioned"  # the root of 1 - r * r, where one side has rounded r to 1
            elif kind in ILL_CONDITIONED:
                if kind not in moved:
                    moved[kind] = [tsfresh_features(copy, {kind: calculators[kind]}) for copy in nudged(window)]
                others = np.array([values.get(name, np.nan) for values in moved[kind]])
                movement = np.nanmax(np.abs(others - expected), initial=0)
                meaningless = movement > abs(expected) / 10 or (np.isfinite(others) != np.isfinite(expected)).any()
                excuse = "ill-conditioned" if error <= 10 * movement or meaningless or kind in lost else None
                if meaningless and kind == "partial_autocorrelation":  # each lag is computed from those before
                    lost.add(kind)
        differences[name] = (ours[name], expected, excuse)
    return differences


def mismatches(window, calculators=COMPREHENSIVE):
    return {name: values[:2] for name, values in compare(window, calculators).items() if values[2] is None}
