"""A command's record and config, checked against each other and ready for a backtest."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import pandas as pd

from eruptcast.config.checking import with_values
from eruptcast.config.core import Config
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import Record, load_record
from eruptcast.evaluation.backtest import Backtest, prepare_backtest, run_backtest
from eruptcast.evaluation.splits import Fold, folds_for
from eruptcast.forecasting.building import build_expert
from eruptcast.forecasting.dataset import Dataset
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.planning import FitPlan, plan_fit

AnyConfig = TypeVar("AnyConfig", bound=Config)


@dataclass(frozen=True, eq=False)
class Job(Generic[AnyConfig]):
    """A record and settings that suit each other."""

    record: Record
    config: AnyConfig
    """With every time scale filled in."""
    plan: FitPlan

    @property
    def streams(self) -> pd.DataFrame:
        """With no column, for a catalogue alone."""
        return self.plan.streams

    @property
    def catalogue(self) -> Catalogue:
        """The site's eruptions."""
        return self.plan.catalogue

    def prepare(self) -> tuple[Dataset, list[Fold]]:
        """The record with its features, and the folds."""
        return prepare_backtest(self.plan, self.config.validation, n_jobs=self.config.n_jobs, cache=self.config.cache)

    def backtest(self, *, final: bool = False) -> Backtest:
        """With ``final``, a forecaster is also fitted on all the data."""
        config = self.config
        forecaster = Forecaster(settings=self.plan.settings, n_jobs=config.n_jobs) if final else None
        return run_backtest(self.plan, config.validation, n_jobs=config.n_jobs, cache=config.cache, final=forecaster)


def plan_job(config: AnyConfig, record: Record | None = None) -> Job[AnyConfig]:
    """Read the record, and refuse what cannot work, before any long work and before a run is opened."""
    expert = build_expert(config.model, config.seed)
    record, site, validation = record or load_record(config), config.site, config.validation
    plan = plan_fit(
        expert,
        config.model_copy(update={"site": site.filled_from(record.conditions)}),
        record.streams,
        record.catalogue,
        training=(validation.test_start, validation.first_eruptions),
        period=(site.start, site.end),
    )
    folds_for(plan.streams, plan.catalogue, plan.settings, validation)
    return Job(record, with_values(config, {"scales": plan.settings.scales.model_dump(mode="json")}), plan)
