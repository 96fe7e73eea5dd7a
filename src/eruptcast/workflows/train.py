"""`train`: backtest a forecaster, log the evidence, refit on all the data and register the result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.features.matrix import check_size
from eruptcast.features.vocabulary import feature_names
from eruptcast.models.dataset import Dataset, timeline
from eruptcast.models.members import make_learner
from eruptcast.models.preparation import scales_for
from eruptcast.records.catalogue import Catalogue
from eruptcast.records.site import Record, load_record
from eruptcast.scoring.backtest import Backtest, folds_for, prepare_backtest, run_backtest
from eruptcast.scoring.evidence import Evidence, weigh
from eruptcast.scoring.splits import Fold
from eruptcast.settings.config import Config
from eruptcast.workflows.compose import with_values
from eruptcast.workflows.result import Result

if TYPE_CHECKING:
    from eruptcast.tracking.runs import Run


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

    def weigh(self, backtest: Backtest) -> Evidence:
        return weigh(
            backtest.table,
            backtest.data.catalogue.onsets,
            backtest.data.scales.step,
            n_bootstrap=self.config.validation.n_bootstrap,
            seed=self.config.seed,
            retrospective=backtest.retrospective,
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


def run(config: Config) -> Result:
    job = plan_job(config)

    from eruptcast.workflows.evidence import evidence_table
    from eruptcast.workflows.tracked import how_to_open, tracked_run

    with tracked_run("train", job.config, job.record, f"{config.model.name}, {config.validation.name}") as tracked:
        data = train_in(tracked, job)
    shown = [data["verdict"], f"Registered {data['model_uri']} as the challenger.", how_to_open(tracked, config)]
    return Result(data, [evidence_table(data["metrics"], job.record), *shown, *filter(None, [job.record.credit])])


def train_in(tracked: "Run", job: Job) -> dict[str, Any]:
    """All of `train` inside an open run. The model is registered last, so a failure leaves no version behind."""
    from eruptcast.workflows.evidence import log_backtest, log_quality
    from eruptcast.workflows.release import release_forecaster

    quality = log_quality(tracked, job.record, job.config)
    backtest = job.backtest(final=True)
    evidence = job.weigh(backtest)
    forecaster, metrics = log_backtest(tracked, job.record, job.config, backtest, evidence, quality)
    version = release_forecaster(tracked, job.record, job.config, forecaster, job.streams, backtest, evidence)
    return {
        **tracked.identity,
        "site": job.record.name,
        "simulated": job.record.simulated,
        "retrospective": backtest.retrospective,
        "model_name": version.name,
        "model_uri": version.uri,
        "verdict": evidence.verdict,
        "metrics": metrics,
        "forecast": tracked.path("forecast.parquet"),
        "report": tracked.path("report.html"),
        "figures": tracked.figures(),
    }
