"""Calculators that count peaks, crossings and runs."""

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.batch import (
    COUNT,
    REAL,
    Array,
    Batch,
    calculator,
)
from eruptcast.feature_extraction.calculators.tiles import count_between
from eruptcast.simd import LANES, add_lanes, load, spread, store, where


@calculator(m=REAL)
def number_crossing_m(batch: Batch, m: Array) -> Array:
    """How often the window crosses the level ``m``."""
    return batch.untiled(_count_crossings(batch.tiles("values"), m))


@kernel
def _count_crossings(tiles: Array, levels: Array) -> Array:
    result = np.empty((len(levels), len(tiles) * LANES))
    for tile in range(len(tiles)):
        for column, level in enumerate(levels):
            count = spread(0.0)
            for i in range(1, tiles.shape[1]):
                count += where((load(tiles, (tile, i)) > level) ^ (load(tiles, (tile, i - 1)) > level), 1.0, 0.0)
            store(result, (column, tile * LANES), count)
    return result


@calculator()
def longest_strike_above_mean(batch: Batch) -> Array:
    """The longest run of samples above the mean."""
    return batch.untiled(_longest_runs(batch.tiles("centred"), 1.0))


@calculator()
def longest_strike_below_mean(batch: Batch) -> Array:
    """The longest run of samples below the mean."""
    return batch.untiled(_longest_runs(batch.tiles("centred"), -1.0))


@kernel
def _longest_runs(tiles: Array, sign: float) -> Array:
    result = np.empty((1, len(tiles) * LANES))
    for tile in range(len(tiles)):
        run = longest = spread(0.0)
        for i in range(tiles.shape[1]):
            run = where(load(tiles, (tile, i)) * sign > 0.0, run + 1.0, 0.0)
            longest = where(run > longest, run, longest)
        store(result, (0, tile * LANES), longest)
    return result


@calculator(n=COUNT)
def number_peaks(batch: Batch, n: Array) -> Array:
    """How many samples top their ``n`` neighbours on both sides."""
    reaches = _peak_reaches(batch.tiles("values"), n.max())
    return batch.untiled(count_between(reaches, n.astype(np.float64), np.full(len(n), np.inf)))


@kernel
def _peak_reaches(tiles: Array, widest: int) -> Array:
    """How many neighbours on both sides each sample tops, up to ``widest``."""
    reaches, samples = np.empty(tiles.shape), tiles.shape[1]
    for tile in range(len(tiles)):
        for i in range(samples):
            x, reach = load(tiles, (tile, i)), spread(0.0)
            tops = x == x
            for distance in range(1, min(widest, i, samples - 1 - i) + 1):
                tops &= (x > load(tiles, (tile, i - distance))) & (x > load(tiles, (tile, i + distance)))
                reach = where(tops, distance, reach)
                if not distance & 7 and not add_lanes(tops):
                    break
            store(reaches, (tile, i), reach)
    return reaches
