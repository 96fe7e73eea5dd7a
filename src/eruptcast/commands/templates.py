"""`templates`: search the training eruptions for recurring precursors, and test the best on the held-out ones."""

from eruptcast.config.compose import with_values
from eruptcast.data.record import load_record
from eruptcast.result import Result
from eruptcast.studies.templates.plan import feature_series, prepare_search
from eruptcast.studies.templates.settings import TemplateConfig
from eruptcast.studies.templates.study import study_templates


def run(config: TemplateConfig) -> Result:
    """Search, and log the ranked table with a report."""
    record = load_record(config)
    clean, preparation, plan = prepare_search(config, record)
    filled = with_values(config, {"scales": plan.scales.model_dump(mode="json"), "validation": {"name": "holdout"}})

    from eruptcast.studies.templates.logs import log_templates
    from eruptcast.tracking.naming import run_name
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    with tracked_run("templates", filled, record, run_name(config, "templates")) as tracked:
        series = feature_series(clean, preparation, plan, n_jobs=config.n_jobs, cache=config.cache)
        result = log_templates(tracked, record, study_templates(series, plan, config.templates, n_jobs=config.n_jobs))
    return Result(result.data, [*result.shown, how_to_open(tracked, config), *filter(None, [record.credit])])
