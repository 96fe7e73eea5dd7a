"""Run the stress studies, each as a nested run with a table and a figure."""

import re
from collections.abc import Sequence

import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.reporting.pages import Section
from eruptcast.result import Result
from eruptcast.studies.logs import log_report, log_tables, terminal_table
from eruptcast.studies.stress import report
from eruptcast.studies.stress.figures import curve_figure, faults_figure
from eruptcast.studies.stress.study import StressTest, summarise
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.metrics import log_metrics
from eruptcast.tracking.runs import Run


def log_stress(run: Run, test: StressTest, studies: Sequence[str]) -> Result:
    """The run's columns are a few under `stress/`, and a series for each curve. `metrics.json` holds every score."""
    record, summaries, tables, figures, sections, shown = test.job.record, {}, {}, {}, [], []
    headline, scores = {"stress/brier_skill": test.reference.metrics["brier_skill"]}, {}
    for study in studies:
        with run.child(report.HEADINGS[study].lower(), {"study": study}) as child:
            draws = getattr(test, study)()
            summary = summaries[study] = summarise(draws)
            log_tables(child, record, {"draws.csv": draws, "summary.csv": summary})
            figure = faults_figure(summary) if study == "faults" else curve_figure(study, summary, report.VARIED[study])
            image = log_figures(child, record, {study: figure})[study]
            tables[study], figures[study] = child.path("summary.csv"), child.figures()[study]
        if study == "faults":
            headline["stress/worst_fault_brier_skill"] = summary["brier_skill"].iloc[1:].min()
        else:
            _log_curves(run, study, summary)
        for (case, name), value in summary.drop(columns="draws").set_index("case").stack().items():
            scores[f"{study}/{'_'.join(re.findall(r'[^ %]+', str(case)))}/{name}"] = value
        table, text = report.summary_table(study, summary), f"{report.finding(study, summary)} "
        caption = {"Means over the draws, with bars of one standard deviation.": image}
        sections.append(Section(report.HEADINGS[study], text + report.method(study, test), table, caption))
        shown.append(terminal_table(report.HEADINGS[study], table, record))
    verdict, subject = report.verdict(test, summaries), report.subject(test)
    data = log_report(run, record, "stress tests", verdict, sections, subject=subject, terms=report.TERMS)
    metrics = log_metrics(run, run.metrics(headline) | scores)
    return Result(data | {"metrics": metrics, "tables": tables, "figures": figures}, [*shown, subject, verdict])


def _log_curves(run: Run, study: str, summary: pd.DataFrame) -> None:
    """The step is the number of eruptions or classifiers, or the interval in seconds."""
    steps = (
        [int(parse_duration(x).total_seconds()) for x in summary["case"]] if study == "interval" else summary["case"]
    )
    for name in summary.columns.intersection(["brier_skill", "auc", "auc_consensus"]):
        run.series(f"{study}/{name}", summary[name], steps)
