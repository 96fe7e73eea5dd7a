"""Faults that a deployment meets, applied to a record from some time on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from eruptcast.data.catalogue import Catalogue
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.words import duration_words

NO_FAULT = "none"
_OUTAGE_WINDOWS = 0.25
_MOST_DEAD_STREAMS = 4


@dataclass(frozen=True)
class Fault:
    """A change to the streams' values, or an error in the listed onsets. A `random` one differs between draws."""

    name: str
    on_values: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None
    onset_error_hours: float = 0.0
    random: bool = True

    def apply(
        self, streams: pd.DataFrame, catalogue: Catalogue, start: pd.Timestamp, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, Catalogue]:
        """The streams and the catalogue as the model would be given them. Nothing before ``start`` changes."""
        values, first = streams.to_numpy(copy=True), streams.index.searchsorted(start)
        if self.on_values:
            values[first:] = self.on_values(values[first:], rng)
        errors = pd.to_timedelta(rng.normal(0, self.onset_error_hours, len(catalogue)), unit="h")
        wrong = catalogue.onsets + errors
        onsets = catalogue.onsets.where(catalogue.onsets < start, wrong.where(wrong >= start, start))
        moved = Catalogue.of(onsets, catalogue.ends + (onsets - catalogue.onsets), catalogue.columns)
        given = replace(catalogue, onsets=moved.onsets, ends=moved.ends, columns=moved.columns)
        return pd.DataFrame(values, streams.index, streams.columns, copy=False), given


def faults(streams: list[str], window_rows: int, scales: Scales) -> Iterator[Fault]:
    """The faults that a model of these streams is put through, after the case with none."""
    yield Fault(NO_FAULT, random=False)
    if streams:
        for share in (0.05, 0.2):
            yield Fault(f"gaps in {share:.0%} of the time", partial(_gaps, share, _OUTAGE_WINDOWS * window_rows))
        for place, name in enumerate(streams[:_MOST_DEAD_STREAMS]):
            yield Fault(f"{name} dead", partial(_dead, place, False), random=False)
            yield Fault(f"{name} stuck", partial(_dead, place, True), random=False)
        for gain in (0.5, 2, 1000):
            yield Fault(f"gain times {gain}", partial(_gain, gain), random=False)
        for size in (0.5, 2):
            yield Fault(f"noise of {size} times the row-to-row change", partial(_noise, size))
    for error in (scales.horizon / 4, scales.horizon):
        yield Fault(f"onsets wrong by {duration_words(error)}", onset_error_hours=error / HOUR)


def _gaps(share: float, mean_rows: float, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for first in rng.integers(len(values), size=max(1, round(-np.log1p(-share) * len(values) / mean_rows))):
        values[first : first + max(1, round(rng.exponential(mean_rows)))] = np.nan
    return values


def _dead(place: int, stuck: bool, values: np.ndarray, _rng: np.random.Generator) -> np.ndarray:
    values[:, place] = np.nanmedian(values[:, place]) if stuck else np.nan
    return values


def _gain(gain: float, values: np.ndarray, _rng: np.random.Generator) -> np.ndarray:
    return values * gain


def _noise(size: float, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A stream that is never negative stays so, as an amplitude would."""
    changes = np.abs(np.diff(values, axis=0))
    usual = pd.DataFrame(np.where(changes > 0, changes, np.nan)).median().fillna(0).to_numpy()
    noisy = values + rng.normal(size=values.shape) * size * usual
    return np.where((values < 0).any(axis=0), noisy, np.abs(noisy))
