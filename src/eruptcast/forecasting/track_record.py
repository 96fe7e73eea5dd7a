"""How each expert of a mixture would have forecast the training period, and what that cost it."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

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
_REFITS_PER_DOUBLING, _COSTLY_REFITS_PER_DOUBLING = 25, 5
_MIN_PROBABILITY = 1e-4


def walk_forward(template: Expert, inputs: Inputs, labels: np.ndarray) -> tuple[Expert | None, np.ndarray]:
    """The expert to deploy, and its forecast of each training time from earlier times alone.

    A fitted expert is refitted after some of the onsets. Those fits are kept with the record, so the folds of a
    backtest share them. None is deployed if the expert has nothing to learn from.
    """
    history, identity = inputs.history, joblib.hash(template)
    if template.online:
        expert = clone(template).fit(inputs, labels)
        every = Inputs(history, np.arange(len(history.times)))
        return expert, history.memo.get(("online", identity), lambda: predict_with(expert, every).probability)[
            inputs.rows
        ]

    onsets = history.cycles.catalogue.onsets[eruptions_in(inputs, labels)]
    counts = refit_counts(
        FIRST_FIT, len(onsets), _COSTLY_REFITS_PER_DOUBLING if template.costly else _REFITS_PER_DOUBLING
    )
    stops = [*inputs.times.searchsorted(onsets[np.array(counts, int) - 1], side="right"), len(inputs)]
    sums = np.r_[0, inputs.rows.cumsum()]

    def key(stop: int) -> tuple[str, int, int]:
        return identity, stop, int(sums[stop])

    def fitted(stop: int) -> Expert | None:
        return history.memo.get(key(stop), partial(_fit, template, inputs, labels, stop))

    if inputs.n_jobs != 1 and template.costly:
        missing = [stop for stop in reversed(stops[:-1]) if key(stop) not in history.memo.values]
        fits = map_tasks(
            partial(_fit, template, replace(inputs, n_jobs=1), labels), missing, n_jobs=inputs.n_jobs, label="refits"
        )
        history.memo.values.update(zip(map(key, missing), fits, strict=True))
    forecasts = np.full(len(inputs), np.nan)
    for start, stop in pairwise(stops):
        if start < stop and (earlier := fitted(start)):
            made = history.memo.get((key(start), key(stop)), partial(predict_with, earlier, inputs[start:stop]))
            forecasts[start:stop] = made.probability
    return fitted(stops[-2] if template.costly and counts else len(inputs)), forecasts


def _fit(template: Expert, inputs: Inputs, labels: np.ndarray, stop: int) -> Expert | None:
    known = labels[:stop][inputs[:stop].faults.allow(template.required)]
    if known.all() or not known.any():
        return None
    expert = clone(template)
    fit_with(expert, inputs[:stop], labels[:stop])
    expert.held_out = None
    return expert


def row_losses(history: History, rows: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Times by experts: the log loss, scaled by step over horizon. An expert that sat out has the others' mean.

    A row's loss is known one horizon later, or with the onset that ends its cycle. Times that are not scored cost
    nothing.
    """
    times, cycles, scales = history.times[rows], history.cycles, history.scales
    following = np.r_[cycles.onsets, NEVER][history.cycle[rows]]
    label = following < times + span(scales.horizon)
    losses = -np.log(np.where(label[:, None], forecasts, 1 - forecasts).clip(_MIN_PROBABILITY))
    awake = np.isfinite(losses)
    losses = np.where(awake, losses, (np.nansum(losses, axis=1) / awake.sum(axis=1).clip(1))[:, None])
    scored = (following >= times) & ~cycles.erupting(times) & ~cycles.unobserved(times)
    return losses * scored[:, None] * (scales.step / scales.horizon)


def losses_so_far(history: History, rows: np.ndarray, losses: np.ndarray, decay: float, cycles_kept: int) -> np.ndarray:
    """Times by experts: the losses that were known by each time, in its own cycle and the ``cycles_kept`` before."""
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
