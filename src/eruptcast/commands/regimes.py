"""`regimes`: find a record's regimes in hindsight, replay them causally, and register a model that follows them."""

from functools import partial

from eruptcast.config.compose import with_values
from eruptcast.result import Result
from eruptcast.schema import FullConfig
from eruptcast.studies.regimes.job import plan_regimes


def run(config: FullConfig) -> Result:
    """Study the record, with the best settings of a search if `regimes.tune` is set."""
    job = plan_regimes(config)

    from eruptcast.studies.regimes.logs import log_regimes, regimes_run_name
    from eruptcast.tracking.tracked import how_to_open, log_settings, tracked_run

    if config.regimes.tune:
        from eruptcast.tuning.regimes import open_tuning, trial_stages

        with open_tuning(config, job.record, job.start) as search:
            seen = job.streams if job.start is None else job.streams[job.streams.index < job.start]
            search.explore(partial(trial_stages, seen))
            best, sections = search.front[0], search.log_summary()
            tuned = with_values(config, best.params)
            with search.run.child(f"best (trial {best.number:03d})") as tracked:
                log_settings(tracked, tuned, "regimes")
                result = log_regimes(tracked, job.with_config(tuned), sections)
            search.run.metrics(result.data["metrics"])
            chosen = "Best settings: " + " ".join(f"{key}={value}" for key, value in best.params.items())
            result = Result(result.data | search.result(best), [*result.shown, chosen])
    else:
        with tracked_run("regimes", config, job.record, regimes_run_name(config)) as tracked:
            result = log_regimes(tracked, job)
    return Result(result.data, [*result.shown, how_to_open(tracked, config), *filter(None, [job.record.credit])])
