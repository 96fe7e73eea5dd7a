"""Calculators of where in the window things happen: trends, extremes and energy."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    INDEX,
    REAL,
    Array,
    Batch,
    average,
    calculator,
    total,
)
from eruptcast.feature_extraction.calculators.tiles import tiled
from eruptcast.simd import LANES, load, magnitude, spread, store, where

_LINE = ("slope", "intercept", "rvalue", "stderr", "pvalue")


@calculator(attr=_LINE)
def linear_trend(batch: Batch, attr: Array) -> Array:
    """A statistic of the least-squares line through the window."""
    return _fit_line(batch, attr)


@calculator(attr=_LINE, chunk_len=COUNT, f_agg=("max", "min", "mean", "var"))
def agg_linear_trend(batch: Batch, attr: Array, *, chunk_len: int, f_agg: str) -> Array:
    """A statistic of the least-squares line through a summary of each chunk."""
    if chunk_len >= batch.length:
        return batch.filled(np.nan)
    whole = batch.length - batch.length % chunk_len
    chunks = [batch.values[:, :whole].reshape(batch.count, -1, chunk_len)]
    if whole < batch.length:
        chunks.append(batch.values[:, None, whole:])
    if f_agg in ("max", "min"):  # much faster across chunks than along each, and as exact
        summaries = [getattr(part.transpose(2, 0, 1).copy(), f_agg)(axis=0) for part in chunks]
    else:
        summaries = [getattr(np.ascontiguousarray(part), f_agg)(axis=2) for part in chunks]
    return _fit_line(Batch(np.concatenate(summaries, axis=1)), attr)


def _fit_line(batch: Batch, attr: Array) -> Array:
    """The least-squares line against the sample's number, as `scipy.stats.linregress` reports it."""
    n = batch.length
    middle, spread = (n - 1) / 2, (n * n - 1) / 12
    covariance = average(batch.centred * (np.arange(n) - middle))
    slope = covariance / spread
    r = np.clip(covariance / np.sqrt(spread * batch.variance), -1, 1)
    r[(batch.variance == 0) & (covariance != 0)] = 0
    error = np.sqrt((1 - r * r) * batch.variance / spread / (n - 2)) if n != 2 else batch.filled(0)
    fitted = [slope, batch.mean - slope * middle, r, error]
    if _LINE.index("pvalue") in attr:
        from scipy.special import stdtr

        t = r * np.sqrt((n - 2) / ((1 - r + 1e-20) * (1 + r + 1e-20)))
        fitted.append(2 * stdtr(n - 2, -np.abs(t)) if n != 2 else batch.changes == 0)
    return np.concatenate(fitted, axis=1)[:, attr]


@calculator()
def first_location_of_maximum(batch: Batch) -> Array:
    """Where the highest value first occurs, as a share of the window."""
    return batch.values.argmax(axis=1, keepdims=True) / batch.length


@calculator()
def first_location_of_minimum(batch: Batch) -> Array:
    """Where the lowest value first occurs, as a share of the window."""
    return batch.values.argmin(axis=1, keepdims=True) / batch.length


@calculator()
def last_location_of_maximum(batch: Batch) -> Array:
    """Where the highest value last occurs, as a share of the window."""
    return 1 - batch.values[:, ::-1].argmax(axis=1, keepdims=True) / batch.length


@calculator()
def last_location_of_minimum(batch: Batch) -> Array:
    """Where the lowest value last occurs, as a share of the window."""
    return 1 - batch.values[:, ::-1].argmin(axis=1, keepdims=True) / batch.length


@calculator(q=REAL)
def index_mass_quantile(batch: Batch, q: Array) -> Array:
    """The share of the window that holds the first share ``q`` of the sum of sizes."""
    mass = total(np.abs(batch.values))
    places = batch.untiled(_reach_shares(batch.tiles("values"), tiled(mass), q))
    return np.where(mass == 0, np.nan, places / batch.length)


@kernel
def _reach_shares(tiles: Array, mass: Array, shares: Array) -> Array:
    """How many samples it takes for their sizes to add up to each share of the mass; 1 if they never do."""
    result, reached = np.empty((len(shares), len(tiles) * LANES)), np.empty(tiles.shape[1:])
    for tile in range(len(tiles)):
        summed = spread(0.0)
        for i in range(len(reached)):
            summed += magnitude(load(tiles, (tile, i)))
            store(reached, i, summed / load(mass, tile))
        for column in range(len(shares)):
            first = spread(1.0)
            for i in range(len(reached), 0, -1):
                first = where(load(reached, i - 1) >= shares[column], i, first)
            store(result, (column, tile * LANES), first)
    return result


@calculator(num_segments=COUNT, segment_focus=INDEX)
def energy_ratio_by_chunks(batch: Batch, segment_focus: Array, *, num_segments: int) -> Array:
    """One segment's share of the sum of squares."""
    squares = batch.values * batch.values
    size, longer = divmod(batch.length, num_segments)
    bounds = [[k * size + min(k, longer) for k in (focus, focus + 1)] for focus in segment_focus.tolist()]
    return np.concatenate([total(squares[:, start:end]) for start, end in bounds], axis=1) / total(squares)


@calculator(query=(None,), threshold=REAL)
def query_similarity_count(batch: Batch, query: Array, threshold: Array) -> Array:
    """The comprehensive set asks for it with no query, which has no answer."""
    return batch.filled(np.nan)
