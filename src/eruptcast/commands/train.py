"""`train`: backtest a forecaster, log the evidence, refit on all the data and register the result."""

from functools import partial

from eruptcast.config.core import Config
from eruptcast.evaluation.job import plan_job
from eruptcast.parallel import in_background
from eruptcast.result import Result


def run(config: Config) -> Result:
    """The kernels release the GIL, so the backtest runs while MLflow is imported and the run is opened."""
    job = plan_job(config)
    backtest = in_background(partial(job.backtest, final=True))

    from eruptcast.tracking.evidence import evidence_table
    from eruptcast.tracking.naming import run_name
    from eruptcast.tracking.tracked import how_to_open, tracked_run
    from eruptcast.tracking.training import train_in

    with tracked_run("train", job.config, job.record, run_name(config)) as tracked:
        data = train_in(tracked, job, backtest)
    shown = [data["verdict"], f"Registered {data['model_uri']} as the challenger.", how_to_open(tracked, config)]
    return Result(data, [evidence_table(data["metrics"], job.record), *shown, *filter(None, [job.record.credit])])
