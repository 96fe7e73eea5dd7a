"""How skill holds with fewer eruptions, fewer members, coarser rows or faulty data, on one fixed test period."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.evaluation.backtest import forecast_rows
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.metrics import auc
from eruptcast.evaluation.rows import CLIMATOLOGY, is_issued, is_scored
from eruptcast.evaluation.splits import Fold
from eruptcast.feature_extraction.preprocessing import fit_preparation
from eruptcast.feature_extraction.scales import MIN_WINDOW_ROWS, Scales
from eruptcast.forecasting.building import build_expert
from eruptcast.forecasting.dataset import Dataset, build_dataset
from eruptcast.forecasting.expert import Expert
from eruptcast.forecasting.fitted import Fitted
from eruptcast.forecasting.folds import eruptions_in, next_eruption
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.planning import forecast_settings
from eruptcast.forecasting.predictor import Predictor
from eruptcast.parallel import map_tasks
from eruptcast.studies.stress.faults import Fault, faults
from eruptcast.studies.stress.settings import StressConfig

SCORES = ["auc", "auc_consensus", "brier_skill", "share_forecast"]
_MOST_SIZES = 40
_LEAST_SHARE_SCORED = 0.1  # the few forecasts before a fault is noticed would make a meaningless score


@dataclass(frozen=True, eq=False)
class Bench:
    """A record split once. Each study returns a row for each case and draw."""

    streams: pd.DataFrame
    data: Dataset
    fold: Fold
    config: StressConfig
    expert: Expert

    @cached_property
    def rows(self) -> np.ndarray:
        return self.fold.training_rows(self.data)

    @cached_property
    def eruptions(self) -> np.ndarray:
        """Those that can be trained on."""
        usable = self.rows[
            self.data.inputs(self.rows).faults.allow(Needs(levels=self.expert.needs.reads_streams, onsets=0))
        ]
        return eruptions_in(self.data.inputs(usable), self.data.labels[usable])

    def training_size(self) -> pd.DataFrame:
        """The Steamboat paper's test: train on the cycles of a few eruptions, drawn at random."""
        count = len(self.eruptions)
        sizes = range(1, count + 1) if count <= _MOST_SIZES else np.unique(np.geomspace(1, count, _MOST_SIZES).round())
        return self._each(self._on_some_eruptions, [int(size) for size in sizes], "training size")

    def classifier_count(self) -> pd.DataFrame:
        draws = map_tasks(self._each_count, range(self.config.stress.draws), n_jobs=self.config.n_jobs, label="members")
        return pd.DataFrame([row for draw in draws for row in draw]).sort_values(["case", "draw"], ignore_index=True)

    def interval(self) -> pd.DataFrame:
        tables = []
        for interval in self.config.stress.intervals or usual_intervals(self.data.scales):
            bench = self if interval == self.data.scales.interval else self.at_interval(interval)
            tables.append(bench._each(bench._on_all, [format_duration(interval)], "interval"))
        return pd.concat(tables, ignore_index=True)

    def faults(self) -> pd.DataFrame:
        """The model is fitted once, on sound data, and then meets each fault as a deployment would."""
        data, config = self.data, self.config
        predictor = data.fit(self.expert, self.rows, config)
        forecaster = Forecaster.from_fitted(Fitted.of(data.history, predictor, forecast_settings(config)))
        forecaster.n_jobs = 1
        streams = self.streams[forecaster.stream_names] if forecaster.stream_names else self.streams
        listed = faults(forecaster.stream_names, data.scales.window // data.history.preparation.native, data.scales)
        cases = [(fault, draw) for fault in listed for draw in range(config.stress.draws if fault.random else 1)]
        task = partial(self._under_fault, forecaster, streams, self._table(predictor))
        return pd.DataFrame(map_tasks(task, cases, n_jobs=config.n_jobs, label="faults"))

    def at_interval(self, interval: timedelta) -> "Bench":
        scales = self.config.scales.model_copy(update={"interval": interval})
        config = self.config.model_copy(update={"scales": scales})
        preparation = fit_preparation(self.streams, config, before=self.fold.start)
        catalogue = self.data.catalogue
        data = build_dataset(
            self.streams,
            catalogue,
            preparation,
            config,
            features=self.expert.needs.features,
            n_jobs=config.n_jobs,
            cache=config.cache,
        )
        return replace(self, data=data, config=config)

    def _each(
        self, task: Callable[[tuple[Any, int]], dict[str, Any]], cases: Sequence[Any], label: str
    ) -> pd.DataFrame:
        draws = [(case, draw) for case in cases for draw in range(self.config.stress.draws)]
        return pd.DataFrame(map_tasks(task, draws, n_jobs=self.config.n_jobs, label=label))

    def _on_all(self, case: tuple[Any, int]) -> dict[str, Any]:
        return self._fit_and_score(*case, self.rows)

    def _on_some_eruptions(self, case: tuple[int, int]) -> dict[str, Any]:
        rng = np.random.default_rng([self.config.seed, *case])
        chosen = rng.choice(self.eruptions, case[0], replace=False)
        rows = self.rows[np.isin(next_eruption(self.data.inputs(self.rows)), chosen)]
        if self.data.labels[rows].all():  # cycles shorter than the horizon hold no quiet time of their own
            rows = np.union1d(rows, self.rows[self.data.labels[self.rows] == 0])
        return self._fit_and_score(*case, rows)

    def _each_count(self, draw: int) -> list[dict[str, Any]]:
        """Largest first, as the smaller forests are its first members."""
        counts = sorted(set(self.config.stress.classifier_counts), reverse=True)
        return [self._fit_and_score(count, draw, self.rows, n_classifiers=count) for count in counts]

    def _fit_and_score(self, case: Any, draw: int, rows: np.ndarray, **model: int) -> dict[str, Any]:
        changes = {"seed": self.config.seed + draw, "model": self.config.model.model_copy(update=model)}
        config = self.config.model_copy(update=changes)
        predictor = self.data.fit(build_expert(config.model, config.seed), rows, config)
        table = self._table(predictor)
        scores = quick_metrics(table)
        for voter in predictor.expert.voters[:1]:
            votes, _, places = voter.votes(self.data.inputs(self.fold.test_rows(self.data)))
            ok = is_issued(table) & np.isfinite(votes[places])
            scores["auc_consensus"] = auc(table["label"].to_numpy()[ok], votes[places][ok])
        return _row(case, draw, scores)

    def _table(self, predictor: Predictor) -> pd.DataFrame:
        """Every case is measured against one climatology, that of the whole training period."""
        table = forecast_rows(predictor, self.data, self.fold.test_rows(self.data))
        return table.assign(**{CLIMATOLOGY: self.data.labels[self.rows].mean()})

    def _under_fault(
        self, forecaster: Forecaster, streams: pd.DataFrame, sound: pd.DataFrame, case: tuple[Fault, int]
    ) -> dict[str, Any]:
        fault, draw = case
        rng = np.random.default_rng([self.config.seed, draw])
        given, onsets = fault.apply(streams, self.data.catalogue.onsets, self.fold.start, rng)
        forecast = forecaster.predict(
            given.assign(present=0.0) if given.empty else given, onsets, since=self.fold.start
        )
        truth = sound.loc[is_scored(sound), ["time", "label", CLIMATOLOGY]]
        scores = quick_metrics(truth.merge(forecast, on="time"))
        if "auc" not in scores or scores["share_forecast"] < _LEAST_SHARE_SCORED:
            scores = {"share_forecast": scores["share_forecast"]}
        return _row(fault.name, draw, scores)


def usual_intervals(scales: Scales) -> list[timedelta]:
    """The record's interval, and ten times it, or else the nearest multiple that the window and step allow."""
    coarser = (scales.interval * factor for factor in range(10, 1, -1))
    fitting = [
        x for x in coarser if not (scales.window % x or scales.step % x) and scales.window >= MIN_WINDOW_ROWS * x
    ]
    return [scales.interval, *fitting[:1]]


def summarise(draws: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation of each score over a case's draws."""
    groups = draws.drop(columns="draw").dropna(axis=1, how="all").groupby("case", sort=False)
    summary = groups.mean().join(groups.std().add_suffix("_sd"))
    return summary[sorted(summary.columns)].assign(draws=groups.size()).reset_index()


def _row(case: Any, draw: int, scores: dict[str, float]) -> dict[str, Any]:
    return {"case": case, "draw": draw} | {name: scores.get(name, np.nan) for name in SCORES}
