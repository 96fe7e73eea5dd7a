"""Score a forecaster's settings on walk-forward folds that end before the test period.

The record is cut at the test start before anything else is done with it, so a trial has no later row to see.
"""

import hashlib
import itertools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from eruptcast.config.base import format_duration, parse_duration
from eruptcast.config.cache import CacheSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.errors import UserError
from eruptcast.evaluation import metrics
from eruptcast.evaluation.alerts import eruption_outcomes
from eruptcast.evaluation.backtest import run_fold
from eruptcast.evaluation.rows import BASELINE, is_issued, is_scored
from eruptcast.evaluation.splits import Fold
from eruptcast.feature_extraction.preprocessing import fit_preparation, scales_for
from eruptcast.feature_extraction.scales import DAY, HOUR, Scales
from eruptcast.forecasting.building import build_expert
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset, build_dataset
from eruptcast.forecasting.folds import eruptions_in
from eruptcast.forecasting.planning import forecast_settings
from eruptcast.tuning.settings import Range, Space, SweepConfig, SweepSettings

TIME_IN_ALERT = "time_in_alert"
_KEPT_BYTES = 1_000_000_000

_datasets: dict[str, Dataset] = {}
"""This process's latest datasets, oldest first. Each holds the members grown on it."""
_guard = threading.Lock()


@dataclass(frozen=True)
class Periods:
    """What every trial of a study shares, whatever its own time scales."""

    folds: tuple[Fold, ...]
    test_start: pd.Timestamp
    longest_horizon: timedelta
    n_eruptions: int
    """In the folds."""


def default_test_start(streams: pd.DataFrame) -> pd.Timestamp:
    """Two thirds of the way through, by the clock, so that no value or onset of the test period moves it."""
    return (streams.index[0] + (streams.index[-1] - streams.index[0]) * 2 / 3).floor(HOUR)


def cut(streams: pd.DataFrame, catalogue: Catalogue, test_start: pd.Timestamp) -> tuple[pd.DataFrame, Catalogue]:
    """What is known at the test start: the rows that have ended, and the onsets so far."""
    rows = streams.iloc[: streams.index.searchsorted(test_start)]
    rows = rows[rows.index + infer_interval(rows.index) <= test_start]
    past = catalogue.between(end=test_start)
    return rows, Catalogue(past.onsets, past.ends.where(~(past.ends > test_start), test_start))


