"""Check a sweep against its record, and turn each of its configs into a trial."""

from dataclasses import dataclass, field

import pandas as pd
import yaml

from eruptcast.config.base import format_duration
from eruptcast.config.compose import with_values
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.presets import PRESETS
from eruptcast.data.grid import format_time, infer_interval
from eruptcast.data.record import Record, load_record
from eruptcast.errors import UserError
from eruptcast.evaluation.job import Job, plan_job
from eruptcast.feature_extraction.matrix import check_size
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.forecasting.building import build_expert
from eruptcast.forecasting.dataset import timeline
from eruptcast.tuning.objective import (
    TIME_IN_ALERT,
    InnerBacktest,
    Periods,
    cut,
    default_test_start,
    plan_periods,
)
from eruptcast.tuning.settings import SweepConfig, check_space
from eruptcast.tuning.trials import Goals

TRAINING_KEYS = {*ForecastSettings.model_fields, "site", "ingest", "validation"}
"""All that `train` reads, apart from where it works."""
_SEARCHABLE = (
    *(f"{section}." for section in ForecastSettings.model_fields if section not in ("seed", "alerts", "site")),
    *("ingest.", "site.columns.", "site.start.", "site.channel.", "site.keep_junk."),
)


@dataclass(eq=False)
class SweepPlan:
    """A sweep that has been checked against its record."""

    config: SweepConfig
    """With its space and its test start. Scales that were left out still follow from the others."""
    default: Job
    periods: Periods
    _other: dict[str, Record] = field(default_factory=dict)

    @property
    def goals(self) -> Goals:
        sweep = self.config.sweep
        if sweep.multi_objective:
            return {sweep.objective: "maximize", TIME_IN_ALERT: "minimize"}
        return {sweep.objective: "maximize"}

    def record_for(self, config: SweepConfig) -> Record:
        """The site's record, read again for a trial that changes how it is read."""
        if (source := _source(config)) == _source(self.config):
            return self.default.record
        if source not in self._other:
            self._other = {source: load_record(with_values(config, {"site.name": self.default.record.name}))}
        return self._other[source]

    def trial(self, config: SweepConfig) -> InnerBacktest:
        """Refuses what `train` would refuse, so that an impossible combination costs nothing."""
        streams, catalogue = self.record_for(config).streams, self.default.catalogue
        if streams is None:
            streams = timeline(catalogue, config, config.site.start, self.periods.test_start)
        n_jobs = 1 if config.cluster.scheduler else config.n_jobs
        trial = InnerBacktest.of(streams, catalogue, self.periods, config, n_jobs)
        if build_expert(config.model, config.seed).needs.features and streams.shape[1]:
            scales = scales_for(trial.streams, config)[0]
            n_columns = streams.shape[1] * len(feature_names(config.features.calculators))
            n_times = (streams.index[-1] - streams.index[0]) // scales.step
            check_size(n_times, n_columns, scales.window // scales.interval)
        return trial


def plan_sweep(config: SweepConfig, record: Record | None = None) -> SweepPlan:
    if not config.sweep.space:
        quick = yaml.safe_load((PRESETS / "sweep" / "quick.yaml").read_text(encoding="utf-8"))
        config = with_values(config, {"sweep.space": quick["space"]})
    check_space(config.sweep, config)
    if refused := [key for key in config.sweep.space if not f"{key}.".startswith(_SEARCHABLE)]:
        raise UserError(
            f"A sweep cannot search {refused[0]}, which changes either the test or nothing but luck in a trial's "
            f"score. It searches keys under {', '.join(key[:-1] for key in _SEARCHABLE)}. To compare others, use "
            "`eruptcast train --multirun`."
        )
    if config.output and config.output.exists() and not config.output.is_dir():
        raise UserError(f"output={config.output} is a file. Give a folder, for the winner's config.yaml.")
    record = record or load_record(config)
    if config.validation.test_start is None:
        start = default_test_start(plan_job(config, record).streams)
        config = with_values(config, {"validation.test_start": start.isoformat()})
    default = plan_job(config, record)
    test_start = pd.Timestamp(config.validation.test_start).as_unit("ns")
    scales = scales_for(default.streams, default.config)[0]
    periods = plan_periods(default.streams, default.catalogue, test_start, scales, config.sweep)
    if not len(default.catalogue.between(test_start, default.streams.index[-1] - periods.longest_horizon)):
        raise UserError(
            f"No eruption after {format_time(test_start)} has {format_duration(periods.longest_horizon)} of record "
            "after it, so a winner at that horizon could not be tested. Set an earlier validation.test_start."
        )
    intervals = config.sweep.space.get("scales.interval")
    if isinstance(intervals, tuple) and None in intervals and record.streams is not None:
        own = format_duration(infer_interval(cut(record.streams, default.catalogue, test_start)[0].index))
        named = {"scales.interval": [interval or own for interval in intervals]}  # or one trial would run twice
        config = with_values(config, {"sweep.space": config.sweep.model_dump(mode="json")["space"] | named})
    return SweepPlan(config, default, periods)


def _source(config: SweepConfig) -> str:
    site = config.site
    interval = config.scales.interval if (site.waveforms or site.fdsn) and not site.streams else None
    return repr((site.model_dump(exclude={"keep_junk"}), config.ingest, interval))
