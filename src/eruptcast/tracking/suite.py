"""Log a benchmark: one run, with one table and one figure across its sites."""

import json
from collections.abc import Sequence
from pathlib import Path

from eruptcast.config.core import Config
from eruptcast.data.record import Record
from eruptcast.evaluation.suite import SiteResult, suite_metrics, suite_table, suite_verdict
from eruptcast.reporting.suite import suite_figure, suite_report
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.naming import run_name
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import log_verdict, tracked_run


def log_suite(config: Config, suite: Path, results: Sequence[SiteResult]) -> Run:
    """The run goes in the experiment `benchmark NAME`, after the suite's file, and is named by its settings."""
    credits = " ".join(dict.fromkeys(result.credit for result in results if result.credit)) or None
    record = Record(f"benchmark {suite.stem}", None, None, any(x.simulated for x in results), credit=credits)
    name = run_name(config)
    with tracked_run("benchmark", config, record, name) as run:
        run.params({"suite": str(suite)})
        run.text("suite.csv", suite.read_text(encoding="utf-8-sig"))
        for result in results:
            for part, digest in result.digests.items():
                run.digest(f"{result.name}/{part}", digest, result.name)
        skills = {f"site/{x.name}/brier_skill": x.metrics["brier_skill"] for x in results if x.counts}
        run.metrics(suite_metrics(results) | skills)
        log_verdict(run, record, suite_verdict(results))
        run.table("tables/sites.csv", suite_table(results))
        run.text("site_metrics.json", json.dumps({x.name: x.metrics for x in results}, indent=1, ensure_ascii=False))
        images = log_figures(run, record, {"sites": suite_figure(results)})
        run.text("report.html", suite_report(f"{suite.name}: {name}", record, results, images))
    return run
