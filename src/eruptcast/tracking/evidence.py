"""Log the evidence of a backtest: tables, figures, a nested run for each fold, and the report."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from eruptcast.config.core import Config
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import format_time
from eruptcast.data.quality import Finding, inspect_record
from eruptcast.data.record import Record
from eruptcast.evaluation.backtest import Backtest, FoldResult
from eruptcast.evaluation.evidence import Evidence, quick_metrics
from eruptcast.evaluation.importance import feature_importance
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.parallel import progress
from eruptcast.reporting.backtest import backtest_figures, backtest_tables
from eruptcast.reporting.explanations import importance_figures
from eruptcast.reporting.quality import quality_figures
from eruptcast.reporting.report import backtest_report
from eruptcast.reporting.style import attribute
from eruptcast.reporting.summaries import comparison
from eruptcast.result import Table
from eruptcast.tracking.features import log_features
from eruptcast.tracking.folds import FoldLog, log_fold, log_fold_series
from eruptcast.tracking.metrics import log_metrics
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import about, log_verdict

log = logging.getLogger(__name__)
_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Quality:
    """What inspecting the record found, and its figures as PNG files."""

    findings: list[Finding]
    images: dict[str, bytes]


def log_quality(run: Run, record: Record, config: Config) -> Quality:
    """Inspect the record, log the findings, and print the first warnings."""
    findings = inspect_record(record, config.features.baseline, config.site.keep_junk, config.site.longest_repose)
    warnings = [item for item in findings if item.severity == "warning"]
    for item in warnings[:_WARNINGS_SHOWN]:
        where = ", ".join(filter(None, [item.stream, item.start and format_time(item.start)]))
        log.warning("Data quality%s: %s", where and f" ({where})", item.message)
    if len(warnings) > _WARNINGS_SHOWN:
        log.warning("Data quality: `eruptcast inspect` lists %d more warnings.", len(warnings) - _WARNINGS_SHOWN)
    run.table("data/findings.csv", pd.DataFrame([item.as_json() for item in findings]))
    figures = quality_figures(record, findings, config.features.baseline)
    return Quality(findings, {name: run.figure(name, figure) for name, figure in figures.items()})


def log_figures(run: Run, record: Record, figures: Mapping[str, Figure]) -> dict[str, bytes]:
    """Log each figure, marked if the data is simulated or asks for credit. Returns the PNG files."""
    return {name: run.figure(name, attribute(figure, record)) for name, figure in figures.items()}


def log_scores(
    run: Run, record: Record, table: pd.DataFrame, evidence: Evidence, catalogue: Catalogue, scales: Scales
) -> tuple[dict[str, float], dict[str, bytes]]:
    """Log any out-of-sample forecast with its scores. Returns all the metrics, and the figures."""
    run.table("forecast.parquet", table.assign(simulated=True) if record.simulated else table)
    if record.credit:
        run.text("forecast.parquet.attribution.txt", record.credit + "\n")
    for name, frame in backtest_tables(table, evidence).items():
        run.table(name, frame)
    log_verdict(run, record, evidence.verdict)
    figures = backtest_figures(table, catalogue, scales, evidence)
    return log_metrics(run, evidence.metrics), log_figures(run, record, figures)


def log_backtest(
    run: Run, record: Record, config: Config, backtest: Backtest, evidence: Evidence, quality: Quality
) -> tuple[Forecaster, dict[str, float]]:
    """Returns the forecaster that was refitted on all the data, and the metrics."""
    data, final = backtest.data, backtest.final
    assert final is not None
    run.tags({"retrospective": backtest.retrospective})
    models = [backtest.forecaster_of(fold, **about(record)) for fold in backtest.folds]
    folds = list(map(_fold_log, backtest.folds, models))
    log_fold_series(run, folds)
    tasks = [partial(log_fold, run, number, fold) for number, fold in enumerate(folds)]
    if block := data.history.block:
        tasks.insert(0, partial(log_features, run, data.times[data.first :], *block.whole(data.first)))
    with _meanwhile(tasks):
        metrics, images = log_scores(run, record, backtest.forecast, evidence, backtest.catalogue, data.scales)
        if importance := feature_importance(backtest):
            run.table("tables/features.csv", importance.features)
            run.table("tables/feature_groups.csv", importance.groups)
            images |= log_figures(run, record, importance_figures(importance, data))
        run.text("report.html", backtest_report(record, backtest, quality.findings, images | quality.images))
    final.about = about(record)
    return final, metrics


def evidence_table(metrics: Mapping[str, float], record: Record) -> Table:
    """The model beside its baselines, for the terminal."""
    rows = comparison(metrics)
    title = record.name + (" (SIMULATED DATA)" if record.simulated else "") + ", out of sample"
    return Table(title, list(rows.columns), rows.to_numpy().tolist())


def _fold_log(result: FoldResult, forecaster: Forecaster) -> FoldLog:
    """A fold's model is run on the whole record, so it drops the last rows of its training, which are most of it."""
    if memory := forecaster.fitted.memory:
        lighter = replace(forecaster.fitted, memory=replace(memory, last_rows=None))
        forecaster = Forecaster.from_fitted(lighter, forecaster.about)
    fitted, selected = result.predictor.parameters, None
    learnt = {"n_training_eruptions": fitted.n_eruptions, "alert_threshold": fitted.alerts.threshold}
    if voters := result.predictor.expert.voters:
        forest = voters[0].forest
        selected = pd.DataFrame(forest.selected.items(), columns=["feature", "members_that_kept_it"])
        selected["use"] = selected["feature"].map(forest.use()).fillna(0)
    metrics = (quick_metrics(result.table) if len(result.table) else {}) | learnt
    return FoldLog(result.fold.start, result.fold.end, metrics, forecaster, selected)


@contextmanager
def _meanwhile(tasks: Sequence[Callable[[], None]]) -> Iterator[None]:
    """Run tasks that mostly wait for the store, in order, while the block computes. A failure of either stops both."""
    pool = ThreadPoolExecutor(1)
    try:
        started = [pool.submit(task) for task in tasks]
        yield
        for task in progress(started, "logging folds"):
            task.result()
    finally:
        pool.shutdown(cancel_futures=True)
