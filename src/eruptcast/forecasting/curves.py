"""Survival curves over lead times, from which every horizon's probability and every quantile is read."""

from collections.abc import Sequence

import numpy as np

from eruptcast.config.base import parse_duration
from eruptcast.feature_extraction.cycle import PRIOR_LOG_SPREAD
from eruptcast.feature_extraction.recent import recent_fit, recent_hazard
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.forecasting.inputs import Inputs

_LONGEST_LEAD_HOURS = 100 * 365 * 24.0
_BODY_LEADS, _LONG_LEADS, _TAIL_LEADS = 32, 20, 24
_LEAST_SURVIVAL = 1e-12


def choose_leads(waits: np.ndarray, scales: Scales, horizons: Sequence[str]) -> np.ndarray:
    """Leads in hours: close together where training's waits for an onset lie, and reaching far beyond them."""
    longest = min(_LONGEST_LEAD_HOURS, 20 * max(waits.max(), scales.horizon / HOUR))
    body = np.quantile(waits, (np.arange(_BODY_LEADS) + 1) / _BODY_LEADS)
    # A forecast made just after an eruption has all its quantiles among the longest waits.
    longer = np.quantile(waits, 1 - np.geomspace(0.25, 0.0005, _LONG_LEADS))
    body = np.r_[body, longer, waits.max() * np.array([1.03, 1.07, 1.15, 1.3])]
    tail = np.geomspace(scales.step / HOUR / 2, longest, _TAIL_LEADS)
    return np.unique([*body[body > 0], *tail, *(parse_duration(one) / HOUR for one in (scales.horizon, *horizons))])


def usual_survival(waits: np.ndarray, leads: np.ndarray, n_eruptions: int) -> np.ndarray:
    """The share of training times that waited longer than each lead. A memoryless site counts as one more eruption."""
    seen = 1 - np.searchsorted(np.sort(waits), leads) / len(waits)
    return (n_eruptions * seen + np.exp(-leads / max(waits.mean(), leads[0]))) / (n_eruptions + 1)


def recent_survival(inputs: Inputs, leads: np.ndarray) -> np.ndarray:
    """Times by leads, from the time since the last onset against recent reposes. NaN where there are none."""
    history = inputs.history
    fits = history.memo.get("recent reposes", lambda: recent_fit(np.log(history.cycles.reposes)[:, None]))
    elapsed = history.elapsed_hours[inputs.rows, None]
    fit = fits[:, history.cycle[inputs.rows]]
    return 1 - recent_hazard(np.log(elapsed), np.log(elapsed + leads), fit, PRIOR_LOG_SPREAD)


def cumulative_hazard(survival: np.ndarray, leads: np.ndarray, horizon: float, probability: np.ndarray) -> np.ndarray:
    """``-log(survival)``, with the hazard inside the horizon scaled so that the horizon has this probability."""
    hazard = np.maximum.accumulate(-np.log(survival.clip(_LEAST_SURVIVAL, 1)), axis=1) + _LEAST_SURVIVAL * leads
    own = hazard[:, [np.searchsorted(leads, horizon)]]
    wanted = -np.log((1 - probability[:, None]).clip(_LEAST_SURVIVAL))
    return np.where(leads <= horizon, hazard / own * wanted, hazard - own + wanted)


def quantile_hours(hazard: np.ndarray, leads: np.ndarray, level: float) -> np.ndarray:
    """For each row of cumulative hazards, the lead by which an onset has this probability; at most the last lead."""
    target, rows = -np.log1p(-level), np.arange(len(hazard))
    after = (hazard < target).sum(axis=1).clip(max=len(leads) - 1)
    low, high = np.where(after > 0, hazard[rows, after - 1], 0), hazard[rows, after]
    start = np.where(after > 0, leads[after - 1], 0)
    return start + ((target - low) / (high - low).clip(1e-300)).clip(0, 1) * (leads[after] - start)
