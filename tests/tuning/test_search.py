"""The search itself, with objectives that cost nothing."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pytest

from eruptcast.config.compose import with_values
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.schema import compose_config
from eruptcast.tuning import scheduler, study
from eruptcast.tuning.search import open_search
from tests.support.processes import free_port, process, wait_until
from tests.support.sweeps import runs_of, trial_runs

BASE = compose_config(["site.simulation.length=5d", "sweep.space.model.n_features={low:1,high:30,step:1}", "n_jobs=1"])
RECORD = load_record(BASE)


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("search"))
        yield


def distance(config):
    for _ in range(3):
        yield {"error": abs(config.model.n_features - 10), "size": config.model.n_features}


def searching(name, *, record=RECORD, goals=None, fixed=None, unused=(), **keys):
    config = with_values(BASE, {f"sweep.{key}": value for key, value in (keys | {"name": name}).items()})
    return open_search(
        "test", config, record, config.sweep, goals or {"error": "minimize"}, fixed=fixed or {}, unused=unused
    )


def explore(name, score=distance, **keys):
    with searching(name, **keys) as search:
        search.explore(lambda config: partial(score, config))
        return search.result(search.front[0]), search.study.trials()


def test_every_outcome_is_on_record_in_the_study_and_in_mlflow():
    def score(config):
        if config.model.n_features == 11:
            raise UserError("That cannot be.")
        yield from distance(config) if config.model.n_features != 12 else [1 / 0]

    space = {"model.n_features": [9, 11, 12, 30, 10, 8], "scales.window": ["2d"]}
    result, trials = explore("outcomes", score, space=space, sampler="grid", trials=4, prune_after=1)
    assert [trial.outcome for trial in trials] == ["complete", "skipped", "failed", "pruned", "complete"]
    assert result["best_params"] == {"model.n_features": 10, "scales.window": "2d"}
    runs = trial_runs(result)
    assert [run.info.status for run in runs] == ["FINISHED", "FINISHED", "FAILED", "FINISHED", "FINISHED"]
    assert runs[1].data.tags["reason"] == "That cannot be."
    assert runs[0].data.params == {"model.n_features": "9", "scales.window": "2d"}
    assert runs[0].data.metrics.items() >= {"inner/error": 1, "param/scales.window_hours": 48}.items()
    assert "inner/error" not in runs[3].data.metrics and trials[3].curve == (20,)
    assert not any({"error", "size"} & set(run.data.metrics) for run in runs)
    assert optuna.load_study(study_name=result["study"], storage=result["storage"]).best_params == result["best_params"]


def stall_at_the_third_trial(name):
    begun = []

    def score(config):
        begun.append(config)
        if len(begun) == 3:
            Path(name).touch()
            time.sleep(600)
        yield from distance(config)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    explore(name, score, trials=5)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_a_stopped_search_loses_one_trial_and_goes_on_as_it_would_have(how):
    script = f"from tests.tuning.test_search import *; stall_at_the_third_trial({how.name!r})"
    paths = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
    with process(sys.executable, "-c", script, env=os.environ | {"PYTHONPATH": paths}) as first:
        wait_until(lambda: Path(how.name).exists() or first.poll() is not None)
        first.send_signal(how)
        assert first.wait() == -how
    result, trials = explore(how.name, trials=5)
    assert [trial.outcome for trial in trials] == [*["complete"] * 2, "lost", *["complete"] * 3]
    _, unbroken = explore(f"unbroken-{how.name}", trials=5)
    assert [trial.params for trial in trials if trial.outcome != "lost"] == [trial.params for trial in unbroken]
    assert [run.info.status == "KILLED" for run in trial_runs(result)] == [trial.outcome == "lost" for trial in trials]
    assert "RUNNING" not in {run.info.status for run in runs_of(result["experiment_id"])}


def test_a_trial_of_another_machine_is_taken_over_once_its_heartbeat_stops(monkeypatch):
    with searching("silent") as search:
        search.study.ask({"model.n_features": 7}).set_user_attr("owner", "elsewhere 1 1")
        search.study.fail_abandoned()
        assert [trial.outcome for trial in search.study.trials()] == ["running"]
    monkeypatch.setattr(study, "GRACE_SECONDS", 1)
    result, _ = explore("silent", trials=1)
    assert (result["trials_lost"], result["best_params"]) == (1, {"model.n_features": 7})


def test_a_trial_that_outlasts_the_grace_period_is_kept_by_its_heartbeat(monkeypatch):
    def slow(config):
        time.sleep(3.5)
        yield from distance(config)

    monkeypatch.setattr(study, "GRACE_SECONDS", 2)
    monkeypatch.setattr(study, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(scheduler, "_POLL_SECONDS", 0.2)
    monkeypatch.setattr(scheduler, "task_slots", lambda n_jobs: 2)  # the idle slot looks for abandoned trials
    assert [trial.outcome for trial in explore("slow", slow, trials=1)[1]] == ["complete"]


def test_a_trial_that_a_killed_process_left_waiting_runs_once():
    with searching("waiting", space={"model.n_features": [1, 2]}) as search:
        search.study.optuna.enqueue_trial({"model.n_features": 2})
    _, trials = explore("waiting", space={"model.n_features": [1, 2]})
    assert [trial.params["model.n_features"] for trial in trials] == [2, 1]


def test_two_searches_at_once_share_one_study():
    with ThreadPoolExecutor(2) as pool:
        (one, trials), (other, _) = pool.map(lambda _: explore("shared", trials=8), range(2))
    assert one == other
    assert len({trial.params["model.n_features"] for trial in trials}) == len(trials) == len(trial_runs(one)) == 8


def test_changed_data_or_space_is_refused_and_other_settings_are_another_study():
    first, _ = explore("guarded", trials=1)
    with pytest.raises(UserError, match=r"the streams.*sweep\.name=NEW"):
        explore("guarded", record=replace(RECORD, streams=RECORD.streams.iloc[:-1]))
    with pytest.raises(UserError, match="the eruptions"):
        explore("guarded", record=replace(RECORD, catalogue=RECORD.catalogue.of(["2000-03-02"])))
    with pytest.raises(UserError, match="unobserved periods"):
        explore("guarded", record=replace(RECORD, catalogue=replace(RECORD.catalogue, unobserved=np.array([[0, 1]]))))
    with pytest.raises(UserError, match=r"the space \(model\.n_features\)"):
        explore("guarded", space={"model.n_features": [1, 2]})
    assert explore("guarded", trials=1, fixed={"k": 2})[0]["study"] != first["study"]
    longer, _ = explore("guarded", trials=2)
    assert (longer["run_id"], longer["trials_complete"]) == (first["run_id"], 2)


def test_a_study_carries_on_without_a_key_that_its_model_never_used():
    explore("narrowed", space={"model.n_features": [1, 2], "scales.window": ["2d"]}, trials=1)
    _, trials = explore("narrowed", space={"model.n_features": [1, 2]}, unused=["scales.window"])
    assert sorted(trial.params["model.n_features"] for trial in trials) == [1, 2]


def test_two_goals_give_a_front_and_its_figure():
    goals = {"error": "minimize", "size": "minimize"}
    with searching("front", goals=goals, space={"model.n_features": [2, 9, 14]}) as search:
        search.explore(lambda config: partial(distance, config))
        search.log_summary()
        assert [trial.params["model.n_features"] for trial in search.front] == [9, 2]
        assert Path(search.run.path("figures/pareto_front.png")).exists()


def test_a_space_with_nothing_possible_is_refused_with_the_reason():
    with pytest.raises(UserError, match="2 x Its error is not defined"):
        explore("hopeless", lambda config: [{"error": float("nan")}], space={"model.n_features": [1, 2]})


@pytest.mark.parametrize("url", ["postgresql://me:HUNTER@127.0.0.1:{}/x", "postgresql://me:a@HUNTER@127.0.0.1:{}/x"])
def test_a_bad_storage_is_refused_without_its_password(url):
    with pytest.raises(UserError, match="storage") as refusal:
        explore("unreachable", storage=url.format(free_port()))
    assert "HUNTER" not in str(refusal.value)
