"""`benchmark`: backtest one config on each site of a suite."""

from pathlib import Path

from eruptcast.config.core import Config
from eruptcast.config.suite import read_suite
from eruptcast.errors import UserError
from eruptcast.evaluation.suite import run_suite, suite_metrics, suite_verdict
from eruptcast.result import Result, Table

_SITE_KEYS = ("name", "metrics", "verdict", "error", "simulated")


def run(config: Config) -> Result:
    """Test every site that can be tested, and log one run. No model is registered."""
    if not config.suite:
        raise UserError("Give suite=FILE: a CSV file with a row for each site, whose columns are keys.")
    suite = Path(config.suite).expanduser().resolve()
    rows = read_suite(suite, config)

    from eruptcast.reporting.suite import suite_summary
    from eruptcast.tracking.store import open_store
    from eruptcast.tracking.suite import log_suite
    from eruptcast.tracking.tracked import how_to_open

    with open_store():  # a store that cannot be reached is refused before the long work
        results = run_suite(rows, config.n_jobs)
    logged = log_suite(config, suite, results)
    verdict, summary, simulated = suite_verdict(results), suite_summary(results), any(x.simulated for x in results)
    data = {
        **logged.identity,
        "verdict": verdict,
        "simulated": simulated,
        "metrics": suite_metrics(results),
        "sites": [{key: getattr(result, key) for key in _SITE_KEYS} for result in results],
        "table": logged.path("tables/sites.csv"),
        "report": logged.path("report.html"),
        "figures": logged.figures(),
    }
    title = suite.name + " (SIMULATED DATA)" * simulated + ", out of sample"
    table = Table(title, list(summary.columns), summary.to_numpy().tolist())
    failures = [f"{result.name}: {result.error}" for result in results if result.error]
    return Result(data, [table, *failures, verdict, how_to_open(logged, config)])
