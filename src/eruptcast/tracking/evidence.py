"""Log the evidence of a backtest: tables, figures, a nested run for each fold, and the report."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from eruptcast.config.core import Config
from eruptcast.data.grid import format_time
from eruptcast.data.quality import Finding, inspect_record
from eruptcast.data.record import Record
from eruptcast.evaluation.backtest import Backtest, FoldResult
from eruptcast.evaluation.evidence import Evidence, quick_metrics, scored_rows
from eruptcast.evaluation.importance import feature_importance
from eruptcast.evaluation.metrics import reliability, threshold_table
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.parallel import progress
from eruptcast.reporting.explanations import importance_figures
from eruptcast.reporting.forecasts import close_up_figure, eruption_panels, timeline_figure
from eruptcast.reporting.quality import quality_figures
from eruptcast.reporting.report import Report, comparison, render_report
from eruptcast.reporting.scores import calibration_figure, ppv_figure, roc_figure
from eruptcast.reporting.style import attribute
from eruptcast.result import Table
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import about, log_verdict

log = logging.getLogger(__name__)
_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Quality:
    findings: list[Finding]
    images: dict[str, bytes]


def log_quality(run: Run, record: Record, config: Config) -> Quality:
    findings = inspect_record(record, config.features.baseline, config.site.keep_junk)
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
    run: Run, record: Record, table: pd.DataFrame, evidence: Evidence, onsets: pd.DatetimeIndex, scales: Scales
) -> tuple[dict[str, float], dict[str, bytes]]:
    """Log any out-of-sample forecast with its scores. Returns the metrics as MLflow holds them, and the figures."""
    scored = scored_rows(table)
    labels, probability = scored["label"].to_numpy(), scored["probability"].to_numpy()
    run.table("forecast.parquet", table.assign(simulated=True) if record.simulated else table)
    run.table("tables/eruptions.csv", evidence.outcomes)
    run.table("tables/reliability.csv", reliability(labels, probability))
    run.table("tables/thresholds.csv", threshold_table(labels, probability.round(3)))
    log_verdict(run, record, evidence.verdict)
    figures = {
        "timeline": timeline_figure(table, onsets, scales),
        "eruptions": eruption_panels(table, evidence.outcomes, scales),
        "close_up": close_up_figure(table, onsets, scales),
        "roc": roc_figure(scored, evidence.metrics),
        "calibration": calibration_figure(scored),
        "ppv": ppv_figure(scored),
    }
    return run.metrics(evidence.metrics), log_figures(run, record, figures)


def log_backtest(
    run: Run, record: Record, config: Config, backtest: Backtest, evidence: Evidence, quality: Quality
) -> tuple[Forecaster, dict[str, float]]:
    """Returns the forecaster that was refitted on all the data, and the metrics."""
    data, final = backtest.data, backtest.final
    assert final is not None
    run.tags({"retrospective": backtest.retrospective})
    metrics, images = log_scores(run, record, backtest.table, evidence, data.catalogue.onsets, data.scales)
    if data.inputs.columns:
        run.table("features.parquet", pd.DataFrame(data.inputs.values.T, data.times, data.inputs.columns, copy=False))
    if importance := feature_importance(backtest):
        run.table("tables/features.csv", importance.features)
        run.table("tables/feature_groups.csv", importance.groups)
        images |= log_figures(run, record, importance_figures(importance, data))
    for number, result in enumerate(progress(backtest.folds, "logging folds")):
        fold = Forecaster(settings=config).adopt(data, result.predictor, **about(record))
        _log_fold(run, number, result, fold)
    report = Report(record, config, backtest, evidence, importance, quality.findings, images | quality.images)
    run.text("report.html", render_report(report))
    return Forecaster(settings=config).adopt(data, final, **about(record)), metrics


def evidence_table(metrics: Mapping[str, float], record: Record) -> Table:
    rows = comparison(metrics)
    title = record.name + (" (SIMULATED DATA)" if record.simulated else "") + ", out of sample"
    return Table(title, list(rows.columns), rows.to_numpy().tolist())


def _log_fold(parent: Run, number: int, result: FoldResult, forecaster: Forecaster) -> None:
    fitted, fold = result.predictor.parameters, result.fold
    with parent.child(f"fold {number:02d}", {"fold": number}) as run:
        run.params({"test_start": format_time(fold.start), "test_end": format_time(fold.end), "fold": number})
        weights = {f"weight/{name}": x for name, x in fitted.hybrid.weights.items()} if fitted.hybrid else {}
        learnt = {"n_training_eruptions": fitted.n_eruptions, "alert_threshold": fitted.alert_threshold}
        run.metrics(quick_metrics(result.table) | learnt | weights)
        if forest := result.predictor.forest:
            selected = pd.DataFrame(forest.selected.items(), columns=["feature", "members_that_kept_it"])
            run.table("selected_features.csv", selected.assign(use=selected["feature"].map(forest.use()).fillna(0)))
        log_model(run, forecaster)
