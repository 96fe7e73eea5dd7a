"""`templates`: search the training eruptions for recurring precursors, and test the best on the held-out ones."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.compose import with_values
from eruptcast.data.grid import format_time
from eruptcast.data.record import Record, load_record
from eruptcast.errors import UserError
from eruptcast.evaluation.splits import folds_for
from eruptcast.feature_extraction.preprocessing import Preparation, fit_preparation
from eruptcast.result import Result, Table
from eruptcast.studies.templates.plan import Plan, feature_series, plan_search
from eruptcast.studies.templates.settings import TemplateConfig
from eruptcast.studies.templates.study import TemplateStudy, study_templates

if TYPE_CHECKING:
    from eruptcast.tracking.runs import Run

_ROWS_SHOWN, _ROWS_IN_CSV = 8, 1000


def run(config: TemplateConfig) -> Result:
    record = load_record(config)
    clean, preparation, plan = prepare(config, record)
    config = with_values(config, {"scales": plan.scales.model_dump(mode="json"), "validation": {"name": "holdout"}})

    from eruptcast.studies.templates.report import leaders
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    with tracked_run("templates", config, record) as tracked:
        series = feature_series(clean, preparation, plan, n_jobs=config.n_jobs, cache=config.cache)
        study = study_templates(series, plan, config.templates, n_jobs=config.n_jobs)
        data = _log_study(tracked, record, study)
    rows = leaders(study).head(_ROWS_SHOWN)
    title = record.name + (" (SIMULATED DATA)" if record.simulated else "") + ", leading templates"
    shown = [study.verdict, f"The ranked table is {data['table']}", how_to_open(tracked, config)]
    return Result(data, [Table(title, list(rows), rows.to_numpy().tolist()), *shown, *filter(None, [record.credit])])


def prepare(config: TemplateConfig, record: Record) -> tuple[pd.DataFrame, Preparation, Plan]:
    """Split as `validation=holdout` does, and refuse what cannot work before any feature is computed."""
    if record.streams is None or record.catalogue is None:
        raise UserError(
            "A template is a stretch of a stream's feature before an eruption. Give both site.streams=FILE and "
            "site.eruptions=FILE."
        )
    config = with_values(config, {"features.regimes": None})  # they change too slowly to have a shape
    holdout = config.validation.model_copy(update={"name": "holdout"})
    test_start = folds_for(record.streams, record.catalogue, config, holdout)[0].start
    preparation = fit_preparation(record.streams, config, before=test_start)
    clean = preparation.clean(record.streams)
    return clean, preparation, plan_search(clean, record.catalogue, preparation, test_start, config, config.templates)


def _log_study(tracked: "Run", record: Record, study: TemplateStudy) -> dict[str, Any]:
    from eruptcast.reporting.pages import render_study
    from eruptcast.studies.templates.report import template_figures, template_sections
    from eruptcast.tracking.evidence import log_figures
    from eruptcast.tracking.tracked import log_verdict

    tables = {
        "templates.parquet": study.table,
        "tables/top_templates.csv": study.table.head(_ROWS_IN_CSV),
        "tables/held_out.csv": study.held_out,
        "tables/shifted_catalogues.csv": study.shifted,
    } | {f"tables/by_{key.removesuffix('_hours')}.csv": counts for key, counts in study.counts.items()}
    for name, table in tables.items():
        tracked.table(name, table.assign(simulated=True) if record.simulated else table)
    tracked.tags({"test_start": format_time(study.plan.test_start)})
    log_verdict(tracked, record, study.verdict)
    sections = template_sections(study, log_figures(tracked, record, template_figures(study)))
    tracked.text("report.html", render_study(f"{record.name}: precursor templates", record, study.verdict, sections))
    spans = {name: getattr(study, name) for name in ("best_length", "precursor_length", "recommended_horizon")}
    return {
        **tracked.identity,
        "site": record.name,
        "simulated": record.simulated,
        "n_tested": len(study.table),
        "n_significant": study.n_significant,
        "n_significant_shifted": study.shifted["n_significant"].tolist(),
        "n_confirmed": study.n_confirmed,
        "best_stream": study.best_stream,
        **{name: span and format_duration(span) for name, span in spans.items()},
        "verdict": study.verdict,
        "metrics": tracked.metrics(study.metrics),
        "table": tracked.path("templates.parquet"),
        "report": tracked.path("report.html"),
    }
