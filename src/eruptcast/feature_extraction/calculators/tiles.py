"""Windows side by side, eight to a tile, for kernels that give each window a lane of a vector.

Such a kernel writes features by lanes, and `Batch.untiled` turns that into a column for each feature.
"""

from typing import Any

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.simd import LANES, load, spread, store, where


@kernel
def tiled(rows: np.ndarray) -> np.ndarray:
    """By tile, column and lane. The last row fills the lanes that are left over."""
    count, width = rows.shape
    tiles = np.empty(((count + LANES - 1) // LANES, width, LANES))
    for tile in range(len(tiles)):
        for lane in range(LANES):
            row = np.uint64(min(tile * LANES + lane, count - 1))
            for column in range(width):
                tiles[tile, column, lane] = rows[row, column]
    return tiles


@kernel
def count_between(tiles: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How many of each window's values lie in each of the ranges [low, high)."""
    counts = np.empty((len(low), len(tiles) * LANES))
    for tile in range(len(tiles)):
        for column in range(len(low)):
            count = spread(0.0)
            for i in range(tiles.shape[1]):
                x = load(tiles, (tile, i))
                count += where((x >= low[column]) & (x < high[column]), 1.0, 0.0)
            store(counts, (column, tile * LANES), count)
    return counts


@kernel
def dot(first: np.ndarray, i: int, second: np.ndarray, j: int, count: int) -> Any:
    """In each lane of two tiles, the sum of ``count`` products from samples ``i`` and ``j`` on.

    It keeps four running sums in a fixed order: fast, and unlike BLAS the same on every CPU.
    """
    a = b = c = d = spread(0.0)
    t = 0
    while t + 4 <= count:
        a += load(first, i + t) * load(second, j + t)
        b += load(first, i + t + 1) * load(second, j + t + 1)
        c += load(first, i + t + 2) * load(second, j + t + 2)
        d += load(first, i + t + 3) * load(second, j + t + 3)
        t += 4
    while t < count:
        a += load(first, i + t) * load(second, j + t)
        t += 1
    return (a + b) + (c + d)
