"""`score`: give any tool's forecast the metrics, baselines, null test and report of `train`."""

from pathlib import Path

from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.evaluation.external import score_forecast
from eruptcast.result import Result


def run(config: Config) -> Result:
    """Score `forecast` on the site, and log a run. No model is registered."""
    if not config.forecast:
        raise UserError("Give forecast=FILE: a table with the columns time and probability.")
    scored, record, reading = score_forecast(config.forecast, config)

    from eruptcast.tracking.evidence import evidence_table
    from eruptcast.tracking.external import log_external
    from eruptcast.tracking.naming import run_name
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    name = run_name(config, f"score {Path(config.forecast).name}")
    with tracked_run("score", config, record, name, omit=["model", "features"]) as tracked:
        data = log_external(tracked, record, scored, reading)
    shown = [data["verdict"], how_to_open(tracked, config), *filter(None, [record.credit])]
    return Result(data, [evidence_table(data["metrics"], record), *shown])
