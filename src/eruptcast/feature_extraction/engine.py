"""Compute named features for a batch of windows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.errors import UserError
from eruptcast.feature_extraction.calculators.batch import CALCULATORS, Batch
from eruptcast.feature_extraction.vocabulary import find_calculator, parse_feature
from eruptcast.simd import LANES

_BATCH_SAMPLES, _BATCH_WINDOWS = 100_000, 2048
"""Enough that Python's share of the work is small, and few enough that a batch stays in the CPU's cache."""

Step = tuple[Callable[[Batch], np.ndarray], np.ndarray]
"""A calculator with its parameters bound, and the columns that it fills."""


def compute_features(windows: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A row for each window and a column for each name, with tsfresh's values.

    A value depends on its window and its name alone, to the last bit. A window that holds a NaN or an
    infinity gives a row of NaN.
    """
    windows = np.asarray(windows)
    if windows.ndim != 2 or windows.shape[1] == 0:
        raise UserError(f"windows have the shape (windows, samples), with samples, not {windows.shape}")
    steps = _plan(tuple(names))
    features, size = np.empty((len(names), len(windows))), batch_size(windows.shape[1])
    with np.errstate(all="ignore"):
        for start in range(0, len(windows), size):
            part, block = windows[start : start + size], features[:, start : start + size]
            whole = np.isfinite(part).all(axis=1)
            if count := np.count_nonzero(whole):
                batch = Batch(np.require(part if whole.all() else part[whole], np.float64, ["C", "W", "A"]))
                for compute, columns in steps:
                    block[columns, :count] = compute(batch).T
            if count < len(part):
                block[:, whole], block[:, ~whole] = block[:, :count].copy(), np.nan
    return features.T


def is_undefined(feature: str, samples: int) -> bool:
    """Whether a feature is a Fourier coefficient that no window of this length has, so that it is always NaN."""
    name, parameters = parse_feature(feature)
    return name == "fft_coefficient" and CALCULATORS[name].accepts(parameters) and parameters["coeff"] > samples // 2


def batch_size(samples: int) -> int:
    """How many windows of this length are computed together: whole tiles, unless the windows are very long."""
    size = min(_BATCH_WINDOWS, max(1, _BATCH_SAMPLES // samples))
    return size if size < LANES // 2 else -(-size // LANES) * LANES


@lru_cache(maxsize=256)
def _plan(names: tuple[str, ...]) -> list[Step]:
    steps: list[Step] = []
    groups: dict[tuple[Any, ...], dict[int, dict[str, Any]]] = defaultdict(dict)
    for column, feature in enumerate(names):
        name, parameters = parse_feature(feature)
        if name in CALCULATORS and CALCULATORS[name].accepts(parameters):
            groups[name, *(parameters[key] for key in CALCULATORS[name].fixed)][column] = parameters
        else:
            steps.append((partial(_one_by_one, feature), np.array([column])))
    for (name, *_), features in groups.items():
        arguments = CALCULATORS[name].arguments(list(features.values()))
        steps.append((partial(CALCULATORS[name].function, **arguments), np.array(list(features))))
    return steps


def _one_by_one(feature: str, batch: Batch) -> np.ndarray:
    """Call tsfresh's calculator, or the user's own, on each window as tsfresh would."""
    name, parameters = parse_feature(feature)
    function = find_calculator(name)
    column = batch.filled(np.nan)
    for row, window in enumerate(batch.values):
        given = pd.Series(window) if getattr(function, "input", None) == "pd.Series" else window.copy()
        try:
            if getattr(function, "fctype", None) == "combiner":
                ((_, column[row]),) = function(given, param=[parameters])
            else:
                column[row] = function(given, **parameters)
        except Exception as error:
            raise UserError(
                f"the feature {feature} cannot be computed ({type(error).__name__}: {error}); check its "
                "parameters in features.calculators, and that each set of them gives one number"
            ) from error
    return column
