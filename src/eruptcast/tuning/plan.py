"""Check a sweep against its record, and turn each of its configs into a trial."""

import logging
from dataclasses import dataclass, field
from datetime import timedelta

import pandas as pd
import yaml

from eruptcast.config.base import format_duration, parse_duration
from eruptcast.config.compose import with_values
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.presets import PRESETS
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.data.record import Record, load_record
from eruptcast.errors import UserError
from eruptcast.evaluation.job import Job, plan_job
from eruptcast.evaluation.splits import Fold, tuning_folds, tuning_test_start
from eruptcast.feature_extraction.scales import DAY, Scales
from eruptcast.tuning.objective import TIME_IN_ALERT, InnerBacktest, cut
from eruptcast.tuning.searchable import check_sweep_space, unused_keys
from eruptcast.tuning.settings import SweepConfig, extremes
from eruptcast.tuning.trials import Goals
from eruptcast.words import listed

log = logging.getLogger(__name__)
TRAINING_KEYS = {*ForecastSettings.model_fields, "site", "ingest", "validation"}
"""All that `train` reads, apart from where it works."""


@dataclass(eq=False)
class SweepPlan:
    """A sweep that has been checked against its record. Every trial shares its folds, whatever its own time scales."""

    config: SweepConfig
    """With its space and its test start. Scales that were left out still follow from the others."""
    default: Job[SweepConfig]
    test_start: pd.Timestamp
    folds: list[Fold]
    longest_horizon: timedelta
    unused: list[str]
    """The keys that were dropped from the space."""
    _other: dict[str, Record] = field(default_factory=dict)

    @property
    def goals(self) -> Goals:
        """What the trials optimise."""
        sweep = self.config.sweep
        if sweep.multi_objective:
            return {sweep.objective: "maximize", TIME_IN_ALERT: "minimize"}
        return {sweep.objective: "maximize"}

    def job(self, config: SweepConfig) -> Job[SweepConfig]:
        """As `train` would plan it. The record is read again for a config that changes how it is read."""
        record = self.default.record
        if (source := _source(config)) != _source(self.config):
            if source not in self._other:
                self._other = {source: load_record(with_values(config, {"site.name": record.name}))}
            record = self._other[source]
        return plan_job(config, record)

    def trial(self, config: SweepConfig) -> InnerBacktest:
        """Refuses what `train` would refuse, so that an impossible combination costs nothing."""
        most = config.sweep.trial_classifiers
        if most and "model.n_classifiers" not in config.sweep.space and config.model.n_classifiers > most:
            config = config.model_copy(update={"model": config.model.model_copy(update={"n_classifiers": most})})
        job = self.job(config)
        if (job.config.scales.horizon or DAY) > self.longest_horizon:
            raise UserError("Its horizon, which follows from its step, is longer than any in the space.")
        return InnerBacktest(cut(job.plan, self.test_start), self.folds, config)


def plan_sweep(config: SweepConfig, record: Record | None = None) -> SweepPlan:
    """Refuse what cannot work, before any long work and before a run is opened."""
    if not config.sweep.space:
        quick = yaml.safe_load((PRESETS / "sweep" / "quick.yaml").read_text(encoding="utf-8"))
        config = with_values(config, {"sweep.space": quick["space"]})
    check_sweep_space(config)
    if config.output and config.output.exists() and not config.output.is_dir():
        raise UserError(f"output={config.output} is a file. Give a folder, for the winner's config.yaml.")
    record = record or load_record(config)
    if config.validation.test_start is None:
        start = tuning_test_start(plan_job(config, record).streams.index)
        config = with_values(config, {"validation.test_start": start.isoformat()})
    default, test_start = plan_job(config, record), pd.Timestamp(config.validation.test_start).as_unit("ns")
    known = cut(default.plan, test_start)

    space = config.sweep.model_dump(mode="json")["space"]
    if unused := unused_keys(config, has_streams=not known.streams.columns.empty):
        log.warning("The search leaves out %s, which this model does not use on this record.", listed(unused))
    if None in space.get("scales.interval", ()):  # named, or one trial would run twice
        own = format_duration(infer_interval(known.streams.index))
        space["scales.interval"] = [interval or own for interval in space["scales.interval"]]
    config = with_values(config, {"sweep.space": {key: values for key, values in space.items() if key not in unused}})

    longest = Scales(**{name: _longest(config, default, name) for name in Scales.model_fields})
    folds = tuning_folds(known.streams.index, known.catalogue, longest, config.sweep.folds)
    if not len(default.catalogue.between(test_start, default.streams.index[-1] - longest.horizon)):
        raise UserError(
            f"No eruption after {format_time(test_start)} has {format_duration(longest.horizon)} of record "
            "after it, so a winner at that horizon could not be tested. Set an earlier validation.test_start."
        )
    return SweepPlan(config, default, test_start, folds, longest.horizon, unused)


def _longest(config: SweepConfig, default: Job[SweepConfig], name: str) -> timedelta:
    """Of the values that a time scale takes in the space and by default."""
    values = extremes(config.sweep.space.get(f"scales.{name}", ()))
    return max([getattr(default.config.scales, name), *(parse_duration(value) if value else DAY for value in values)])


def _source(config: SweepConfig) -> str:
    site = config.site
    resampled = site.events or ((site.waveforms or site.fdsn) and not site.streams)
    return repr((site.model_dump(exclude={"keep_junk"}), config.ingest, config.scales.interval if resampled else None))
