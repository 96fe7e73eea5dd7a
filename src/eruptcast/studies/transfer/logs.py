"""Log the evidence of a transfer study, and register pooled models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.checking import with_values
from eruptcast.data.record import Record
from eruptcast.evaluation.gates import warning_tags
from eruptcast.evaluation.rows import scored_rows
from eruptcast.parallel import progress
from eruptcast.reporting.scores import calibration_figure, ppv_figure, roc_figure
from eruptcast.result import Result
from eruptcast.studies.logs import log_report, log_tables, terminal_table
from eruptcast.studies.transfer import report, tables
from eruptcast.studies.transfer.figures import site_figure, size_figure, timelines_figure
from eruptcast.studies.transfer.model import PooledForecaster
from eruptcast.studies.transfer.plan import TransferPlan
from eruptcast.studies.transfer.scores import PoolEvidence, evaluate_study, flat_metrics, pool_warnings
from eruptcast.studies.transfer.settings import TransferConfig
from eruptcast.studies.transfer.sites import PoolSite
from eruptcast.studies.transfer.study import CHOSEN, TransferStudy, run_study
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.metrics import log_metrics
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.release import example_input, release
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import about, how_to_open, log_record, tracked_run

_FOLD_METRICS = ("brier_skill", "auc", "p_value", "n_test_eruptions")


def log_transfer(
    run: Run, record: Record, sites: Sequence[PoolSite], plan: TransferPlan, config: TransferConfig
) -> Result:
    """Run the study, log it, and register the model of the whole pool."""
    for site in sites:
        listed = config.transfer.sites.get(site.name)
        log_record(
            run, site.record, str((listed and (listed.streams or listed.waveforms)) or site.name), f"{site.name}/"
        )
    study = run_study(plan, n_jobs=config.n_jobs)
    warnings = pool_warnings(sites, plan)
    evidence = evaluate_study(study, warnings, n_bootstrap=config.validation.n_bootstrap, n_jobs=config.n_jobs)
    main = evidence[study.main]
    known = about(record) | {"pool": record.name, "verdict": main.whole.verdict, "warnings": warnings}

    run.tags({"retrospective": True})
    sections = report.transfer_sections(study, evidence, _log_evidence(run, record, study, evidence))
    verdict, subject = f"{main.whole.verdict} {report.pooling_finding(study, evidence)}", report.subject(study)
    data = log_report(run, record, "transfer between volcanoes", verdict, sections, subject=subject, terms=report.TERMS)
    data["metrics"] = log_metrics(run, flat_metrics(study, evidence))
    for name, withheld in progress(study.withheld[study.main].items(), "logging volcanoes"):
        with run.child(f"without {name}", {"withheld": name}) as child:
            if own := main.sites.get(name):  # a volcano is a fold, and must not outrank a whole test
                child.metrics({f"fold/{key}": own.metrics[key] for key in _FOLD_METRICS})
                child.tags({"verdict": own.verdict})
            log_model(child, study.forecaster(withheld, **known), name=f"without {name}")

    # The example is the shortest stretch of a source that holds a baseline and a forecast.
    volcano = min((plan.volcanoes[source] for source in study.final.sources), key=lambda one: one.rows[0])
    streams = volcano.data.history.clean.loc[: volcano.data.times[volcano.rows[0]] + plan.scales.step]
    data |= _release(run, record, study.forecaster(study.final, **known), streams)
    data |= {"retrospective": True, "forecast": run.path("forecast.parquet"), "table": run.path("tables/sites.csv")}
    shown = [
        terminal_table(f"{record.name}, AUC at each volcano", tables.site_table(study, evidence), record),
        terminal_table(f"{record.name}, over its volcanoes", tables.pool_table(study, evidence), record),
    ]
    return Result(data, [*shown, subject, verdict])


def bind_and_register(pooled: PooledForecaster, record: Record, config: TransferConfig) -> Result:
    """Freeze a pooled model's scaling on a new site's baseline, and register it under that site's name."""
    assert record.streams is not None
    record = replace(record, simulated=record.simulated or pooled.about["simulated"])
    model = pooled.bind(record.streams, record.catalogue, conditions=record.conditions, **about(record))
    config = with_values(config, model.lineage.settings.model_dump(mode="json", exclude={"site"}))
    with tracked_run("transfer", config, record, "pooled model, bound") as run:
        run.tags({"pooled_model": config.model_uri, "retrospective": True})
        data = {"metrics": run.metrics({"n_local_eruptions": model.n_local_eruptions}), "simulated": record.simulated}
        data |= {**run.identity, **_release(run, record, model, record.streams), "calibration": model.calibration}
    shown = [
        f"Registered {data['model_uri']}, with its scaling frozen on the baseline of {record.name}.",
        f"Its probability is {model.calibration}, and it has not been tested there.",
        *["It comes from SIMULATED DATA, and says nothing about a real site."] * record.simulated,
    ]
    return Result(data, [*shown, how_to_open(run, config)])


def _log_evidence(
    run: Run, record: Record, study: TransferStudy, evidence: Mapping[str, PoolEvidence]
) -> dict[str, bytes]:
    main, forecast = evidence[study.main], _stacked(study.tables[study.main])
    logged = {
        "forecast.parquet": forecast,
        "data/sites.csv": tables.record_table(study, main),
        "tables/sites.csv": tables.site_scores(evidence),
        "tables/eruptions.csv": main.whole.outcomes,
        "tables/pool_size.csv": study.curve,
    }
    if others := [_stacked(study.tables[name]).assign(forecast=name) for name in evidence if name != study.main]:
        logged["other_forecasts.parquet"] = pd.concat(others, ignore_index=True)
    if CHOSEN in study.withheld:
        logged["tables/chosen_sources.csv"] = tables.choice_table(study)
    log_tables(run, record, logged)
    for pool, curve in study.curve.groupby("pool"):
        means = curve.groupby("n_sources")["auc"].mean()
        run.series(f"pool_size/{pool}/auc", means, means.index)
    scored = scored_rows(forecast)
    intervals = pd.DataFrame([own.metrics for own in main.sites.values()], columns=["auc_low", "auc_high"])
    figures = {
        "volcanoes": site_figure(tables.site_aucs(study, evidence), intervals),
        "timelines": timelines_figure(study),
        "pool_size": size_figure(study.curve, study.plan.transfer.pool),
        "roc": roc_figure(scored, main.whole.metrics),
        "calibration": calibration_figure(scored),
        "ppv": ppv_figure(scored),
    }
    return log_figures(run, record, figures)


def _release(run: Run, record: Record, model: PooledForecaster, streams: pd.DataFrame) -> dict[str, str]:
    tags = {
        "model": "pooled",
        "horizon": format_duration(model.scales.horizon),
        "validation": "leave_volcano_out",
        "retrospective": True,
        "verdict": f"At withheld volcanoes: {model.about['verdict']}",
        "calibration": model.calibration,
        **(warning_tags(model.about["warnings"]) if "warnings" in model.about else {}),
    }
    example = example_input(model, streams, None, streams.index[-1])
    version = release(run, model, example, record.name, report.pooled_card(model, record), tags)
    return {"model_name": version.name, "model_uri": version.uri}


def _stacked(by_site: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    parts = [table.assign(site=site, fold=fold) for fold, (site, table) in enumerate(by_site.items())]
    return pd.concat(parts, ignore_index=True)
