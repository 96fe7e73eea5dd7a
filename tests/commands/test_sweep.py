import contextlib
import json
from pathlib import Path

import pandas as pd
import pytest

import eruptcast
from eruptcast.config.compose import with_values
from eruptcast.evaluation.job import plan_job
from eruptcast.schema import compose_config
from eruptcast.tuning.plan import plan_sweep
from eruptcast.tuning.report import sweep_verdict
from eruptcast.tuning.settings import SweepSettings
from eruptcast.tuning.trials import Trial
from eruptcast.tuning.winner import choose
from tests.support.pages import assert_reads_well
from tests.support.sweeps import SMALL, runs_of, trial_runs

SWEEP = [*SMALL, "sweep.space.scales.window=[6h,12h,15min]", "sweep.space.scales.horizon=[6h,18h]", "n_jobs=2"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    with contextlib.chdir(folder):
        return folder, eruptcast.sweep(*SWEEP)


@pytest.fixture
def result(swept, monkeypatch):
    monkeypatch.chdir(swept[0])
    return swept[1]


def test_the_best_inner_trial_wins_and_impossible_ones_are_skipped(result):
    trials = pd.read_csv(result["trials"])
    assert (result["trials_complete"], result["trials_skipped"], len(trial_runs(result))) == (4, 2, 6)
    assert trials.loc[trials["outcome"] == "skipped", "reason"].str.contains("scales.window=15min").all()
    best = trials.loc[trials["brier_skill"].idxmax()]
    assert result["best_params"] == best[["scales.window", "scales.horizon"]].to_dict()
    assert result["metrics"]["inner/winner/brier_skill"] == pytest.approx(best["brier_skill"])


def test_the_parent_run_holds_the_metrics_the_figures_and_both_figures_of_skill(result):
    (parent,) = (run for run in runs_of(result["experiment_id"]) if "mlflow.parentRunId" not in run.data.tags)
    assert (parent.info.run_id, parent.info.status) == (result["run_id"], "FINISHED")
    assert {"brier_skill", "auc", "winners_tested", "shared/lead"} <= set(parent.data.metrics)
    assert parent.data.metrics.items() <= result["metrics"].items()
    report = Path(result["report"])
    assert json.loads(report.with_name("metrics.json").read_text()) == result["metrics"]
    figures = {path.stem for path in report.parent.glob("figures/*.png")}
    assert figures == {"history", "importance", "parallel_coordinates", "window_by_horizon", "inner_and_test"}
    for key in ("inner/winner", "inner/default", "shared/winner", "shared/default"):
        assert f"{result['metrics'][f'{key}/brier_skill']:.3f}" in report.read_text()


def test_the_report_opens_with_its_finding_fits_a_phone_and_prints_whole(result, page):
    assert_reads_well(page, Path(result["report"]))
    text = page.inner_text("body")
    assert text.index(result["verdict"]) < text.index("begins in the next") < text.index("The end of the record, which")


def test_only_the_tested_winner_has_plain_scores_and_no_run_shows_them_beside_other_settings(result):
    runs = runs_of(result["experiment_id"])
    scored = {run.info.run_id: run.data for run in runs if {"auc", "brier_skill"} & set(run.data.metrics)}
    assert set(scored) == {result["run_id"], result["winner_run_id"]}
    parent, winner = scored[result["run_id"]], scored[result["winner_run_id"]]
    assert {key: value for key, value in parent.params.items() if not key.startswith("sweep.")}.items() <= (
        winner.params.items()
    )
    for key, value in result["best_params"].items():
        assert parent.tags[f"winner.{key}"] == winner.params[key] == value
        assert f"{key} = {value}" in parent.tags["mlflow.note.content"]


def test_an_extension_marks_the_new_winner_and_the_superseded_one(cli):
    keys = [*SMALL, "sweep.space.scales.horizon=[2h,18h]", "sweep.sampler=grid", "n_jobs=1"]
    first, second = (cli("sweep", *keys, f"sweep.trials={count}") for count in (1, 2))
    runs = {run.info.run_id: run for run in runs_of(first["experiment_id"])}
    marks = [(run.info.run_name, run.data.tags["role"]) for run in (runs[x["winner_run_id"]] for x in (first, second))]
    assert marks == [("superseded winner (trial 0)", "superseded winner"), ("winner (trial 1)", "winner")]
    parent = runs[first["run_id"]]
    assert parent.info.run_name.endswith("horizon=18h") and parent.data.tags["winner.scales.horizon"] == "18h"
    assert parent.data.metrics["brier_skill"] == second["metrics"]["brier_skill"] != first["metrics"]["brier_skill"]
    assert (parent.data.tags["sweep.trials"], parent.data.metrics["winners_tested"]) == ("2", 2)


def test_no_output_of_a_multirun_holds_the_storages_password(cli):
    printed = str(cli("sweep", "--multirun", "--cfg", "seed=1,2", "sweep.storage=postgresql://me:HUNTER@127.0.0.1/x"))
    assert "HUNTER" not in printed and printed.count("postgresql://me:***@127.0.0.1/x") == 4


def test_the_saved_config_gives_train_the_registered_winner(result):
    job = plan_job(compose_config(["n_jobs=1"], Path(result["config"]).parent))
    assert with_values(job.config, result["best_params"]) == job.config
    tested = pd.read_parquet(result["forecast"])
    assert tested["time"].min() >= pd.Timestamp(result["test_start"])
    pd.testing.assert_series_equal(job.backtest().forecast["probability"], tested["probability"])
    assert len(eruptcast.load_forecaster(result["model_uri"]).predict(job.streams, job.catalogue.onsets))


def test_running_it_again_tests_and_registers_nothing(result):
    before = len(runs_of(result["experiment_id"]))
    again = eruptcast.sweep(*SWEEP, "output=best")
    assert again == result | {"config": "best/config.yaml"}
    assert len(runs_of(result["experiment_id"])) == before
    assert Path(again["config"]).read_text() == Path(result["config"]).read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["sweep.space.scales.windw=[6h]"], "Did you mean scales.window"),
        (["sweep.space.scales.window=[6h,soon]"], "not a duration"),
        (["sweep.space.seed.x=[1]"], "seed"),
        (["sweep.space.seed=[1,2]"], "cannot search seed"),
        (["sweep.space.validation.test_start=[2000-04-01]"], "cannot search validation.test_start"),
        (["sweep.space.model.n_features={low:1,high:9}", "sweep.sampler=grid"], "needs a list"),
        (["sweep.space.scales.window=[49d]"], "Set a later validation.test_start"),
        (["sweep.space.scales.horizon=[26d]"], "could not be tested"),
        (["model=boosting", "sweep.space.model.max_dept=[2,3]"], "Did you mean model.max_depth"),
        (["sweep.objective=auc_latched"], "brier_skill"),
    ],
)
def test_mistakes_are_refused_before_a_run_is_opened(cli, keys, message):
    assert message in cli("sweep", *SMALL, *keys, exit_code=2)
    assert not Path("mlruns").exists()


