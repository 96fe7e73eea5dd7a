"""`stress`: robustness studies, each a nested run with a table and a figure."""

import logging
import re

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.data.grid import format_time
from eruptcast.evaluation.job import plan_job
from eruptcast.feature_extraction.preprocessing import scales_for
from eruptcast.feature_extraction.scales import resolve_scales
from eruptcast.forecasting.building import grows_a_forest
from eruptcast.result import Result, Table
from eruptcast.studies.stress.settings import StressConfig
from eruptcast.studies.stress.study import SCORES, Bench, summarise

log = logging.getLogger(__name__)
_WORDS = {
    "training_size": "Training on the cycles of a few eruptions, drawn at random",
    "classifier_count": "The number of classifiers",
    "interval": "The sampling interval",
    "faults": "Faults in the test data, met by a model that was trained on sound data",
}
_WHOLE_CATALOGUE = (
    "At every training size the model still reads all earlier onsets, so the raw consensus is the guide to a site "
    "with few eruptions."
)


def run(config: StressConfig) -> Result:
    job = plan_job(with_values(config, {"validation.name": "holdout"}))
    config, record = job.config, job.record
    for interval in config.stress.intervals or ():
        resolve_scales(config.scales.model_copy(update={"interval": interval}), scales_for(job.streams, config)[1])
    studies = list(dict.fromkeys(config.stress.studies))
    expert = job.plan.expert
    reads_streams = expert.needs.reads_streams and not job.streams.columns.empty
    suits = {"classifier_count": reads_streams and grows_a_forest(expert), "interval": reads_streams}
    if unsuited := [study for study in studies if not suits.get(study, True)]:
        log.info("Leaving out %s, which would change nothing in this model.", " and ".join(unsuited))
        studies = [study for study in studies if study not in unsuited]

    from eruptcast.reporting.pages import Section, render_study
    from eruptcast.studies.stress.figures import stress_figure
    from eruptcast.tracking.evidence import log_figures
    from eruptcast.tracking.tracked import how_to_open, tracked_run

    metrics: dict[str, float] = {}
    figures: dict[str, str] = {}
    tables, sections, shown = {}, [], []
    with tracked_run("stress", config, record) as tracked:
        data, (fold,) = job.prepare()
        bench = Bench(job.streams, data, fold, config, expert)
        for study in studies:
            with tracked.child(study, {"study": study}) as child:
                draws = getattr(bench, study)()
                summary = summarise(draws)
                child.table("draws.csv", draws)
                child.table("summary.csv", summary)
                image = log_figures(child, record, {study: stress_figure(study, summary)})[study]
                found = child.metrics(_flat(summary))
                tables[study] = child.path("summary.csv")
                figures |= child.figures()
            metrics |= tracked.metrics({f"{study}/{key}": value for key, value in found.items()})
            brief = _brief(summary)
            sections.append(Section(_WORDS[study], table=brief, figures={"Means and deviations over draws.": image}))
            shown.append(Table(_WORDS[study], list(brief.columns), brief.to_numpy().tolist()))
        count = len(data.catalogue.between(fold.start))
        period = f"Every case is tested on the {count} eruptions from {format_time(fold.start)} UTC, with no refit."
        if "training_size" in studies and expert.needs.onsets > 1:
            period += f" {_WHOLE_CATALOGUE}"
        tracked.text("report.html", render_study(f"{record.name}: stress tests", record, period, sections))
    data_out = {**tracked.identity, "simulated": record.simulated, "metrics": metrics, "tables": tables}
    return Result(
        data_out | {"figures": figures},
        [*shown, "SIMULATED DATA. " * record.simulated + period, how_to_open(tracked, config)],
    )


def _brief(summary: pd.DataFrame) -> pd.DataFrame:
    """Each score as its mean and deviation in one cell."""
    brief = summary[["case"]].astype(str)
    for name in summary.columns.intersection(SCORES):
        means, deviations = summary[name].map("{:.2f}".format), summary[f"{name}_sd"].map(" ± {:.2f}".format)
        brief[name] = (means + deviations.where(summary[f"{name}_sd"].notna(), "")).where(summary[name].notna(), "-")
    return brief


def _flat(summary: pd.DataFrame) -> dict[str, float]:
    scores = summary.drop(columns="draws").set_index("case").stack()
    return {f"{'_'.join(re.findall(r'[^ %]+', str(case)))}/{name}": value for (case, name), value in scores.items()}
