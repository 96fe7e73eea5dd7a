"""Log a template search."""

from eruptcast.config.base import format_duration
from eruptcast.data.grid import format_time
from eruptcast.data.record import Record
from eruptcast.result import Result
from eruptcast.studies.logs import log_report, log_tables, terminal_table
from eruptcast.studies.templates.figures import template_figures
from eruptcast.studies.templates.report import TERMS, leaders, subject, template_sections, verdict
from eruptcast.studies.templates.study import TemplateStudy
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.runs import Run

_ROWS_SHOWN, _ROWS_IN_CSV = 8, 1000


def log_templates(run: Run, record: Record, study: TemplateStudy) -> Result:
    """Log the tables, figures and report, and return the command's result."""
    tables = {
        "templates.parquet": study.table,
        "tables/top_templates.csv": study.table.head(_ROWS_IN_CSV),
        "tables/held_out.csv": study.held_out,
        "tables/shifted_catalogues.csv": study.shifted,
    } | {f"tables/by_{key.removesuffix('_hours')}.csv": counts for key, counts in study.counts.items()}
    log_tables(run, record, tables)
    run.tags({"test_start": format_time(study.plan.test_start)})
    sections = template_sections(study, log_figures(run, record, template_figures(study)))
    data = log_report(run, record, "precursor templates", verdict(study), sections, subject=subject(study), terms=TERMS)
    data |= {name: span and format_duration(span) for name, span in study.spans.items()} | {
        "n_tested": len(study.table),
        "n_significant": study.n_significant,
        "n_significant_shifted": study.shifted["n_significant"].tolist(),
        "n_confirmed": len(study.confirmed),
        "best_stream": study.best_stream,
        "metrics": run.metrics(study.metrics),
        "table": run.path("templates.parquet"),
    }
    table = terminal_table(f"{record.name}, leading templates", leaders(study).head(_ROWS_SHOWN), record)
    return Result(data, [table, data["verdict"], f"The ranked table is {data['table']}"])
