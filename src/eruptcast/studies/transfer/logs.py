"""Log the evidence of a transfer study, and register pooled models."""

from collections.abc import Mapping, Sequence

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.data.record import Record
from eruptcast.evaluation.rows import scored_rows
from eruptcast.parallel import progress
from eruptcast.reporting.scores import calibration_figure, ppv_figure, roc_figure
from eruptcast.studies.transfer.figures import site_figure, size_figure, timelines_figure
from eruptcast.studies.transfer.model import PooledForecaster
from eruptcast.studies.transfer.report import choice_table, pooled_card, record_table, render_transfer, site_aucs
from eruptcast.studies.transfer.scores import PoolEvidence, flat_metrics, site_scores
from eruptcast.studies.transfer.settings import TransferConfig
from eruptcast.studies.transfer.sites import Site
from eruptcast.studies.transfer.study import CHOSEN, Study
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.registry import Version
from eruptcast.tracking.release import example_input, release
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import log_record, log_verdict


def log_sites(run: Run, sites: Sequence[Site], config: TransferConfig) -> None:
    for site in sites:
        listed = config.transfer.sites.get(site.name)
        source = listed and (listed.streams or listed.waveforms)
        log_record(run, site.record, str(source or site.name), f"{site.name}/")


def log_study(run: Run, record: Record, study: Study, evidence: Mapping[str, PoolEvidence]) -> dict[str, float]:
    """Returns the metrics as MLflow holds them."""
    main = evidence[study.main]
    table = _stacked(study.tables[study.main], record)
    others = [_stacked(study.tables[name], record).assign(forecast=name) for name in evidence if name != study.main]
    run.tags({"retrospective": True})
    log_verdict(run, record, main.whole.verdict)
    run.table("forecast.parquet", table)
    if others:
        run.table("other_forecasts.parquet", pd.concat(others, ignore_index=True))
    run.table("data/sites.csv", record_table(study))
    run.table("tables/sites.csv", site_scores(evidence))
    run.table("tables/eruptions.csv", main.whole.outcomes)
    if CHOSEN in study.withheld:
        run.table("tables/chosen_sources.csv", choice_table(study))

    scored = scored_rows(table)
    intervals = pd.DataFrame([own.metrics for own in main.sites.values()], columns=["auc_low", "auc_high"])
    figures = {
        "volcanoes": site_figure(site_aucs(study, evidence), intervals),
        "timelines": timelines_figure(study),
        "roc": roc_figure(scored, main.whole.metrics),
        "calibration": calibration_figure(scored),
        "ppv": ppv_figure(scored),
    }
    if len(study.curve):
        run.table("tables/pool_size.csv", study.curve)
        figures["pool_size"] = size_figure(study.curve, study.plan.transfer.pool)
    run.text("report.html", render_transfer(study, evidence, record, log_figures(run, record, figures)))

    for site, model in progress(study.withheld[study.main].items(), "logging volcanoes"):
        with run.child(f"without {site}", {"withheld": site}) as child:
            if own := main.sites.get(site):
                child.metrics(own.metrics)
                child.tags({"verdict": own.verdict})
            log_model(child, study.forecaster(model, **_about(record, main.whole.verdict)))
    return run.metrics(flat_metrics(study, evidence))


def release_pool(run: Run, record: Record, study: Study, verdict: str) -> Version:
    """The example is the shortest stretch of a source that holds a baseline and a forecast."""
    volcano = min((study.plan.volcanoes[source] for source in study.final.sources), key=lambda one: one.rows[0])
    model = study.forecaster(study.final, **_about(record, verdict))
    end = volcano.data.times[volcano.rows[0]] + model.scales.step
    return release_pooled(run, record, model, volcano.data.history.clean.loc[:end])


def release_pooled(run: Run, record: Record, model: PooledForecaster, streams: pd.DataFrame) -> Version:
    tags = {
        "model": "pooled",
        "horizon": format_duration(model.scales.horizon),
        "validation": "leave_volcano_out",
        "retrospective": True,
        "simulated": model.about["simulated"],
        "verdict": f"At withheld volcanoes: {model.about['verdict']}",
        "calibration": model.calibration,
    }
    example = example_input(model, streams, None, streams.index[-1])
    return release(run, model, example, record.name, pooled_card(model, record), tags)


def _about(record: Record, verdict: str) -> dict[str, object]:
    return {"site": record.name, "pool": record.name, "simulated": record.simulated, "recipe": None, "verdict": verdict}


def _stacked(tables: Mapping[str, pd.DataFrame], record: Record) -> pd.DataFrame:
    """A volcano is a fold."""
    parts = [table.assign(site=site, fold=fold) for fold, (site, table) in enumerate(tables.items())]
    stacked = pd.concat(parts, ignore_index=True)
    return stacked.assign(simulated=True) if record.simulated else stacked
