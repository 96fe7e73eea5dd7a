"""Fit a predictor on some rows of a dataset. Calibration, weights and the alert threshold are learnt out of fold."""

import hashlib

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.forecast import ForecastSettings
from eruptcast.errors import UserError
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.calibration import fit_isotonic, smooth
from eruptcast.forecasting.consensus.forest import Forest, Split, fit_forest
from eruptcast.forecasting.dataset import Dataset
from eruptcast.forecasting.experts.renewal import Frechet, fit_frechet
from eruptcast.forecasting.experts.stack import fit_hybrid, vote_features
from eruptcast.forecasting.predictor import Familiar, Parameters, Predictor, renewal_probability
from eruptcast.studies.regimes.provider import regime_reach
from eruptcast.studies.templates.provider import add_templates
from eruptcast.studies.templates.template import Template

FEWEST_ERUPTIONS = 2


def fit_predictor(data: Dataset, rows: np.ndarray, settings: ForecastSettings) -> Predictor:
    scales, labels, name = data.scales, data.labels, settings.model.name
    eruptions = eruptions_in(data, rows)
    if not len(eruptions):
        raise UserError("No training eruption has data before it. See `eruptcast inspect`, or start the test later.")
    if labels[rows].all():
        raise UserError(
            f"Every training time is within scales.horizon={format_duration(scales.horizon)} of an eruption, "
            "so there is nothing to tell apart. Shorten the horizon."
        )
    base_rate = float(labels[rows].mean())
    smoothing = settings.model.smoothing or max(scales.horizon / 6, scales.step)
    forest = isotonic = hybrid = frechet = None
    templates: tuple[Template, ...] = ()
    if name == "renewal":
        frechet = fit_renewal(data, rows)
        probability = renewal_probability(frechet, data.inputs, scales, base_rate)[rows]
    else:
        inner = inner_splits(data, rows, settings.model.inner_folds)
        forest, votes, templates = _fit_forest(data, rows, inner, settings)
        if name == "consensus":
            isotonic = fit_isotonic(votes[rows], labels[rows], len(eruptions))
            probability = smooth(isotonic.probability(votes), data.times, smoothing, scales.step)[rows]
        else:
            features = data.inputs.cycle | vote_features(smooth(votes, data.times, smoothing, scales.step))
            age = (len(eruptions) - 1 - np.searchsorted(eruptions, data.next_eruption)).clip(0)
            hybrid, probability = fit_hybrid(features, labels, rows, inner, age, scales.step / scales.horizon)
    parameters = Parameters(
        scales=scales,
        min_coverage=data.preparation.min_coverage,
        smoothing=smoothing,
        trained_until=(data.times[rows[-1]] + scales.horizon).to_pydatetime(),
        n_eruptions=len(eruptions),
        base_rate=base_rate,
        alert_threshold=alert_threshold(np.nan_to_num(probability, nan=base_rate), settings.alerts.time_share),
        familiar=None if forest is None else Familiar.of(data.inputs, rows),
        typical=typical_values(forest, data.inputs.features(forest.columns)[:, rows[labels[rows] == 0]])
        if forest
        else {},
        templates=templates,
        reach=regime_reach(data.preparation.regimes) or None,
        isotonic=isotonic,
        hybrid=hybrid,
        frechet=frechet,
    )
    return Predictor(parameters, forest)


def eruptions_in(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """The numbers of the eruptions that have a pre-eruptive row among ``rows``."""
    return np.unique(data.next_eruption[rows[data.labels[rows] == 1]])


def fit_renewal(data: Dataset, rows: np.ndarray) -> Frechet | None:
    """Fit the reposes that end at the rows' eruptions, and those before the record."""
    onsets = data.catalogue.onsets
    ending = np.r_[np.arange(data.next_eruption[0]), eruptions_in(data, rows)]
    ending = ending[ending > 0]
    return fit_frechet(((onsets[ending] - onsets[ending - 1]) / HOUR).to_numpy())


def inner_splits(data: Dataset, rows: np.ndarray, count: int) -> list[Split]:
    """Blocks of whole eruptions, cut halfway between them. No training window overlaps a held-out one."""
    eruptions = eruptions_in(data, rows)
    if len(eruptions) < 2:
        return []
    firsts = [block[0] for block in np.array_split(np.arange(len(eruptions)), min(count, len(eruptions)))[1:]]
    onsets, times = data.catalogue.onsets[eruptions], data.times[rows]
    cuts = [onsets[i - 1] + max(onsets[i] - data.scales.horizon - onsets[i - 1], pd.Timedelta(0)) / 2 for i in firsts]
    window, splits = data.scales.window, []
    for held in np.split(rows, times.searchsorted(pd.DatetimeIndex(cuts).as_unit("ns"), side="right")):
        if len(held):
            apart = (times <= data.times[held[0]] - window) | (times >= data.times[held[-1]] + window)
            splits.append((rows[apart], held))
    return splits


def alert_threshold(probability: np.ndarray, time_share: float) -> float:
    """The lowest threshold that at most ``time_share`` of the forecasts exceed, with room for rounding."""
    return float(np.quantile(probability, 1 - time_share, method="higher")) + 1e-12


def typical_values(forest: Forest, quiet: np.ndarray) -> dict[str, float | None]:
    medians = np.sort(quiet, axis=1)[:, quiet.shape[1] // 2]
    return {name: float(x) if np.isfinite(x) else None for name, x in zip(forest.columns, medians, strict=True)}


def _fit_forest(
    data: Dataset, rows: np.ndarray, inner: list[Split], settings: ForecastSettings
) -> tuple[Forest, np.ndarray, tuple[Template, ...]]:
    recipe = settings.model.model_dump_json(exclude={"name", "n_classifiers", "smoothing"})
    key = hashlib.sha256(rows.tobytes() + f"{recipe}{settings.seed}".encode()).hexdigest()
    earlier = data.grown.setdefault(key, [])
    task = (data.labels, rows, inner, settings.model, settings.seed, earlier)
    if not settings.model.n_templates:
        return *fit_forest(data.ranked, data.inputs.columns, *task), ()
    added = add_templates(data, [rows, *(train for train, _ in inner)], settings.model)
    return *fit_forest(added.ranked, added.columns, *task, added.hidden), added.templates
