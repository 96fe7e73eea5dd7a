"""Calculators of the steps between neighbouring samples."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import FLAG, SHARE, Array, Batch, calculator, quantiles, total
from eruptcast.feature_extraction.calculators.tiles import tiled
from eruptcast.simd import LANES, load, magnitude, spread, store, where


@calculator()
def absolute_sum_of_changes(batch: Batch) -> Array:
    """The sum of the steps' sizes."""
    return total(np.abs(batch.changes))


@calculator()
def mean_abs_change(batch: Batch) -> Array:
    """The mean size of a step."""
    return batch.share(absolute_sum_of_changes) / (batch.length - 1)


@calculator()
def mean_change(batch: Batch) -> Array:
    """The mean step."""
    return (batch.values[:, -1:] - batch.values[:, :1]) / (batch.length - 1)


@calculator()
def mean_second_derivative_central(batch: Batch) -> Array:
    """Half the mean second difference."""
    if batch.length < 3:
        return batch.filled(np.nan)
    x = batch.values
    return (x[:, -1:] - x[:, -2:-1] - x[:, 1:2] + x[:, :1]) / (2 * (batch.length - 2))


@calculator(normalize=FLAG)
def cid_ce(batch: Batch, *, normalize: bool) -> Array:
    """The root of the sum of squared steps (Batista et al. 2014), in deviations if ``normalize``."""
    steps = batch.changes / np.where(batch.variance == 0, np.inf, batch.deviation) if normalize else batch.changes
    return np.sqrt(total(steps * steps))


@calculator(ql=SHARE, qh=SHARE, isabs=FLAG, f_agg=("mean", "var"))
def change_quantiles(batch: Batch, ql: Array, qh: Array, isabs: Array, f_agg: Array) -> Array:
    """The mean or variance of the steps, or of their sizes, that stay between two quantiles."""
    shares, places = np.unique(np.concatenate([ql, qh]), return_inverse=True)
    edges = tiled(quantiles(batch.sorted, shares))
    low, high = places.reshape(2, -1)
    return batch.untiled(_corridor_changes(batch.tiles("values"), edges, low, high, 2 * isabs + f_agg))


@kernel
def _corridor_changes(tiles: Array, edges: Array, low: Array, high: Array, statistic: Array) -> Array:
    """Of the steps that start and end between two edges: the mean and variance (0, 1), and their sizes' (2, 3)."""
    result, found = np.zeros((len(statistic), len(tiles) * LANES)), np.empty((4, LANES))
    for tile in range(len(tiles)):
        done = (-1, -1)
        for column in range(len(statistic)):
            if low[column] >= high[column]:
                continue
            if (low[column], high[column]) != done:
                done = (low[column], high[column])
                floor, ceiling = load(edges, (tile, low[column])), load(edges, (tile, high[column]))
                mean = size = spread(0.0)
                for centred in range(2):
                    count = first = second = spread(0.0)
                    before = load(tiles, tile)
                    was_inside = (floor <= before) & (before <= ceiling)
                    for i in range(1, tiles.shape[1]):
                        x = load(tiles, (tile, i))
                        inside = (floor <= x) & (x <= ceiling)
                        step, both = x - before, inside & was_inside
                        off, size_off = step - mean, magnitude(step) - size
                        count = where(both, count + 1.0, count)
                        first = where(both, first + (off * off if centred else off), first)
                        second = where(both, second + (size_off * size_off if centred else size_off), second)
                        before, was_inside = x, inside
                    count = where(count > 0.0, count, 1.0)
                    mean, size = first / count, second / count
                    store(found, centred, mean)
                    store(found, 2 + centred, size)
            store(result, (column, tile * LANES), load(found, statistic[column]))
    return result
