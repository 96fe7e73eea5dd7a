"""`compare`: the paired difference between two tested forecasts."""

from dataclasses import replace

from eruptcast.config.core import Config
from eruptcast.errors import UserError
from eruptcast.result import Result, Table


def run(config: Config) -> Result:
    """Compare the two of `runs`, and log the comparison as a run."""
    if len(config.runs) != 2:
        raise UserError("Give two runs, as in runs=[RUN_A,RUN_B]. Each is a run's id, or a URI like models:/NAME/1.")

    from eruptcast.evaluation.contest import hold_contest
    from eruptcast.reporting.contest import contest_table
    from eruptcast.tracking.contest import log_contest, read_entrant
    from eruptcast.tracking.store import open_store

    with open_store(create=False) as store:
        (first, record), (second, other) = (read_entrant(store, reference) for reference in config.runs)
        record = replace(record, simulated=record.simulated or other.simulated, credit=record.credit or other.credit)
        contest = hold_contest(first, second, n_bootstrap=config.validation.n_bootstrap, seed=config.seed)
        logged, link = log_contest(store, contest, record, config)
    metrics, rows = contest.metrics, contest_table(contest)
    data = {key: metrics[key] for key in ("lead", "lead_low", "lead_high")}
    about = {"runs": list(config.runs), "site": record.name, "simulated": record.simulated}
    title = record.name + " (SIMULATED DATA)" * record.simulated + ", on the times that they share"
    shown: list[str | Table] = [Table(title, list(rows.columns), rows.to_numpy().tolist()), contest.verdict, link]
    return Result({**data, "verdict": contest.verdict, "metrics": metrics, **about, **logged}, shown)
