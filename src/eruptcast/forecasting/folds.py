"""The eruptions behind some training rows, and the purged folds inside them."""

import numpy as np
import pandas as pd

from eruptcast.forecasting.inputs import Inputs

Split = tuple[np.ndarray, np.ndarray]
"""The rows to learn from, and the rows held out."""


def next_eruption(inputs: Inputs) -> np.ndarray:
    """For each time, the catalogue's number of the first onset at or after it. For training only."""
    return inputs.history.cycles.catalogue.onsets.searchsorted(inputs.times)


def eruptions_in(inputs: Inputs, labels: np.ndarray) -> np.ndarray:
    """The numbers of the eruptions that have a pre-eruptive time among the inputs."""
    return np.unique(next_eruption(inputs[labels == 1]))


def age_in_cycles(inputs: Inputs, labels: np.ndarray) -> np.ndarray:
    """For each time, how many training eruptions came after the one that it precedes."""
    eruptions = eruptions_in(inputs, labels)
    return (len(eruptions) - 1 - np.searchsorted(eruptions, next_eruption(inputs))).clip(0)


def inner_splits(inputs: Inputs, labels: np.ndarray, count: int) -> list[Split]:
    """Blocks of whole eruptions, cut halfway between them, as places in ``inputs``.

    No training window overlaps a held-out one.
    """
    eruptions, scales, times = eruptions_in(inputs, labels), inputs.scales, inputs.times
    if len(eruptions) < 2:
        return []
    firsts = [block[0] for block in np.array_split(np.arange(len(eruptions)), min(count, len(eruptions)))[1:]]
    onsets = inputs.history.cycles.catalogue.onsets[eruptions]
    cuts = [onsets[i - 1] + max(onsets[i] - scales.horizon - onsets[i - 1], pd.Timedelta(0)) / 2 for i in firsts]
    splits = []
    for held in np.split(np.arange(len(times)), times.searchsorted(pd.DatetimeIndex(cuts).as_unit("ns"), side="right")):
        if len(held):
            apart = (times <= times[held[0]] - scales.window) | (times >= times[held[-1]] + scales.window)
            splits.append((np.flatnonzero(apart), held))
    return splits


def refit_counts(first: int, last: int, per_doubling: int) -> list[int]:
    """The numbers of eruptions at which to refit: each one at first, and then whenever they have grown by a share."""
    counts = [first]
    while (count := counts[-1] + max(1, counts[-1] // per_doubling)) <= last:
        counts.append(count)
    return counts if first <= last else []
