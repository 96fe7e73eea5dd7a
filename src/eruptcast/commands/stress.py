"""`stress`: test how skill holds with less or faulty data."""

from eruptcast.result import Result
from eruptcast.studies.stress.settings import StressConfig
from eruptcast.studies.stress.study import StressTest, plan_stress


def run(config: StressConfig) -> Result:
    """Backtest the model on one test period, and again with each thing changed."""
    job, studies = plan_stress(config)

    from eruptcast.studies.stress.logs import log_stress
    from eruptcast.tracking.naming import run_name
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    with tracked_run("stress", job.config, job.record, run_name(config, "stress")) as tracked:
        result = log_stress(tracked, StressTest(job, job.backtest()), studies)
    return Result(result.data, [*result.shown, how_to_open(tracked, config), *filter(None, [job.record.credit])])
