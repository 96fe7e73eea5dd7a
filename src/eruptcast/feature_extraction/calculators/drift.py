"""The drift of a Langevin model (Friedrich et al. 2000): a window's mean step, as a polynomial of its level."""

import math

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import INDEX, Array, Batch, calculator, pick, quantiles
from eruptcast.feature_extraction.calculators.correlation import dot

_WORST_CONDITION = 1e7


@calculator(coeff=INDEX, m=range(1, 20), r=range(2, 10_000))
def friedrich_coefficients(batch: Batch, coeff: Array, *, m: int, r: int) -> Array:
    return pick(batch.share(_drift, m, r), coeff)


@calculator(m=range(1, 20), r=range(2, 10_000))
def max_langevin_fixed_point(batch: Batch, *, m: int, r: int) -> Array:
    drift, points = batch.share(_drift, m, r), batch.filled(np.nan)
    companion = np.zeros((batch.count, m, m)) + np.eye(m, k=-1)
    companion[:, 0] = -drift[:, 1:] / drift[:, :1]
    regular = np.isfinite(companion[:, 0]).all(axis=1)
    points[regular, 0] = np.linalg.eigvals(companion[regular]).real.max(axis=1)
    for row in np.flatnonzero(drift[:, 0] == 0):  # a polynomial of lower degree
        points[row] = max(np.roots(drift[row]).real, default=np.nan)
    return points


def _drift(batch: Batch, degree: int, bins: int) -> Array:
    """The polynomial through the mean step against the mean level, in bins that hold equal shares."""
    if batch.length < 2:
        return batch.filled(np.nan, degree + 1)
    shares = np.linspace(0, 1, bins + 1)
    shares = np.where(bins * shares == np.arange(bins + 1), shares, np.nextafter(shares, 1))  # as pandas.qcut
    edges = quantiles(np.sort(batch.values[:, :-1], axis=1), shares)
    means = _bin_means(batch.values, edges)
    top = np.fmax.reduce(np.abs(means[:, 0]), axis=1) ** degree  # LAPACK fails if this underflows or overflows
    usable = (edges[:, 1:] > edges[:, :-1]).all(axis=1) & (top * top > 0) & (top < np.inf)
    drift = np.where(usable[:, None], _fit_polynomials(means, degree), np.nan)
    # Where the level dwarfs its range the fit is ill-conditioned, and only NumPy's own steps give its digits.
    for row in np.flatnonzero(usable & np.isnan(drift[:, 0])):
        level, step = means[row][:, ~np.isnan(means[row, 0])]
        drift[row] = np.polyfit(level, step, degree, full=True)[0]
    return drift


@kernel
def _bin_means(values: Array, edges: Array) -> Array:
    """The mean level and the mean step that follows, for each bin (low, high], by compensated sums."""
    bins = edges.shape[1] - 1
    means = np.zeros((len(values), 2, bins))
    for row in range(len(values)):
        x, counts, lost = values[row], np.zeros(bins), np.zeros((2, bins))
        for i in range(len(x) - 1):
            place, span = 0, bins
            while span > 1:
                half = span >> 1
                place += half * (edges[row, place + half] < x[i])
                span -= half
            counts[place] += 1
            for kind in range(2):
                term = (x[i + 1] - x[i] if kind else x[i]) - lost[kind, place]
                summed = means[row, kind, place] + term
                lost[kind, place] = summed - means[row, kind, place] - term
                means[row, kind, place] = summed
        for place in range(bins):
            means[row, 0, place] /= counts[place]
            means[row, 1, place] /= counts[place]
    return means


@kernel
def _fit_polynomials(means: Array, degree: int) -> Array:
    """Least squares by modified Gram-Schmidt, highest power first. The first is NaN if rounding could matter."""
    fits = np.empty((len(means), degree + 1))
    columns, factor = np.empty((degree + 2, means.shape[2])), np.empty((degree + 2, degree + 2))
    for row in range(len(means)):
        for place in range(means.shape[2]):
            empty = math.isnan(means[row, 0, place])
            for power in range(degree + 1):
                columns[power, place] = 0.0 if empty else means[row, 0, place] ** power
            columns[degree + 1, place] = 0.0 if empty else means[row, 1, place]
        sizes = math.sqrt(dot(columns[degree], columns[degree])) * math.sqrt(dot(columns[-1], columns[-1]))
        for i in range(degree + 1):
            factor[i, i] = dot(columns[i], columns[i])
            for j in range(i + 1, degree + 2):
                factor[i, j] = dot(columns[i], columns[j]) / factor[i, i]
                for place in range(means.shape[2]):
                    columns[j, place] -= factor[i, j] * columns[i, place]
        for i in range(degree, -1, -1):
            weight = factor[i, degree + 1]
            for j in range(i + 1, degree + 1):
                weight -= factor[i, j] * fits[row, degree - j]
            fits[row, degree - i] = weight
        if not 1e-280 < sizes < _WORST_CONDITION * abs(fits[row, 0]) * factor[degree, degree] < 1e280:
            fits[row, 0] = np.nan
    return fits