def plan_periods(
    streams: pd.DataFrame, catalogue: Catalogue, test_start: pd.Timestamp, default: Scales, settings: SweepSettings
) -> Periods:
    """A third of the earlier eruptions only train, and the rest are shared among the folds.

    The folds lie where the longest window of the space is whole and the label of its longest horizon is known.
    """
    streams, catalogue = cut(streams, catalogue, test_start)
    window, horizon, interval = (_longest(settings.space, name, default) for name in ("window", "horizon", "interval"))
    end = streams.index[-1] - horizon - interval
    onsets = catalogue.between(streams.index[0] + window, end).onsets
    if len(onsets) <= FEWEST_ERUPTIONS:
        raise UserError(
            f"Trials would have {len(onsets)} eruptions before the test period ({format_time(test_start)}), given a "
            f"window of up to {format_duration(window)} and a horizon of up to {format_duration(horizon)}. They need "
            f"{FEWEST_ERUPTIONS + 1}. Set a later validation.test_start, shorten those scales, or give more data."
        )
    scored = np.arange(max(FEWEST_ERUPTIONS, len(onsets) // 3), len(onsets))
    firsts = [block[0] for block in np.array_split(scored, min(settings.folds, len(scored)))]
    edges = [*(onsets[i - 1] + (onsets[i] - onsets[i - 1]) / 2 for i in firsts), end]
    return Periods(tuple(itertools.starmap(Fold, itertools.pairwise(edges))), test_start, horizon, len(scored))


@dataclass(frozen=True, eq=False)
class InnerBacktest:
    """One trial. Calling it yields the scores of all the folds so far, after each fold."""

    streams: pd.DataFrame
    catalogue: Catalogue
    periods: Periods
    config: SweepConfig
    n_jobs: int

    @classmethod
    def of(
        cls, streams: pd.DataFrame, catalogue: Catalogue, periods: Periods, config: SweepConfig, n_jobs: int
    ) -> "InnerBacktest":
        """From the whole record. Refuses time scales that do not fit it."""
        streams, catalogue = cut(streams, catalogue, periods.test_start)
        if scales_for(streams, config)[0].horizon > periods.longest_horizon:
            raise UserError("Its horizon, which follows from its step, is longer than any in the space.")
        return cls(streams, catalogue, periods, config, n_jobs)

    def __call__(self) -> Iterator[dict[str, float]]:
        expert = build_expert(self.config.model, self.config.seed)
        data = self.dataset(expert.needs.features)
        first = self.periods.folds[0].training_rows(data)
        first = first[data.inputs(first).faults.allow(expert.required)]
        if len(eruptions_in(data.inputs(first), data.labels[first])) < FEWEST_ERUPTIONS:
            raise UserError(f"Under {FEWEST_ERUPTIONS} eruptions before the first fold have data before them.")
        tables = []
        for fold in self.periods.folds:
            tables.append(run_fold(data, expert, self.config, fold).table)
            table = pd.concat(tables, ignore_index=True)
            yield inner_scores(table, data.catalogue.onsets, data.scales.step, self.config.sweep)

    def dataset(self, features: bool) -> Dataset:
        """Trials that differ only in how they fit share one, and so the members grown on it."""
        config, start = self.config, self.periods.folds[0].start
        scales = scales_for(self.streams, config)[0]
        rows = pd.util.hash_pandas_object(self.streams.reset_index(), index=False).to_numpy()
        windows = _digest(rows.tobytes(), list(self.streams), start, scales.interval, scales.window, config.features)
        eruptions = self.catalogue.onsets.asi8.tobytes() + self.catalogue.ends.asi8.tobytes()
        key = _digest(eruptions, windows, scales, features, forecast_settings(config).site)
        with _one_at_a_time(config.cache, windows):
            with _guard:
                found = _datasets.get(key)
            if found is None:
                fitted = fit_preparation(self.streams, config, before=start, providers=features)
                found = build_dataset(
                    self.streams,
                    self.catalogue,
                    fitted,
                    config,
                    features=features,
                    n_jobs=self.n_jobs,
                    cache=config.cache,
                )
            _keep(key, found)
        return found


def inner_scores(
    table: pd.DataFrame, onsets: pd.DatetimeIndex, step: timedelta, settings: SweepSettings
) -> dict[str, float]:
    """Where the model gave no forecast it is charged with the baseline's, so that silence earns nothing."""
    table = table[is_scored(table)]
    if not is_issued(table).any():
        raise UserError("It issues no forecast in the first fold. See `eruptcast inspect`.")
    labels, baseline = (
        table["label"].to_numpy(),
        table[BASELINE + settings.baseline].fillna(table[BASELINE + "climatology"]).to_numpy(),
    )
    probability = np.where(is_issued(table), table["probability"], baseline)
    at_onsets = eruption_outcomes(table.assign(probability=probability), onsets, step)["last_probability"]
    needed = np.sort(at_onsets)[::-1][: int(np.ceil(settings.catch_share * len(at_onsets) - 1e-9))]
    return {
        "brier_skill": metrics.brier_skill(labels, probability, baseline),
        "log_skill": 1 - metrics.log_score(labels, probability) / metrics.log_score(labels, baseline),
        "auc": metrics.auc(labels, probability),
        TIME_IN_ALERT: float(np.mean(probability >= needed[-1])) if len(needed) else 1.0,
        "base_rate": float(labels.mean()),
        "share_forecast": float(np.mean(is_issued(table))),
    }


def forget_datasets() -> None:
    with _guard:
        _datasets.clear()


def _longest(space: Space, name: str, default: Scales) -> timedelta:
    values = space.get(f"scales.{name}", ())
    assert not isinstance(values, Range)
    left_out = [DAY] if None in values and name != "interval" else []
    return max([getattr(default, name), *left_out, *(parse_duration(value) for value in values if value is not None)])


def _digest(content: bytes, *settings: object) -> str:
    return hashlib.sha256(content + repr(settings).encode()).hexdigest()[:32]


def _keep(key: str, found: Dataset) -> None:
    with _guard:
        _datasets.pop(key, None)
        _datasets[key] = found
        sizes = {
            name: 2 * (block.values.nbytes if (block := data.history.block) else 0) + data.history.clean.size * 8
            for name, data in _datasets.items()
        }
        while len(_datasets) > 1 and sum(sizes[name] for name in _datasets) > _KEPT_BYTES:
            del _datasets[next(iter(_datasets))]


@contextmanager
def _one_at_a_time(cache: CacheSettings, windows: str) -> Iterator[None]:
    """A trial waits for another that is computing the same windows, on any worker, and then reads them."""
    with ExitStack() as stack:
        if cache.enabled:
            with suppress(OSError):  # the cache itself says when its folder cannot be written
                path = cache.root / f".{windows}.lock"
                stack.enter_context(FileLock(path))
                stack.callback(_remove, path)
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