def test_the_tables_own_interval_is_not_searched_twice():
    assert plan_sweep(compose_config([*SMALL, "sweep=time_scales"])).config.sweep.space["scales.interval"] == (
        "10min",
        "30min",
    )


def test_a_catalogue_alone_can_be_swept():
    onsets = pd.Timestamp("2020-01-01") + pd.to_timedelta([50 * n + n * n % 11 for n in range(30)], unit="h")
    keys = [f"site.eruptions={[f'{onset:%Y-%m-%dT%H:%MZ}' for onset in onsets]}", "model=renewal"]
    plan = plan_sweep(compose_config([*keys, "sweep.space.scales.step=[1h,3h]"]))
    *_, scores = plan.trial(with_values(plan.config, {"scales.step": "3h"}))()
    assert scores["brier_skill"] > 0.5


@pytest.mark.parametrize(("limit", "winner"), [(1, 0), (0.3, 1), (0.05, 2)])
def test_the_winner_keeps_within_the_limit_on_time_in_alert(limit, winner):
    pairs = [("complete", 0.5, 0.4), ("complete", 0.4, 0.3), ("complete", 0.1, 0.1), ("pruned", 0.9, 0.01)]
    trials = [Trial(n, {}, kind, {"skill": a, "time_in_alert": b}) for n, (kind, a, b) in enumerate(pairs)]
    assert choose(trials, "skill", limit).number == winner


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "Tuning helped"),
        ({"shared/lead_low": -0.1}, "no difference"),
        ({"shared/lead_low": -0.2, "shared/lead_high": -0.1}, "did harm"),
        ({"n_test_eruptions": 2}, "too few"),
        ({"horizon_hours/winner": 12}, "an easier question"),
        ({"winners_tested": 2}, "optimistic"),
    ],
)
def test_the_verdict_claims_no_more_than_the_test_shows(changes, words):
    skills = ("inner/winner/brier_skill", "shared/winner/brier_skill", "shared/default/brier_skill")
    metrics = dict.fromkeys((*skills, "shared/lead", "shared/lead_low", "shared/lead_high"), 0.1)
    metrics |= {"n_test_eruptions": 9, "winners_tested": 1, "horizon_hours/winner": 6, "horizon_hours/default": 6}
    assert words in sweep_verdict({"verdict": "Skilful."}, metrics | changes, SweepSettings())
    doubted = {"verdict": "Not to be trusted.", "warnings": {"leak": "The streams show the onsets early."}}
    assert sweep_verdict(doubted, metrics | changes, SweepSettings()).startswith("Not to be trusted.")
