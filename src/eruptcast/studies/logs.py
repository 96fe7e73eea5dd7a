"""What every study logs and shows, with simulated data labelled as such."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from eruptcast.data.record import Record
from eruptcast.reporting.pages import Section, cell, render_study
from eruptcast.result import Table
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import log_verdict


def log_tables(run: Run, record: Record, tables: Mapping[str, pd.DataFrame]) -> None:
    """Log each table under its file name."""
    for name, table in tables.items():
        run.table(name, table.assign(simulated=True) if record.simulated else table)


def log_report(
    run: Run, record: Record, title: str, verdict: str, sections: Sequence[Section], **page: Any
) -> dict[str, Any]:
    """Log the verdict and `report.html`, with a ``subject`` and ``terms``. Returns what every study's result holds."""
    log_verdict(run, record, verdict)
    run.text("report.html", render_study(f"{record.name}: {title}", record, verdict, sections, **page))
    found = {"site": record.name, "simulated": record.simulated, "verdict": verdict, "report": run.path("report.html")}
    return run.identity | found


def terminal_table(title: str, table: pd.DataFrame, record: Record) -> Table:
    """A report's table as the terminal shows it."""
    return Table(title + " (SIMULATED DATA)" * record.simulated, list(table), table.map(cell).to_numpy().tolist())
