"""Run a regime study, log it, and register its model."""

import json
import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from eruptcast.data.attribution import write_attribution
from eruptcast.data.grid import format_time
from eruptcast.data.io.output import check_output, write_table
from eruptcast.reporting.pages import Section
from eruptcast.result import Result, Table
from eruptcast.studies.logs import log_report, log_tables, terminal_table
from eruptcast.studies.regimes import figures, report
from eruptcast.studies.regimes.hindsight import Hindsight, agreement, look_back
from eruptcast.studies.regimes.job import RegimeJob
from eruptcast.studies.regimes.model import RegimeModel
from eruptcast.studies.regimes.replay import Replay, replay
from eruptcast.studies.regimes.settings import RegimeConfig, RegimeSettings
from eruptcast.studies.regimes.signatures import cluster_names, find_signatures, with_signatures
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.naming import run_name
from eruptcast.tracking.release import example_input, release
from eruptcast.tracking.runs import Run
from eruptcast.tracking.tracked import about

_CAUSAL_TABLES = ("regimes", "changes", "unfamiliar")

log = logging.getLogger(__name__)


def regimes_run_name(config: RegimeConfig) -> str:
    """The command, and then each setting that is not at its default."""
    usual, given = RegimeSettings().model_dump(mode="json"), config.regimes.model_dump(mode="json", exclude={"names"})
    return run_name(config, ", ".join(["regimes", *(f"{key}={x}" for key, x in given.items() if x != usual[key])]))


def log_regimes(run: Run, job: RegimeJob, tuning: Sequence[Section] = ()) -> Result:
    """The model is registered last, so a failure leaves no version behind."""
    config, record, settings, cutter = job.config, job.record, job.config.regimes, job.prepared.cutter
    windows = job.prepared.windows(config.n_jobs, config.cache)
    study = look_back(windows, cutter, settings, config.seed, n_jobs=config.n_jobs)
    signatures = find_signatures(study, job.prepared.preparation)
    regimes = with_signatures(study, signatures, settings.names)
    if unknown := sorted(set(settings.names) - set(signatures.types)):
        log.warning("regimes.names: this record has no type %s.", ", ".join(unknown))
    delay = record.conditions.delay
    causal = None if job.start is None else replay(windows, cutter, settings, config.seed, job.start, delay)
    chosen = causal if causal and settings.mode == "causal" else study
    table = regimes if chosen is study else chosen.regimes
    labelled = {"retrospective": chosen is study, "simulated": record.simulated}

    run.tags(labelled)
    log_tables(run, record, {"tables/signatures.csv": signatures.features})
    images, verdict = _log_evidence(run, job, study, regimes, causal), report.verdict(study, regimes, causal)
    sections = [*report.regime_sections(study, regimes, causal, job.why_not, images), *tuning]
    data = log_report(run, record, "regimes", verdict, sections, subject=report.subject(study), terms=report.TERMS)
    data |= labelled | {"regimes": _rows(table), "causal": None, "background": chosen.map.background}
    data["metrics"] = run.metrics(_metrics(job, study, causal))
    if config.output:
        write_table(table.assign(**labelled), output := check_output(config.output))
        write_attribution(output, record.credit)

    names = cluster_names(study.map.names, regimes)
    site, soundness = record.conditions, job.prepared.soundness
    model = RegimeModel(job.prepared.preparation, study.map, names, about(record), config.n_jobs, site, soundness)
    example = example_input(model, job.streams, None, pd.Timestamp(study.map.trained_until))
    card = report.regime_card(model, record, verdict)
    version = release(run, model, example, f"{record.name}-regimes", card, {"verdict": verdict})

    shown: list[str | Table] = [terminal_table("Regimes in hindsight", report.for_reading(regimes), record)]
    if causal:
        found = {name: _rows(getattr(causal, name)) for name in _CAUSAL_TABLES}
        data["causal"] = {"start": f"{causal.start:%Y-%m-%dT%H:%M:%SZ}", **found}
        title, changes = (
            f"Changes, by a map fitted before {format_time(causal.start)}",
            report.for_reading(causal.changes),
        )
        shown += [terminal_table(title, changes, record) if len(changes) else f"{title}: none."]
        shown += [report.unfamiliar_words(causal)]
    shown += filter(None, [job.why_not, verdict, f"Registered {version.uri} as the challenger."])
    return Result(data | {"model_name": version.name, "model_uri": version.uri}, shown)


def _log_evidence(
    run: Run, job: RegimeJob, study: Hindsight, regimes: pd.DataFrame, causal: Replay | None
) -> dict[str, bytes]:
    windows = {"time": study.windows.times, "coverage": study.windows.coverage}
    windows |= {name: getattr(study.reading, name) for name in ("cluster", "dominant", "regime")}
    tables = {"retrospective_regimes": regimes, "retrospective_windows": pd.DataFrame(windows), "vote": study.votes}
    drawn = {
        "timeline": figures.timeline_figure(job.record, study, regimes, causal),
        "densities": figures.density_figure(job.record, study),
        "map": figures.map_figure(study),
        "vote": figures.vote_figure(study.votes),
    }
    if causal:
        tables |= {f"causal_{name}": getattr(causal, name) for name in _CAUSAL_TABLES}
        drawn["causal"] = figures.causal_figure(job.record, causal)
    log_tables(run, job.record, {f"tables/{name}.csv": table for name, table in tables.items()})
    return log_figures(run, job.record, drawn)


def _metrics(job: RegimeJob, study: Hindsight, causal: Replay | None) -> dict[str, float]:
    metrics = study.metrics | {f"causal/{name}": value for name, value in (causal.metrics if causal else {}).items()}
    if job.truth is not None:
        usable = study.windows.usable
        truth = job.truth.asof(study.windows.times[usable] - study.map.cutter.window / 2)
        metrics["adjusted_rand_index"] = agreement(truth.to_numpy(), study.reading.regime[usable])
    return metrics


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", date_format="iso", date_unit="s")))
