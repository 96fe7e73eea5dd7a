"""`train`: backtest a forecaster, log the evidence, refit on all the data and register the result."""

from typing import TYPE_CHECKING

from eruptcast.config.core import Config
from eruptcast.evaluation.job import plan_job
from eruptcast.result import Result

if TYPE_CHECKING:
    pass


def run(config: Config) -> Result:
    job = plan_job(config)

    from eruptcast.tracking.evidence import evidence_table
    from eruptcast.tracking.naming import run_name
    from eruptcast.tracking.tracked import how_to_open, tracked_run
    from eruptcast.tracking.training import train_in

    with tracked_run("train", job.config, job.record, run_name(config)) as tracked:
        data = train_in(tracked, job)
    shown = [data["verdict"], f"Registered {data['model_uri']} as the challenger.", how_to_open(tracked, config)]
    return Result(data, [evidence_table(data["metrics"], job.record), *shown, *filter(None, [job.record.credit])])
