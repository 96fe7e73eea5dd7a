"""Backtest a forecaster inside a run, log the evidence, and register the model."""

from concurrent.futures import Future
from functools import partial
from typing import Any

from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.job import Job
from eruptcast.parallel import in_background
from eruptcast.tracking.evidence import log_backtest, log_quality
from eruptcast.tracking.release import release_forecaster
from eruptcast.tracking.runs import Run


def train_in(tracked: Run, job: Job, started: Future[Backtest] | None = None) -> dict[str, Any]:
    """All of `train` inside an open run. The model is registered last, so a failure leaves no version behind."""
    started = started or in_background(partial(job.backtest, final=True))
    quality = log_quality(tracked, job.record, job.config)
    backtest = started.result()
    evidence = backtest.evidence
    forecaster, metrics = log_backtest(tracked, job.record, job.config, backtest, evidence, quality)
    version = release_forecaster(tracked, job.record, job.config, forecaster, job.streams, backtest, evidence)
    return {
        **tracked.identity,
        "site": job.record.name,
        "simulated": job.record.simulated,
        "retrospective": backtest.retrospective,
        "model_name": version.name,
        "model_uri": version.uri,
        "verdict": evidence.verdict,
        "warnings": dict(evidence.warnings),
        "metrics": metrics,
        "forecast": tracked.path("forecast.parquet"),
        "report": tracked.path("report.html"),
        "figures": tracked.figures(),
    }
