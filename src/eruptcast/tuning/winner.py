"""End a sweep: score its winner once on the test period beside the untuned default, register it, and report."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from eruptcast.config.compose import with_values
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.job import Job, plan_job
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.files import replacing
from eruptcast.parallel import start_task
from eruptcast.reporting.pages import Section, render_study
from eruptcast.reporting.report import comparison
from eruptcast.result import Result, Table
from eruptcast.tracking.evidence import evidence_table, log_figures
from eruptcast.tracking.resuming import close_children
from eruptcast.tracking.runs import Run, open_run
from eruptcast.tracking.tracked import how_to_open, log_record, log_settings, log_verdict
from eruptcast.tracking.training import train_in
from eruptcast.tuning.comparison import compare
from eruptcast.tuning.figures import shown
from eruptcast.tuning.objective import TIME_IN_ALERT
from eruptcast.tuning.plan import TRAINING_KEYS, Plan
from eruptcast.tuning.report import inner_and_test_figure, side_by_side, sweep_method, sweep_verdict
from eruptcast.tuning.search import Search
from eruptcast.tuning.space import Trial
from eruptcast.tuning.trials import evaluate

log = logging.getLogger(__name__)
_SAVED = "best/config.yaml"


def conclude(search: Search, plan: Plan) -> Result:
    run, settings, record = search.run, plan.config.sweep, plan.default.record
    with search.ledger.alone("concluding"):
        best = choose(search.ledger.trials(), settings.objective, settings.max_time_in_alert)
        config = with_values(plan.config, best.params)
        job = plan_job(config, plan.record_for(config))
        tested = search.ledger.recall("tested") or {}
        outcome = tested.get(str(best.number))
        if outcome is None or outcome["parent"] != run.run_id:
            outcome = tested[str(best.number)] = _test(run, plan, best, job)
            search.ledger.remember("tested", tested)
        metrics = run.metrics(outcome["metrics"] | {"winners_tested": len(tested)})
        verdict = f"{outcome['verdict']} {sweep_verdict(metrics, settings)}"
        run.tags({"best_trial": best.number, "model_uri": outcome["model_uri"]})
        log_verdict(run, record, verdict)
        saved = _save_config(run, job)
        run.text("report.html", _report(search, plan, best, metrics, verdict))
    data = {
        **search.result(best),
        **{key: outcome[key] for key in ("site", "simulated", "retrospective", "model_name", "model_uri")},
        "winner_run_id": outcome["run_id"],
        "test_start": plan.periods.test_start.isoformat(),
        "verdict": verdict,
        "metrics": metrics,
        "config": saved,
        "trials": run.path("trials.csv"),
        "forecast": open_run(run.store, outcome["run_id"]).path("forecast.parquet"),
        "report": run.path("report.html"),
    }
    sides = side_by_side(metrics, settings)
    lines: list[str | Table] = [
        f"Trial {best.number} won: {' '.join(f'{key}={shown(value)}' for key, value in best.params.items())}",
        evidence_table(metrics, record),
        Table("Inner folds and the test period", list(sides.columns), sides.to_numpy().tolist()),
        verdict,
        f"Registered {data['model_uri']}. `eruptcast train --config-dir {Path(saved).parent}` trains it again.",
        how_to_open(run, config),
    ]
    return Result(data, [*lines, *filter(None, [record.credit])])


def choose(trials: list[Trial], objective: str, max_time_in_alert: float) -> Trial:
    """The most skilful complete trial within the limit on time in alert, or else the nearest to that limit."""
    complete = [trial for trial in trials if trial.outcome == "complete"]
    best = min(complete, key=lambda t: (max(0, t.scores[TIME_IN_ALERT] - max_time_in_alert), -t.scores[objective]))
    if best.scores[TIME_IN_ALERT] > max_time_in_alert:
        log.warning("No trial keeps within sweep.max_time_in_alert; the one that is least in alert wins.")
    return best


def _test(parent: Run, plan: Plan, best: Trial, job: Job) -> dict[str, Any]:
    """The winner is registered last, so an interruption leaves no version behind."""
    for role in ("default", "winner"):
        close_children(parent, "role", role)
    log.info("Testing trial %d and the untuned default", best.number)
    with parent.child("untuned default", {"role": "default"}) as run:
        log_settings(run, plan.default.config)
        inner = start_task(partial(evaluate, plan.trial(plan.config), plan.goals, [])).result()
        default = plan.default.backtest().table
        run.table("forecast.parquet", default.assign(simulated=True) if job.record.simulated else default)
        run.metrics({f"test/{name}": value for name, value in quick_metrics(default).items()})
    with parent.child(f"winner (trial {best.number})", {"role": "winner"}) as run:
        log_settings(run, job.config)
        log_record(run, job.record, str(job.config.site.streams or job.config.site.waveforms or job.record.name))
        trained = train_in(run, job)
    winner, draws = pd.read_parquet(trained["forecast"]), job.config.validation.n_bootstrap
    groups = {
        "shared": compare(winner, default, job.catalogue.onsets, n_bootstrap=draws, seed=job.config.seed),
        "inner/winner": {name: value for name, value in best.scores.items() if name != "seconds"},
        "inner/default": inner.stages[-1] if inner.outcome == "complete" else {},
        "horizon_hours": {
            side: one.config.scales.horizon / HOUR
            for side, one in (("winner", job), ("default", plan.default))
            if one.config.scales.horizon
        },
    }
    added = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
    return trained | {"metrics": trained["metrics"] | added, "parent": parent.run_id}


def _save_config(run: Run, job: Job) -> str:
    text = yaml.safe_dump(job.config.model_dump(mode="json", include=TRAINING_KEYS), sort_keys=False)
    run.text(_SAVED, text)
    if job.config.output is None:
        return run.path(_SAVED)
    path = job.config.output / "config.yaml"
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return str(path)


def _report(search: Search, plan: Plan, best: Trial, metrics: dict[str, float], verdict: str) -> str:
    settings, record = plan.config.sweep, plan.default.record
    images = log_figures(search.run, record, {"inner_and_test": inner_and_test_figure(metrics, settings)})
    chosen = pd.DataFrame({"Key": list(best.params), "Value": [shown(value) for value in best.params.values()]})
    sections = [
        Section(
            "Inner folds and the test period",
            "The best of many trials is partly the luckiest, so expect its test figure, not its inner one. Brackets "
            "hold 95% intervals from resampling whole eruption cycles.",
            side_by_side(metrics, settings),
            {"The figure that chose the winner, and the one that tests it.": images["inner_and_test"]},
        ),
        Section("The winner", f"Trial {best.number}. Its nested run holds the full report of its backtest.", chosen),
        Section("The winner against the baselines", "On all of its own test times.", comparison(metrics)),
        *search.log_summary(),
        Section("How it was tested", sweep_method(plan.periods, settings)),
    ]
    return render_study(f"Sweep of {record.name}", record, verdict, sections)
