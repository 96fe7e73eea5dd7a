"""The retrospective analysis: one map of the whole record, its regimes, and how far they can be trusted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from eruptcast.parallel import map_tasks
from eruptcast.studies.regimes.density import NONE, runs
from eruptcast.studies.regimes.map import MapReading, RegimeMap, fit_map
from eruptcast.studies.regimes.settings import RegimeSettings
from eruptcast.studies.regimes.som import map_errors
from eruptcast.studies.regimes.windows import Cutter, Windows

_REFIT_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Hindsight:
    """The regimes of a whole record, by a map that has seen all of it."""

    windows: Windows
    map: RegimeMap
    votes: pd.DataFrame
    """The scores of each k."""
    reading: MapReading
    members: list[np.ndarray]
    """The windows of each regime."""
    metrics: dict[str, float]

    @property
    def regimes(self) -> pd.DataFrame:
        """A row for each regime."""
        return regime_table(self.map, self.windows, self.members, self.reading.regime)


def look_back(windows: Windows, cutter: Cutter, settings: RegimeSettings, seed: int, *, n_jobs: int) -> Hindsight:
    """Fit a map on all the windows, read its regimes, and refit it to measure their stability."""
    fitted, votes = fit_map(windows, cutter, settings, seed)
    reading, usable = fitted.look_back(windows), windows.usable
    members = runs(reading.regime, fitted.shortest)
    points = fitted.space.points(fitted.scaled(windows)[usable])
    quantisation, topographic = map_errors(points, np.array(fitted.neurons))
    seeds = np.random.default_rng(seed).integers(2**31, size=settings.n_seeds).tolist()
    refits = map_tasks(partial(_refit, windows, cutter, settings), seeds, n_jobs=n_jobs, label="stability")
    chosen, states = votes[votes["chosen"]].iloc[0], np.unique(reading.regime[reading.regime != NONE])
    metrics = {
        "n_regimes": len(members),
        "n_changes": np.count_nonzero(np.diff([reading.regime[places[0]] for places in members])),
        "n_clusters": fitted.unfamiliar,
        "n_windows": usable.sum(),
        "k": chosen["k"],
        "davies_bouldin": chosen["davies_bouldin"],
        "silhouette": chosen["silhouette"],
        # Over the error of a map of one neuron, so that bands and windows can be compared.
        "quantisation_error": quantisation / np.linalg.norm(points - points.mean(axis=0), axis=1).mean(),
        "topographic_error": topographic,
        "stability": np.mean([agreement(reading.regime[usable], other[usable]) for other in refits]),
        "coherence": agreement(reading.regime[usable], reading.cluster[usable]) if len(states) > 1 else 0.0,
    }
    metrics["score"] = tuning_score(metrics)
    return Hindsight(windows, fitted, votes, reading, members, {key: float(x) for key, x in metrics.items()})


def tuning_score(metrics: dict[str, float]) -> float:
    """The geometric mean of three merits, so that none makes up for the want of another.

    The quantisation error is not among them: more neurons always lower it, whatever regimes they find.
    """
    merits = [metrics["stability"], metrics["coherence"], 1 - metrics["topographic_error"]]
    return float(np.prod(merits) ** (1 / len(merits)))


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index, with 0 for chance or worse."""
    return max(0.0, float(adjusted_rand_score(first, second)))


def regime_table(fitted: RegimeMap, windows: Windows, members: list[np.ndarray], labels: np.ndarray) -> pd.DataFrame:
    """A row for each run of windows in ``members``. Its `days` are those that hold data."""
    firsts, lasts = (np.array([places[end] for places in members], int) for end in (0, -1))
    return pd.DataFrame(
        {
            "start": windows.times[firsts] - fitted.cutter.window,
            "end": windows.times[lasts],
            "cluster": labels[lasts],
            "name": [fitted.names[label] for label in labels[lasts]],
            "days": [len(places) * fitted.cutter.window.total_seconds() / 86_400 for places in members],
        }
    )


def _refit(windows: Windows, cutter: Cutter, settings: RegimeSettings, seed: int) -> np.ndarray:
    """The regimes under another seed. A batch map has no chance in it, so the seed also picks the training windows."""
    slots = np.flatnonzero(windows.usable)
    drawn = np.random.default_rng(seed).choice(slots, int(np.ceil(_REFIT_SHARE * len(slots))), replace=False)
    fitted, _ = fit_map(windows.only(np.isin(np.arange(len(windows.times)), drawn)), cutter, settings, seed)
    return fitted.look_back(windows).regime
