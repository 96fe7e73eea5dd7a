"""Slide templates along a series, and compare their correlations at onsets with those at other times.

A stretch is ``points`` values of a series, ``stride`` rows apart, and is named by its last row. It is undefined where
it is flat, holds a gap or starts before the series. Every sum runs in one order, so a correlation depends on its two
stretches alone, to the last bit, and equal stretches tie exactly.
"""

import numpy as np

from eruptcast.compiled import kernel

FEWEST_ONSETS = 3
FEWEST_BACKGROUND = 20
_BINS = 512
_UNROLLED = 6


def trailing_correlation(series: np.ndarray, shape: np.ndarray, ends: np.ndarray, stride: int = 1) -> np.ndarray:
    """Pearson's correlation of ``shape`` with the stretch that ends at each of ``ends``, or NaN."""
    points = len(shape)
    template, usable = _stretches(np.ascontiguousarray(shape, np.float32), np.array([points - 1]), points, 1)
    stretches, defined = _stretches(np.ascontiguousarray(series, np.float32), ends.astype(np.int64), points, stride)
    found = np.full(len(ends), np.nan, np.float32)
    if len(usable):
        values = np.empty(len(defined), np.float32)
        _correlate(template[:, 0].copy(), stretches, values)
        found[defined] = values.clip(-1, 1)
    return found


@kernel
def compare_templates(
    series: np.ndarray, background: np.ndarray, anchors: np.ndarray, points: int, stride: int
) -> np.ndarray:
    """Test the template before each anchor, for each row of ``series`` and each catalogue (row) of ``anchors``.

    Returns four arrays of catalogues by series by anchors: the KS statistic, negative where the other onsets match
    worse than the background; their median correlation; and the two sample sizes. They are NaN for a template that
    cannot be tested. A stretch that overlaps the template is in neither sample, and so its own eruption is not.
    """
    found = np.full((4, len(anchors), len(series), anchors.shape[1]), np.nan, np.float32)
    reach = (points - 1) * stride
    bins, below = np.empty(len(background), np.uint32), np.empty(_BINS + 2, np.int32)
    for feature in range(len(series)):
        stretches, defined = _stretches(series[feature], background, points, stride)
        rows, values = background[defined], np.empty(len(defined), np.float32)
        for catalogue in range(len(anchors)):
            templates, owners = _stretches(series[feature], anchors[catalogue], points, stride)
            ends, at_onsets = anchors[catalogue][owners], np.empty(len(owners), np.float32)
            others = np.empty_like(at_onsets)
            for own in range(len(owners)):
                first, stop = np.searchsorted(rows, ends[own] - reach), np.searchsorted(rows, ends[own] + reach + 1)
                template, n_background = templates[:, own].copy(), len(rows) - (stop - first)
                _correlate(template, templates, at_onsets)
                n = 0
                for other in range(len(owners)):
                    if abs(ends[other] - ends[own]) > reach:
                        _insert(others, n, at_onsets[other])
                        n += 1
                if n < FEWEST_ONSETS or n_background < FEWEST_BACKGROUND:
                    continue
                _correlate(template, stretches, values)
                values[first:stop] = 2  # above every correlation, so that no count includes them
                _count_below_bins(values, bins, below)
                result = found[:, catalogue, feature, owners[own]]
                result[0] = _signed_ks(others[:n], values, below, n_background)
                result[1] = (others[n // 2] + others[(n - 1) // 2]) / 2
                result[2], result[3] = n, n_background
    return found


@kernel
def _stretches(series: np.ndarray, ends: np.ndarray, points: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """The defined stretches as centred columns of unit length, padded with zeros, and their places in ``ends``."""
    reach = (points - 1) * stride
    means, scales, defined = np.empty(len(ends)), np.empty(len(ends)), np.empty(len(ends), np.int64)
    starts, count = np.empty(len(ends), np.uint64), 0
    for place in range(len(ends)):
        start = ends[place] - reach
        if start < 0 or ends[place] >= len(series):
            continue
        origin, total, squares = np.float64(series[start]), 0.0, 0.0
        for k in range(points):
            change = series[np.uint64(start + k * stride)] - origin
            total += change
            squares += change * change
        spread = squares - total * total / points
        if 0 < spread < np.inf:
            means[count], scales[count] = origin + total / points, 1 / np.sqrt(spread)
            defined[count], starts[count] = place, start
            count += 1
    columns = np.zeros((-(-points // _UNROLLED) * _UNROLLED, count), np.float32)
    for k in range(points):
        later, row = series[k * stride :], columns[k]
        for j in range(count):
            row[j] = (later[starts[j]] - means[j]) * scales[j]
    return columns, defined[:count]


@kernel
def _correlate(template: np.ndarray, stretches: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = 0
    for k in range(0, len(template), _UNROLLED):
        a, b, c, d, e, f = template[k : k + _UNROLLED]
        u, v, w = stretches[k], stretches[k + 1], stretches[k + 2]
        x, y, z = stretches[k + 3], stretches[k + 4], stretches[k + 5]
        for j in range(len(out)):
            out[j] += (a * u[j] + b * v[j] + c * w[j]) + (d * x[j] + e * y[j] + f * z[j])


@kernel
def _insert(ordered: np.ndarray, length: int, value: float) -> None:
    while length > 0 and ordered[length - 1] > value:
        ordered[length] = ordered[length - 1]
        length -= 1
    ordered[length] = value


@kernel
def _bin(value: float) -> np.int32:
    return min(max(np.int32((value + np.float32(1)) * np.float32(_BINS / 2)), np.int32(0)), np.int32(_BINS))


@kernel
def _count_below_bins(values: np.ndarray, bins: np.ndarray, below: np.ndarray) -> None:
    for j in range(len(values)):
        bins[j] = _bin(values[j]) + 1
    below[:] = 0
    for j in range(len(values)):
        below[bins[j]] += 1
    for b in range(1, len(below)):
        below[b] += below[b - 1]


@kernel
def _signed_ks(ordered: np.ndarray, values: np.ndarray, below: np.ndarray, m: int) -> float:
    """The exact statistic, without sorting the background.

    The histogram bounds the gap between the two distributions at each onset. The background is counted exactly only
    at the one or two onsets where that gap could be the largest. Gaps are integers, in units of 1 / (n m).
    """
    n, least = len(ordered), 0
    for i in range(n):
        b = _bin(ordered[i])
        least = max(least, below[b] * n - i * m, (i + 1) * m - below[b + 1] * n)
    higher = lower = 0
    for i in range(n):
        value, b = ordered[i], _bin(ordered[i])
        if max(below[b + 1] * n - i * m, (i + 1) * m - below[b] * n) >= least:
            under = up_to = np.int32(0)
            for j in range(len(values)):
                under = np.int32(under + (values[j] < value))
                up_to = np.int32(up_to + (values[j] <= value))
            higher, lower = max(higher, int(under) * n - i * m), max(lower, (i + 1) * m - int(up_to) * n)
    return (higher if higher >= lower else -lower) / (n * m)
