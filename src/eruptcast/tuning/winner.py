"""End a sweep: score its winner once on the test period beside the untuned default, register it, and report."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from eruptcast.config.compose import with_values
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.comparison import compare_forecasts
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.job import Job
from eruptcast.evaluation.onsets import RENEWAL, onset_metrics
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.files import replacing
from eruptcast.forecasting.table import OK, QUANTILES
from eruptcast.parallel import start_task
from eruptcast.result import Result, Table
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.evidence import evidence_table
from eruptcast.tracking.metrics import log_metrics
from eruptcast.tracking.resuming import close_children, rename
from eruptcast.tracking.runs import Run, open_run
from eruptcast.tracking.tracked import how_to_open, log_record, log_settings
from eruptcast.tracking.training import train_in
from eruptcast.tuning.figures import shown_value
from eruptcast.tuning.objective import PINBALL_SKILL, TIME_IN_ALERT
from eruptcast.tuning.plan import TRAINING_KEYS, SweepPlan
from eruptcast.tuning.report import log_report, side_by_side, sweep_verdict
from eruptcast.tuning.search import Search
from eruptcast.tuning.settings import SweepConfig
from eruptcast.tuning.trials import Trial, evaluate

log = logging.getLogger(__name__)
_SAVED = "best/config.yaml"


def conclude(search: Search, plan: SweepPlan) -> Result:
    """A trial that has won before is not tested or registered again."""
    run, study, settings, record = search.run, search.study, plan.config.sweep, plan.default.record
    with study.alone("concluding"):
        best = choose(study.trials(), settings.objective, settings.max_time_in_alert)
        job = plan.job(with_values(plan.config, best.params))
        tested = study.optuna.user_attrs.get("tested", {})
        outcome = tested.get(str(best.number))
        if outcome is None or outcome["parent"] != run.run_id:
            outcome = tested[str(best.number)] = _test(run, plan, best, job)
            study.optuna.set_user_attr("tested", tested)
        _mark_winners(run, tested, best)
        search.show_winner(best)
        metrics = log_metrics(run, outcome["metrics"] | {"winners_tested": len(tested)})
        columns = ("winners_tested", "shared/lead", f"inner/winner/{settings.objective}")
        run.metrics({key: metrics[key] for key in columns if key in metrics})
        verdict = sweep_verdict(outcome, metrics, settings)
        run.tags({"model_uri": outcome["model_uri"], "winner_run_id": outcome["run_id"]})
        saved = _save_config(run, job)
        log_report(search, plan, best, metrics, verdict)
    data = {
        **search.result(best),
        **{key: outcome[key] for key in ("site", "simulated", "retrospective", "model_name", "model_uri")},
        "winner_run_id": outcome["run_id"],
        "test_start": plan.test_start.isoformat(),
        "verdict": verdict,
        "metrics": metrics,
        "config": saved,
        "trials": run.path("trials.csv"),
        "forecast": open_run(run.store, outcome["run_id"]).path("forecast.parquet"),
        "report": run.path("report.html"),
    }
    sides = side_by_side(metrics, settings)
    lines: list[str | Table] = [
        f"Trial {best.number} won: {' '.join(f'{key}={shown_value(value)}' for key, value in best.params.items())}",
        evidence_table(metrics, record),
        Table("Inner folds and the test period", list(sides.columns), sides.to_numpy().tolist()),
        verdict,
        f"Registered {data['model_uri']}. `eruptcast train --config-dir {Path(saved).parent}` trains it again.",
        how_to_open(run, plan.config),
    ]
    return Result(data, [*lines, *filter(None, [record.credit])])


def choose(trials: list[Trial], objective: str, max_time_in_alert: float) -> Trial:
    """The most skilful complete trial within the limit on time in alert, or else the nearest to that limit."""
    complete = [trial for trial in trials if trial.outcome == "complete"]
    best = min(complete, key=lambda t: (max(0, t.scores[TIME_IN_ALERT] - max_time_in_alert), -t.scores[objective]))
    if best.scores[TIME_IN_ALERT] > max_time_in_alert:
        log.warning("No trial keeps within sweep.max_time_in_alert; the one that is least in alert wins.")
    return best


def _test(parent: Run, plan: SweepPlan, best: Trial, job: Job) -> dict[str, Any]:
    """The winner is registered last, so an interruption leaves no version behind."""
    close_children(parent, "role", ("default", "winner"))
    log.info("Testing trial %d and the untuned default", best.number)
    with parent.child(f"untuned default (beside trial {best.number})", {"role": "default"}) as run:
        log_settings(run, plan.default.config)
        inner = start_task(partial(evaluate, plan.trial(plan.config), plan.goals)).result()
        default = plan.default.backtest()
        table = default.forecast
        run.table("forecast.parquet", table.assign(simulated=True) if job.record.simulated else table)
        run.metrics({f"test/{name}": x for name, x in quick_metrics(table).items() if name in ("brier_skill", "auc")})
    with parent.child(f"winner (trial {best.number})", {"role": "winner"}) as run:
        log_settings(run, job.config)
        log_record(run, job.record, str(job.config.site.streams or job.config.site.waveforms or job.record.name))
        trained = train_in(run, job)
    groups = {
        "inner/winner": {name: value for name, value in best.scores.items() if name != "seconds"},
        "inner/default": inner.stages[-1] if inner.stages else {},
        "horizon_hours": {
            side: one.config.scales.horizon / HOUR
            for side, one in (("winner", job), ("default", plan.default))
            if one.config.scales.horizon
        },
    }
    groups |= _compare(pd.read_parquet(trained["forecast"]), default, job.config)
    added = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
    return trained | {"metrics": trained["metrics"] | added, "parent": parent.run_id}


def _compare(winner: pd.DataFrame, default: Backtest, config: SweepConfig) -> dict[str, dict[str, float]]:
    """Groups of metrics on the times that both share. `shared/pinball_skill` is the winner's against the default."""
    draws: dict[str, Any] = {"n_bootstrap": config.validation.n_bootstrap, "seed": config.seed}
    pair = compare_forecasts(winner, default.forecast, default.catalogue.onsets, across_horizons=True, **draws)
    if pair is None:
        return {}
    lead = {"lead": pair.lead, "lead_low": pair.lead_low, "lead_high": pair.lead_high, "n_forecasts": pair.n_times}
    groups = {"shared": lead, "shared/winner": pair.first, "shared/default": pair.second}
    if config.sweep.objective == PINBALL_SKILL:
        first, second = (_timed(table, pair.running_lead.index) for table in (winner, default.forecast))
        against_default = first.assign(**{RENEWAL + name: second[name] for name in QUANTILES})
        for group, table in {"shared/winner": first, "shared/default": second, "shared": against_default}.items():
            found = onset_metrics(table, default.catalogue, default.scales, **draws)
            names = [PINBALL_SKILL + end for end in ("", "_low", "_high")]
            groups[group] |= {name: found[f"onset_{name}"] for name in names if f"onset_{name}" in found}
    return groups


def _timed(table: pd.DataFrame, times: pd.Index) -> pd.DataFrame:
    """The rows at some scored times, with the renewal baseline's quantiles wherever the model gave none."""
    rows = table[table["time"].isin(times)].reset_index(drop=True)
    return rows.assign(status=OK, **{name: rows[name].fillna(rows[RENEWAL + name]) for name in QUANTILES})


def _mark_winners(parent: Run, tested: dict[str, Any], best: Trial) -> None:
    for number, outcome in tested.items():
        if outcome["parent"] == parent.run_id:
            run = open_run(parent.store, outcome["run_id"])
            role = "winner" if int(number) == best.number else "superseded winner"
            run.tags({"role": role})
            rename(run, f"{role} (trial {number})")


def _save_config(run: Run, job: Job) -> str:
    text = yaml.safe_dump(mask_secrets(job.config.model_dump(mode="json", include=TRAINING_KEYS)), sort_keys=False)
    run.text(_SAVED, text)
    if job.config.output is None:
        return run.path(_SAVED)
    path = job.config.output / "config.yaml"
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return str(path)
