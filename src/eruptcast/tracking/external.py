"""Log the evidence of another tool's forecast."""

from pathlib import Path
from typing import Any

from eruptcast.config.base import format_duration
from eruptcast.data.io.options import Reading
from eruptcast.data.record import Record
from eruptcast.evaluation.external import ScoredForecast
from eruptcast.reporting.report import external_report
from eruptcast.tracking.evidence import log_scores
from eruptcast.tracking.runs import Run


def log_external(run: Run, record: Record, scored: ScoredForecast, reading: Reading) -> dict[str, Any]:
    """Log what `train` would, less the model. Returns the command's result."""
    run.params({"forecast": reading.origin, "forecast_step": format_duration(scored.scales.step)})
    run.tags({"retrospective": False})
    run.dataset("forecast", scored.forecast.set_index("time")[["probability"]], reading.origin)
    metrics, images = log_scores(run, record, scored.forecast, scored.evidence, scored.catalogue, scored.scales)
    run.text("report.html", external_report(Path(reading.origin).name, record, scored, reading, images))
    return {
        **run.identity,
        "site": record.name,
        "simulated": record.simulated,
        "verdict": scored.evidence.verdict,
        "metrics": metrics,
        "notes": list(scored.notes),
        "forecast": run.path("forecast.parquet"),
        "report": run.path("report.html"),
        "figures": run.figures(),
    }
