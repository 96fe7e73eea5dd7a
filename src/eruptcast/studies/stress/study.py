"""How skill holds with fewer eruptions, fewer members, coarser rows or faulty data, on one fixed test period."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.checking import with_values
from eruptcast.evaluation.backtest import Backtest, forecast_rows
from eruptcast.evaluation.comparison import compare_forecasts
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.job import Job, plan_job
from eruptcast.evaluation.metrics import auc
from eruptcast.evaluation.rows import CLIMATOLOGY, is_issued, is_scored
from eruptcast.evaluation.splits import Fold
from eruptcast.evaluation.verdict import FEWEST_TO_JUDGE
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.scales import MIN_WINDOW_ROWS, Scales, resolve_scales
from eruptcast.forecasting.building import build_expert, grows_a_forest
from eruptcast.forecasting.dataset import FEWEST_ERUPTIONS, Dataset, build_dataset
from eruptcast.forecasting.folds import eruptions_in, next_eruption
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.table import DEGRADED, OK
from eruptcast.parallel import map_tasks
from eruptcast.studies.stress.faults import Fault, faults
from eruptcast.studies.stress.settings import StressConfig
from eruptcast.words import listed

Row = dict[str, Any]
_MOST_DRAWN_SIZES, _MOST_RECORD_LENGTHS = 40, 12
_SILENT = "silent"

log = logging.getLogger(__name__)


def plan_stress(config: StressConfig) -> tuple[Job[StressConfig], list[str]]:
    """The record, split as `validation=holdout` does, and those of `stress.studies` that suit the model."""
    job = plan_job(with_values(config, {"validation.name": "holdout"}))
    for interval in config.stress.intervals or ():
        resolve_scales(job.config.scales.model_copy(update={"interval": interval}), scales_for(job.streams, config)[1])
    reads_streams = job.plan.expert.needs.reads_streams and not job.streams.columns.empty
    suits = {"classifier_count": reads_streams and grows_a_forest(job.plan.expert), "interval": reads_streams}
    if unsuited := [study for study in config.stress.studies if not suits.get(study, True)]:
        log.info("Leaving out %s, which would change nothing in this model.", listed(unsuited))
    return job, [study for study in dict.fromkeys(config.stress.studies) if study not in unsuited]


@dataclass(frozen=True, eq=False)
class StressTest:
    """A holdout backtest, and its repeats with one thing changed. Each study gives a row for each case and draw."""

    job: Job[StressConfig]
    reference: Backtest
    """Of the model as it is configured, on sound data. Every case is scored on its times, against its climatology."""

    @property
    def fold(self) -> Fold:
        """The test period."""
        return self.reference.folds[0].fold

    @cached_property
    def eruptions(self) -> np.ndarray:
        """The catalogue's numbers of the eruptions that the model can train on."""
        data, rows = self.reference.data, self.fold.training_rows(self.reference.data)
        usable = rows[data.inputs(rows).faults.allow(self.job.plan.expert.required)]
        return eruptions_in(data.inputs(usable), data.labels[usable])

    @property
    def shortens_the_record(self) -> bool:
        """A model that reads the catalogue would learn from the eruptions that a random draw leaves out."""
        return self.job.plan.expert.needs.onsets > 0

    @property
    def has_intervals(self) -> bool:
        """Resampling a few cycles gives a narrow interval, whatever the true uncertainty."""
        return self.reference.metrics["n_test_eruptions"] >= FEWEST_TO_JUDGE

    def training_size(self) -> pd.DataFrame:
        """Train on a few eruptions: the last of a shortened record, or else some at random, as in the paper."""
        task, fewest, most = self._on_drawn_eruptions, 1, _MOST_DRAWN_SIZES
        if self.shortens_the_record:
            task, fewest, most = self._on_short_record, FEWEST_ERUPTIONS, _MOST_RECORD_LENGTHS
        sizes = np.arange(min(fewest, len(self.eruptions)), len(self.eruptions) + 1)
        if len(sizes) > most:
            sizes = np.unique(np.geomspace(sizes[0], sizes[-1], most).round().astype(int))
        return self._each(task, sizes.tolist(), "training size")

    def classifier_count(self) -> pd.DataFrame:
        """Grow forests of each size."""
        return self._each(self._with_each_count, self._draws, "members").sort_values(["case", "draw"])

    def interval(self) -> pd.DataFrame:
        """Average the streams to each interval, in training and in the test."""
        scales = self.reference.scales
        rows: list[Row] = []
        for interval in self.job.config.stress.intervals or usual_intervals(scales):
            data, name = self.reference.data, format_duration(interval)
            if interval != scales.interval:
                data, _ = plan_job(with_values(self.job.config, {"scales.interval": name}), self.job.record).prepare()
            task = partial(self._fit_and_score, data, self.fold.training_rows(data), name)
            rows += map_tasks(task, self._draws, n_jobs=self.job.config.n_jobs, label="interval")
        return pd.DataFrame(rows)

    def faults(self) -> pd.DataFrame:
        """The model is fitted once, on sound data, and then meets each fault as a deployment would."""
        model, scales = self.reference.forecaster_of(self.reference.folds[0]), self.reference.scales
        model.n_jobs = 1
        cases = list(faults(model.stream_names, scales.window // model.fitted.preparation.native, scales))
        return self._each(partial(self._under_fault, model), cases, "faults")

    def short_record(self, size: int) -> Dataset:
        """The record as if it began just after the eruption before the last ``size`` training ones."""
        data, first = self.reference.data, self.eruptions[-size]
        if first == 0 or size == len(self.eruptions):
            return data
        start = pd.Series([data.catalogue.onsets[first - 1], data.catalogue.ends[first - 1]]).max()
        streams, catalogue = self.job.streams.loc[start - data.scales.window :], data.catalogue.take(slice(first, None))
        short = build_dataset(streams, catalogue, data.history.preparation, self.job.plan.settings, features=False)
        if block := data.history.block:  # they are computed already
            block = replace(block, values=np.ascontiguousarray(block.values[:, -len(short.times) :]))
        return Dataset(replace(short.history, block=block), int(short.times.searchsorted(start, side="right")))

    @property
    def _draws(self) -> range:
        return range(self.job.config.stress.draws)

    def _each(self, task: Callable[[Any], list[Row]], cases: Sequence[Any], label: str) -> pd.DataFrame:
        found = map_tasks(task, cases, n_jobs=self.job.config.n_jobs, label=label)
        return pd.DataFrame([row for rows in found for row in rows])

    def _on_short_record(self, size: int) -> list[Row]:
        data = self.short_record(size)
        return [self._fit_and_score(data, self.fold.training_rows(data), size, draw) for draw in self._draws]

    def _on_drawn_eruptions(self, size: int) -> list[Row]:
        data, found = self.reference.data, []
        every = self.fold.training_rows(data)
        for draw in self._draws:
            chosen = np.random.default_rng([self.job.config.seed, size, draw]).choice(self.eruptions, size, False)
            rows = every[np.isin(next_eruption(data.inputs(every)), chosen)]
            if data.labels[rows].all():  # cycles shorter than the horizon hold no quiet time of their own
                rows = np.union1d(rows, every[data.labels[every] == 0])
            found.append(self._fit_and_score(data, rows, size, draw))
        return found

    def _with_each_count(self, draw: int) -> list[Row]:
        """Largest first, as the smaller forests are its first members."""
        data, counts = self.reference.data, sorted(set(self.job.config.stress.classifier_counts), reverse=True)
        return [self._fit_and_score(data, self.fold.training_rows(data), n, draw, n_classifiers=n) for n in counts]

    def _fit_and_score(self, data: Dataset, rows: np.ndarray, case: Any, draw: int, **keys: int) -> Row:
        settings, tested = self.job.plan.settings, self.fold.test_rows(data)
        predictor = data.fit(build_expert(settings.model.model_copy(update=keys), settings.seed + draw), rows, settings)
        table = forecast_rows(predictor, data, tested)
        row = self._score(table, case, draw)
        for voter in predictor.expert.voters[:1]:
            votes, _, places = voter.votes(data.inputs(tested))
            voted = is_issued(table) & np.isfinite(votes[places])
            row["auc_consensus"] = auc(data.labels[tested][voted], votes[places][voted])
        return row

    def _under_fault(self, model: Forecaster, fault: Fault) -> list[Row]:
        streams, found = self.job.streams[model.stream_names], []
        for draw in self._draws if fault.random else [0]:
            rng = np.random.default_rng([self.job.config.seed, draw])
            given = fault.apply(streams, self.reference.data.catalogue, self.fold.start, rng)
            found.append(self._score(model.predict(*given, since=self.fold.start), fault.name, draw))
        return found

    def _score(self, forecast: pd.DataFrame, case: Any, draw: int) -> Row:
        """Any time of the reference that gets no forecast is charged climatology, whatever the reason."""
        sound, validation = self.reference.forecast, self.reference.validation
        issued = forecast.loc[is_issued(forecast), ["time", "probability", "status"]]
        table = sound.loc[is_scored(sound), ["time", "label", CLIMATOLOGY]].merge(issued, "left", "time")
        table = table.fillna({"status": _SILENT})
        scores, onsets = quick_metrics(table), self.reference.catalogue.onsets
        change = compare_forecasts(table, sound, onsets, n_bootstrap=validation.n_bootstrap)
        assert change is not None
        low, high = (change.lead_low, change.lead_high) if self.has_intervals else (np.nan, np.nan)
        return {
            "case": case,
            "draw": draw,
            **{name: scores[name] for name in ("brier_skill", "auc", "share_forecast")},
            **{f"share_{status}": (table["status"] == status).mean() for status in (OK, DEGRADED, _SILENT)},
            **{"change": change.lead, "change_low": low, "change_high": high},
        }


def usual_intervals(scales: Scales) -> list[timedelta]:
    """The record's interval, and ten times it, or else the nearest multiple that the window and step allow."""
    coarser = (scales.interval * factor for factor in range(10, 1, -1))
    fitting = [
        x for x in coarser if not (scales.window % x or scales.step % x) and scales.window >= MIN_WINDOW_ROWS * x
    ]
    return [scales.interval, *fitting[:1]]


def summarise(draws: pd.DataFrame) -> pd.DataFrame:
    """For each case, the mean of each column over the draws, and the standard deviation of each score."""
    groups = draws.drop(columns="draw").groupby("case", sort=False)
    deviations = groups.std().filter(regex="^(auc|brier|share_forecast)").add_suffix("_sd")
    return groups.mean().join(deviations).assign(draws=groups.size()).reset_index()
