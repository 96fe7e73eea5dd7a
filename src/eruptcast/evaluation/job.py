"""A record and settings that have been checked against each other, ready for a backtest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.config.core import Config
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.record import Record, load_record
from eruptcast.errors import UserError
from eruptcast.evaluation.backtest import Backtest, folds_for, prepare_backtest, run_backtest
from eruptcast.evaluation.evidence import Evidence, evaluate, find_warnings
from eruptcast.evaluation.splits import Fold
from eruptcast.feature_extraction.matrix import check_size
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.forecasting.consensus.members import make_learner
from eruptcast.forecasting.dataset import Dataset, timeline

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, eq=False)
class Job:
    """A record and settings that have been checked against each other."""

    record: Record
    streams: pd.DataFrame
    catalogue: Catalogue
    config: Config
    """With every time scale filled in."""

    def prepare(self) -> tuple[Dataset, list[Fold]]:
        config = self.config
        return prepare_backtest(
            self.streams,
            self.catalogue,
            config,
            config.validation,
            keep_junk=config.site.keep_junk,
            n_jobs=config.n_jobs,
            cache=config.cache,
        )

    def backtest(self, *, final: bool = False) -> Backtest:
        return run_backtest(*self.prepare(), self.config, n_jobs=self.config.n_jobs, final=final)

    def evaluate(self, backtest: Backtest) -> Evidence:
        return evaluate(
            backtest.table,
            backtest.data.catalogue,
            backtest.data.scales,
            n_bootstrap=self.config.validation.n_bootstrap,
            seed=self.config.seed,
            tolerance=self.config.validation.tolerance,
            delay=self.config.site.catalogue_delay,
            retrospective=backtest.retrospective,
            warnings=find_warnings(self.record.streams, self.catalogue, self.config.site.longest_repose),
        )


def plan_job(config: Config, record: Record | None = None) -> Job:
    """Read the record, and refuse what cannot work, before any long work and before a run is opened."""
    record = record or load_record(config)
    if record.catalogue is None:
        raise UserError(
            "There are no eruptions to learn from. Give site.eruptions=FILE, or see `eruptcast regimes` and "
            "`eruptcast transfer`, which need none at this site."
        )
    streams = record.streams
    if streams is None:
        streams = timeline(record.catalogue, config, config.site.start, config.site.end)
    scales, _ = scales_for(streams, config)
    folds_for(streams, record.catalogue, config, config.validation)
    if config.model.name != "renewal":
        make_learner(config.model)
        n_columns = streams.shape[1] * len(feature_names(config.features.calculators))
        n_times = (streams.index[-1] - streams.index[0]) // scales.step
        check_size(n_times, n_columns, scales.window // scales.interval)
    return Job(record, streams, record.catalogue, with_values(config, {"scales": scales.model_dump(mode="json")}))
