"""The drift of a Langevin model (Friedrich et al. 2000): a window's mean step, as a polynomial of its level."""

import math

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import INDEX, Array, Batch, calculator, pick, quantiles
from eruptcast.feature_extraction.calculators.tiles import dot, tiled
from eruptcast.simd import LANES, add_lanes, load, magnitude, root, spread, store, where

_WORST_CONDITION = 1e7


@calculator(coeff=INDEX, m=range(1, 20), r=range(2, 10_000))
def friedrich_coefficients(batch: Batch, coeff: Array, *, m: int, r: int) -> Array:
    """The coefficients of the drift, of degree ``m`` over ``r`` bins, highest power first."""
    return pick(batch.share(_drift, m, r), coeff)


@calculator(m=range(1, 20), r=range(2, 10_000))
def max_langevin_fixed_point(batch: Batch, *, m: int, r: int) -> Array:
    """The largest real part of a level at which the drift is zero."""
    drift, points = batch.share(_drift, m, r), batch.filled(np.nan)
    companion = np.zeros((batch.count, m, m)) + np.eye(m, k=-1)
    companion[:, 0] = -drift[:, 1:] / drift[:, :1]
    if m == 3:
        points = _cubic_fixed_points(-companion[:, 0])
    regular = np.isfinite(companion[:, 0]).all(axis=1) & np.isnan(points[:, 0])
    points[regular, 0] = np.linalg.eigvals(companion[regular]).real.max(axis=1)
    for row in np.flatnonzero(drift[:, 0] == 0):  # a polynomial of lower degree
        points[row] = max(np.roots(drift[row]).real, default=np.nan)
    return points


@kernel
def _cubic_fixed_points(cubics: Array) -> Array:
    """The largest real part of a root of x**3 + a x**2 + b x + c, by formula; NaN where that would lose digits."""
    points = np.empty((len(cubics), 1))
    for row in range(len(cubics)):
        a, b, c = cubics[row, 0], cubics[row, 1], cubics[row, 2]
        q, r = (a * a - 3 * b) / 9, (2 * a * a * a - 9 * a * b + 27 * c) / 54
        gap, size = r * r - q * q * q, max(a * a / 9, abs(b), abs(q))
        if gap < 0:
            point = 2 * math.sqrt(q) * math.cos(math.acos(-r / (q * math.sqrt(q))) / 3) - a / 3
        else:
            part = -math.copysign((abs(r) + math.sqrt(gap)) ** (1 / 3), r)
            point = max(part + q / part, -(part + q / part) / 2) - a / 3
        sure = 1e-250 < 1e-7 * size * size * size < abs(gap) < 1e250 and point * point > 1e-3 * size
        points[row, 0] = point if sure else np.nan
    return points


def _drift(batch: Batch, degree: int, bins: int) -> Array:
    """The polynomial through the mean step against the mean level, in bins that hold equal shares."""
    if batch.length < 2:
        return batch.filled(np.nan, degree + 1)
    shares = np.linspace(0, 1, bins + 1)
    shares = np.where(bins * shares == np.arange(bins + 1), shares, np.nextafter(shares, 1))  # as pandas.qcut
    below, above = batch.sorted[:, :-1], batch.sorted[:, 1:]
    earlier = np.where(below < batch.values[:, -1:], below, above)  # sorted, without the last sample
    edges = quantiles(earlier, shares)
    means = _bin_means(batch.values, edges)
    top = np.fmax.reduce(np.abs(means[:, 0]), axis=1) ** degree  # LAPACK fails if this underflows or overflows
    usable = (edges[:, 1:] > edges[:, :-1]).all(axis=1) & (top * top > 0) & (top < np.inf)
    fits = _fit_polynomials(tiled(means.reshape(batch.count, -1)), degree)
    drift = np.where(usable[:, None], batch.untiled(fits), np.nan)
    # Where the level dwarfs its range the fit is ill-conditioned, and only NumPy's own steps give its digits.
    for row in np.flatnonzero(usable & np.isnan(drift[:, 0])):
        level, step = means[row][:, ~np.isnan(means[row, 0])]
        drift[row] = np.polyfit(level, step, degree, full=True)[0]
    return drift


@kernel
def _bin_means(values: Array, edges: Array) -> Array:
    """The mean level and the mean step that follows, for each bin (low, high], by compensated sums."""
    bins = edges.shape[1] - 1
    means, sums = np.empty((len(values), 2, bins)), np.empty((bins, 5))  # the count, two sums and what each has lost
    inner = np.full(bins + LANES, np.inf)
    for row in range(len(values)):
        for place in range(bins):
            inner[place] = edges[row, place + 1] if place < bins - 1 else np.inf
            for kind in range(5):
                sums[place, kind] = 0
        for i in range(values.shape[1] - 1):
            x, below, first = values[row, i], 0, 0
            while first < bins:
                below += add_lanes(load(inner, first) < x)
                first += LANES
            at = np.uint64(below)
            sums[at, 0] += 1
            for kind in (1, 3):
                term = (x if kind == 1 else values[row, i + 1] - x) - sums[at, kind + 1]
                summed = sums[at, kind] + term
                sums[at, kind], sums[at, kind + 1] = summed, summed - sums[at, kind] - term
        for place in range(bins):
            means[row, 0, place], means[row, 1, place] = (
                sums[place, 1] / sums[place, 0],
                sums[place, 3] / sums[place, 0],
            )
    return means


@kernel
def _fit_polynomials(means: Array, degree: int) -> Array:
    """Least squares by modified Gram-Schmidt, highest power first. The first is NaN if rounding could matter."""
    fits, bins = np.empty((degree + 1, len(means) * LANES)), means.shape[1] // 2
    columns, factor = np.empty(((degree + 2) * bins, LANES)), np.empty((degree + 2, degree + 2, LANES))
    top, target = degree * bins, (degree + 1) * bins
    for tile in range(len(means)):
        for place in range(bins):
            level = load(means, (tile, place))
            filled, term = level == level, spread(1.0)
            for power in range(degree + 1):
                store(columns, power * bins + place, where(filled, term, 0.0))
                term *= level
            store(columns, target + place, where(filled, load(means, (tile, bins + place)), 0.0))
        sizes = root(dot(columns, top, columns, top, bins)) * root(dot(columns, target, columns, target, bins))
        for i in range(degree + 1):
            for j in range(i, degree + 2):
                product = dot(columns, i * bins, columns, j * bins, bins)
                share = product / load(factor, (i, i)) if j > i else product
                store(factor, (i, j), share)
                for place in range(bins if j > i else 0):
                    store(
                        columns,
                        j * bins + place,
                        load(columns, j * bins + place) - share * load(columns, i * bins + place),
                    )
        first = tile * LANES
        for i in range(degree, -1, -1):
            weight = load(factor, (i, degree + 1))
            for j in range(i + 1, degree + 1):
                weight -= load(factor, (i, j)) * load(fits, (degree - j, first))
            store(fits, (degree - i, first), weight)
        bar = _WORST_CONDITION * magnitude(load(fits, (0, first))) * load(factor, (degree, degree))
        store(fits, (0, first), where((sizes > 1e-280) & (sizes < bar) & (bar < 1e280), load(fits, (0, first)), np.nan))
    return fits
