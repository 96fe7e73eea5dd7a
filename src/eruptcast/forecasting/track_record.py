"""How each expert of a mixture would have forecast the training period, and what that cost it."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Self

import joblib
import numpy as np
from sklearn.base import clone

from eruptcast.forecasting.cycles import NEVER, span
from eruptcast.forecasting.expert import Expert, fit_with, predict_with
from eruptcast.forecasting.folds import eruptions_in, refit_counts
from eruptcast.forecasting.history import History
from eruptcast.forecasting.inputs import Inputs
from eruptcast.parallel import map_tasks

FIRST_FIT = 2
_REFITS_PER_DOUBLING, _COSTLY_REFITS_PER_DOUBLING = 10, 5
_MIN_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class Schedule:
    """Training times, and the places among them at which a walk forward refits an expert.

    The fits and their forecasts are kept with the record, so the folds of a backtest share them.
    """

    inputs: Inputs
    labels: np.ndarray
    first: int
    """The first training time whose forecast is wanted."""
    after_onsets: np.ndarray
    """For each training eruption, how many training times came before it."""
    row_sums: np.ndarray
    """With its length, this names each beginning of the training rows."""

    @classmethod
    def of(cls, inputs: Inputs, labels: np.ndarray, first: int = 0) -> Self:
        """For a record of the training times from place ``first`` on."""
        onsets = inputs.history.cycles.catalogue.onsets[eruptions_in(inputs, labels)]
        return cls(
            inputs, labels, first, inputs.times.searchsorted(onsets, side="right"), np.r_[0, inputs.rows.cumsum()]
        )

    def walk_forward(self, template: Expert) -> tuple[Expert | None, np.ndarray]:
        """The expert to deploy, and its forecast of each training time from earlier times alone.

        None is deployed if it has nothing to learn from. A costly expert is deployed as it was last refitted.
        """
        inputs, memo, identity = self.inputs, self.inputs.history.memo, joblib.hash(template)
        if template.online:
            expert = clone(template).fit(inputs, self.labels)
            every = Inputs(inputs.history, np.arange(len(inputs.history.times)))
            made = memo.get(("online", identity), lambda: predict_with(expert, every).probability)
            return expert, made[inputs.rows[self.first :]]

        def key(stop: int) -> tuple[str, int, int]:
            return identity, stop, int(self.row_sums[stop])

        def fitted(stop: int) -> Expert | None:
            return memo.get(key(stop), partial(_fit, template, inputs, self.labels, stop))

        refits = self._refits(template)
        if inputs.n_jobs != 1 and template.costly:
            missing = [stop for stop in reversed(refits) if key(stop) not in memo.values]
            task = partial(_fit, template, replace(inputs, n_jobs=1), self.labels)
            fits = map_tasks(task, missing, n_jobs=inputs.n_jobs, label="refits")
            memo.values.update(zip(map(key, missing), fits, strict=True))
        forecasts = np.full(len(inputs), np.nan)
        for start, stop in pairwise([*refits, len(inputs)]):
            if start < stop and (earlier := fitted(start)) is not None:
                prediction = memo.get((key(start), key(stop)), partial(predict_with, earlier, inputs[start:stop]))
                forecasts[start:stop] = prediction.probability
        deployed = fitted(refits[-1]) if template.costly and refits else None
        return fitted(len(inputs)) if deployed is None else deployed, forecasts[self.first :]

    def _refits(self, template: Expert) -> list[int]:
        per_doubling = _COSTLY_REFITS_PER_DOUBLING if template.costly else _REFITS_PER_DOUBLING
        stops = self.after_onsets[np.array(refit_counts(FIRST_FIT, len(self.after_onsets), per_doubling), int) - 1]
        return [int(stop) for stop in stops[max(0, np.searchsorted(stops, self.first, side="right") - 1) :]]


def _fit(template: Expert, inputs: Inputs, labels: np.ndarray, stop: int) -> Expert | None:
    known = labels[:stop][inputs[:stop].faults.allow(template.required)]
    if known.all() or not known.any():
        return None
    expert = clone(template)
    fit_with(expert, inputs[:stop], labels[:stop])
    expert.held_out = None
    return expert


def row_losses(history: History, rows: np.ndarray, forecasts: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Times by experts: the log loss, scaled by step over horizon.

    An expert that sat out is charged the loss of the others' mean forecast, by their priors. Times that are not scored
    cost nothing.
    """
    times, cycles, scales = history.times[rows], history.cycles, history.scales
    following = np.r_[cycles.onsets, NEVER][history.cycle[rows]]
    label = following < times + span(scales.horizon)
    awake = np.isfinite(forecasts)
    pooled = np.nansum(forecasts * priors, axis=1) / (awake * priors).sum(axis=1).clip(1e-300)
    forecasts = np.where(awake, forecasts, pooled[:, None])
    losses = -np.log(np.where(label[:, None], forecasts, 1 - forecasts).clip(_MIN_PROBABILITY))
    scored = (following >= times) & ~cycles.erupting(times) & ~cycles.unobserved(times)
    return losses * scored[:, None] * (scales.step / scales.horizon)


def losses_so_far(history: History, rows: np.ndarray, losses: np.ndarray, decay: float, cycles_kept: int) -> np.ndarray:
    """Times by experts: the losses that were known by each time, in its own cycle and the ``cycles_kept`` before.

    A row's loss is known one horizon later, or with the onset that ends its cycle. A censored cycle is forgotten.
    """
    times, cycle = history.times[rows], history.cycle[rows] - history.cycle[rows[0]]
    edges = np.searchsorted(cycle, np.arange(cycle[-1] + 2))
    running = np.concatenate([part.cumsum(axis=0) for part in np.split(losses, edges[1:-1])])
    totals = np.where((np.diff(edges) > 0)[:, None], running[edges[1:] - 1], 0)
    censored = np.isnan(np.r_[history.cycles.reposes, 0][history.cycle[rows[0]] + np.arange(len(totals))])
    totals[censored] = 0
    earlier = np.zeros_like(totals)
    for back in range(1, min(cycles_kept, len(totals) - 1) + 1):
        earlier[back:] += decay**back * totals[:-back]
    known = np.searchsorted(times, times - span(history.scales.horizon) - history.cycles.delay, side="right") - 1
    return earlier[cycle] + np.where((known >= edges[cycle])[:, None], running[known], 0)
