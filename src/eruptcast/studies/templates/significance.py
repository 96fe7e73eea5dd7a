"""P-values for very many KS tests, and control of their false discoveries."""

from functools import cache

import numpy as np
from scipy.special import digamma

_KNOTS = 250
_LOG_SMALLEST = -700.0


def ks_p_values(statistic: np.ndarray, n: np.ndarray, m: np.ndarray) -> np.ndarray:
    """The two-sided p-values of ``ks_2samp(method="asymp")``, to about three digits. NaN stays NaN.

    Samples that do not overlap at all count as overlapping by one value, so that no p-value is zero.
    """
    found, tested = np.full(statistic.shape, np.nan), np.isfinite(statistic)
    n, m = n[tested].astype(float), m[tested].astype(float)
    depth = -np.log1p(-np.minimum(np.abs(statistic[tested]), 1 - 1 / m))
    sizes, log_p = np.round(n * m / (n + m)).astype(int), np.empty(len(n))
    for size in np.flatnonzero(np.bincount(sizes)):
        alike = sizes == size
        log_p[alike] = np.interp(depth[alike], *_log_survival(int(size)))
    found[tested] = np.exp(log_p)
    return found


def benjamini_yekutieli(p_values: np.ndarray, n_tests: int | None = None) -> np.ndarray:
    """Adjusted p-values (Benjamini and Yekutieli, 2001), which hold under any dependence between the tests.

    With ``n_tests``, the p-values are only the smallest of that many.
    """
    n_tests = len(p_values) if n_tests is None else n_tests
    order, harmonic = np.argsort(p_values), digamma(n_tests + 1) + np.euler_gamma
    scaled = p_values[order] * n_tests * harmonic / np.arange(1, len(order) + 1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return adjusted


@cache
def _log_survival(size: int) -> tuple[np.ndarray, np.ndarray]:
    """A table of log p against -log(1 - statistic), in which the far tail is a straight line."""
    from scipy.interpolate import PchipInterpolator
    from scipy.stats import kstwo

    knots = np.r_[np.linspace(0, 1, _KNOTS, endpoint=False) ** 1.5, 1 - 1e-3, 1 - 1e-5, 1 - 1e-9]
    with np.errstate(divide="ignore"):
        log_p = np.log(kstwo.sf(knots, size)).clip(_LOG_SMALLEST, 0)
    depths = -np.log1p(-knots)
    fine = np.interp(np.arange(16 * (len(knots) - 1) + 1) / 16, np.arange(len(knots)), depths)
    return fine, PchipInterpolator(depths, log_p)(fine)
