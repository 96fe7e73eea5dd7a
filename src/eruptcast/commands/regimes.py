"""`regimes`: find a record's regimes in hindsight, replay them causally, and register a model that follows them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from eruptcast.config.compose import with_values
from eruptcast.data.grid import format_time
from eruptcast.data.io.output import check_output, write_table
from eruptcast.data.record import Record, is_simulation, load_record
from eruptcast.errors import UserError
from eruptcast.result import Result, Table
from eruptcast.schema import FullConfig
from eruptcast.studies.regimes.hindsight import Hindsight, agreement, look_back
from eruptcast.studies.regimes.model import Prepared, RegimeModel, prepare
from eruptcast.studies.regimes.replay import Replay, replay
from eruptcast.studies.regimes.signatures import cluster_names, find_signatures, with_signatures
from eruptcast.studies.regimes.simulation import simulated_record

if TYPE_CHECKING:
    from eruptcast.reporting.pages import Section
    from eruptcast.tracking.runs import Run

log = logging.getLogger(__name__)
_TUNED_ON_ALL = "There is no causal replay, as the tuning saw the whole record. validation.test_start=DATE gives one."


@dataclass(frozen=True, eq=False)
class Job:
    record: Record
    streams: pd.DataFrame
    truth: pd.Series | None
    """The state of each row of a simulated record."""
    config: FullConfig
    prepared: Prepared
    start: pd.Timestamp | None
    """Of the causal replay."""
    why_not: str = ""
    """Why there is no replay."""


def plan_job(config: FullConfig) -> Job:
    """Read the record, and refuse what cannot work, before any long work and before a run is opened."""
    if config.output:
        check_output(config.output)
    record, truth = simulated_record(config) if is_simulation(config.site) else (load_record(config), None)
    if record.streams is None:
        raise UserError("Regimes need streams. Give site.streams=FILE or site.waveforms=FOLDER.")
    streams, start = record.streams, config.validation.test_start
    job = partial(Job, record, streams, truth, config)
    prepared = partial(prepare, streams, config, config.regimes)
    wanted = start is not None or config.regimes.mode == "causal"
    if config.regimes.tune and not wanted:
        return job(prepared(), None, _TUNED_ON_ALL)
    present = streams.index[streams.notna().any(axis=1)]
    if not len(present):
        raise UserError("The streams hold no values.")
    start = pd.Timestamp(start or present[len(present) // 2].floor("D"))
    try:
        causal = prepared(before=start)
        if not causal.usable_after(start):
            raise UserError(f"No window with data ends after {format_time(start)}; move validation.test_start earlier.")
        return job(causal, start)
    except UserError as error:
        whole = prepared()  # a fault of the whole record is the one to report
        if wanted:
            raise
        return job(whole, None, f"There is no causal replay. {error}")


def run(config: FullConfig) -> Result:
    job = plan_job(config)

    from eruptcast.tracking.tracked import how_to_open, log_settings, tracked_run

    if config.regimes.tune:
        from eruptcast.tuning.regimes import open_tuning, trial_stages

        with open_tuning(config, job.record, job.start) as search:
            seen = job.streams if job.start is None else job.streams[job.streams.index < job.start]
            search.explore(partial(trial_stages, seen))
            best, sections = search.front[0], search.log_summary()
            tuned = with_values(config, best.params)
            prepared = prepare(job.streams, tuned, tuned.regimes, before=job.start)
            with search.run.child(f"best (trial {best.number:03d})") as tracked:
                log_settings(tracked, tuned, "regimes")
                result = _regimes_in(tracked, replace(job, config=tuned, prepared=prepared), sections)
            search.run.metrics(result.data["metrics"])
            chosen = "Best settings: " + " ".join(f"{key}={value}" for key, value in best.params.items())
            result = Result(result.data | search.result(best), [*result.shown, chosen])
    else:
        with tracked_run("regimes", config, job.record) as tracked:
            result = _regimes_in(tracked, job)
    return Result(result.data, [*result.shown, how_to_open(tracked, config), *filter(None, [job.record.credit])])


def _regimes_in(tracked: "Run", job: Job, tuning: Sequence["Section"] = ()) -> Result:
    """The model is registered last, so a failure leaves no version behind."""
    from eruptcast.reporting.pages import render_study
    from eruptcast.studies.regimes.report import regime_card, regime_sections, verdict
    from eruptcast.tracking.release import example_input, release
    from eruptcast.tracking.tracked import about, log_verdict

    config, record, settings, cutter = job.config, job.record, job.config.regimes, job.prepared.cutter
    windows = job.prepared.windows(config.n_jobs, config.cache)
    study = look_back(windows, cutter, settings, config.seed, n_jobs=config.n_jobs)
    signatures = find_signatures(study)
    regimes = with_signatures(study, signatures, settings.names)
    if unknown := sorted(set(settings.names) - set(signatures.types)):
        log.warning("regimes.names: this record has no type %s.", ", ".join(unknown))
    causal = None if job.start is None else replay(windows, cutter, settings, config.seed, job.start)
    chosen = causal.regimes if causal and settings.mode == "causal" else regimes
    labelled = {"retrospective": settings.mode == "retrospective", "simulated": record.simulated}

    images = _log_evidence(tracked, job, study, regimes, causal)
    tracked.table("tables/signatures.csv", signatures.features)
    tracked.tags(labelled)
    log_verdict(tracked, record, verdict(study))
    sections = [*regime_sections(study, regimes, causal, job.why_not, images), *tuning]
    tracked.text("report.html", render_study(f"Regimes of {record.name}", record, verdict(study), sections))
    metrics = tracked.metrics(_metrics(job, study, causal))
    if config.output:
        write_table(chosen.assign(**labelled), check_output(config.output))

    names = cluster_names(study.map.names, regimes)
    model = RegimeModel(
        job.prepared.preparation,
        study.map,
        names,
        about(record),
        config.n_jobs,
        record.conditions,
        job.prepared.soundness,
    )
    example = example_input(model, job.streams, None, pd.Timestamp(study.map.trained_until))
    card = regime_card(model, record, study)
    version = release(tracked, model, example, f"{record.name}-regimes", card, {"verdict": verdict(study)})

    shown: list[str | Table] = [_table("Regimes (retrospective)", regimes.drop(columns=["cluster", "days"]), record)]
    data: dict[str, Any] = {**tracked.identity, "site": record.name, **labelled}
    data |= {"regimes": _rows(chosen), "causal": None}
    data |= {"background": (causal if causal and chosen is not regimes else study).map.background}
    if causal:
        found = {name: _rows(getattr(causal, name)) for name in ("regimes", "changes", "unfamiliar")}
        data["causal"] = {"start": f"{causal.start:%Y-%m-%dT%H:%M:%SZ}", **found}
        title = f"Changes (causal, by a map fitted before {format_time(causal.start)})"
        shown += [_table(title, causal.changes, record) if len(causal.changes) else f"{title}: none."]
        shown += [f"{len(causal.unfamiliar)} spells of windows were unlike anything in that map's training."]
    data |= {"model_name": version.name, "model_uri": version.uri, "verdict": verdict(study), "metrics": metrics}
    shown += filter(None, [job.why_not, verdict(study), f"Registered {version.uri} as the challenger."])
    return Result(data | {"report": tracked.path("report.html")}, shown)


def _log_evidence(
    tracked: "Run", job: Job, study: Hindsight, regimes: pd.DataFrame, causal: Replay | None
) -> dict[str, bytes]:
    from eruptcast.studies.regimes import figures as draw
    from eruptcast.tracking.evidence import log_figures

    windows = {"time": study.windows.times, "coverage": study.windows.coverage}
    windows |= {name: getattr(study.reading, name) for name in ("cluster", "dominant", "regime")}
    tables = {"retrospective_regimes": regimes, "retrospective_windows": pd.DataFrame(windows), "vote": study.votes}
    figures = {
        "timeline": draw.timeline_figure(job.record, study, regimes, causal),
        "densities": draw.density_figure(job.record, study),
        "map": draw.map_figure(study),
        "vote": draw.vote_figure(study.votes),
    }
    if causal:
        tables |= {f"causal_{name}": getattr(causal, name) for name in ("regimes", "changes", "unfamiliar")}
        figures["causal"] = draw.causal_figure(job.record, causal)
    for name, table in tables.items():
        tracked.table(f"tables/{name}.csv", table.assign(simulated=True) if job.record.simulated else table)
    return log_figures(tracked, job.record, figures)


def _metrics(job: Job, study: Hindsight, causal: Replay | None) -> dict[str, float]:
    metrics = study.metrics | {f"causal/{name}": value for name, value in (causal.metrics if causal else {}).items()}
    if job.truth is not None:
        usable = study.windows.usable
        truth = job.truth.asof(study.windows.times[usable] - study.map.cutter.window / 2)
        metrics["adjusted_rand_index"] = agreement(truth.to_numpy(), study.reading.regime[usable])
    return metrics


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", date_format="iso", date_unit="s")))


def _table(title: str, table: pd.DataFrame, record: Record) -> Table:
    from eruptcast.reporting.pages import cell

    return Table(title + " (SIMULATED DATA)" * record.simulated, list(table), table.map(cell).to_numpy().tolist())
