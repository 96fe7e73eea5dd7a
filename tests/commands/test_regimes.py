import runpy
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from eruptcast.data.io.output import write_table
from eruptcast.data.record import Record
from eruptcast.schema import compose_config
from eruptcast.studies.regimes.hindsight import look_back
from eruptcast.studies.regimes.job import plan_regimes
from eruptcast.studies.regimes.replay import replay
from eruptcast.studies.regimes.signatures import find_signatures
from tests.support.pages import assert_reads_well
from tests.support.tremor import day, steps

SMALL = ("site.simulation.length=150d", "site.simulation.interval=10min", "n_jobs=1")
QUICK = ("features.calculators=minimal", "regimes.n_seeds=2", "n_jobs=1")


def saved(streams, path):
    write_table(streams.reset_index(), path)
    return f"site.streams={path}"


def test_the_pipeline_finds_the_simulated_regimes_and_says_that_they_are_simulated(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[2] / "pipelines" / "regimes.py")["main"](list(SMALL))
    assert capsys.readouterr().out.startswith("SIMULATED DATA. Retrospective: ")
    (run,) = MlflowClient(f"sqlite:///{tmp_path}/mlruns/mlflow.db").search_runs(["1"])
    assert run.data.metrics["adjusted_rand_index"] >= 0.9
    assert (run.data.params["regimes.k"], run.data.tags["retrospective"]) == ("5", "true")


def test_a_model_is_registered_promoted_and_monitored(cli, tmp_path, page):
    site = saved(steps((25, 50), (15, 150), (35, 50), (10, 3000)), tmp_path / "own.csv"), "site.name=own"
    names = "regimes.names={B: '<b>$gas$'}"
    result = cli("regimes", *site, *QUICK, names, "site.end=2020-03-10", "output=found.csv")
    assert [(row["start"], row["cluster"], row["name"]) for row in result["regimes"]] == [
        ("2020-01-01T00:00:00Z", 0, "background"),
        ("2020-01-26T00:00:00Z", 1, "<b>$gas$"),
        ("2020-02-10T00:00:00Z", 0, "background"),
    ]
    assert result["model_uri"] == "models:/own-regimes/1"
    assert pd.read_csv("found.csv")["retrospective"].tolist() == [True] * 3
    report = Path(result["report"]).read_text()
    assert (report.count("<img"), "<b>$gas" in report, "&lt;b&gt;$gas" in report) == (5, False, True)
    assert_reads_well(page, report)
    assert page.locator(".lead").inner_text().startswith("Retrospective: 3 regimes, with 2 changes of cluster.")
    assert not any("_" in text for text in page.locator("th, td").all_inner_texts())

    assert cli("promote", f"model_uri={result['model_uri']}")["promoted"]
    watch = ("monitor", site[0], "model_uri=models:/own-regimes@champion", "monitor.once=true", "n_jobs=1")
    assert cli(*watch, "monitor.now=2020-03-12")["latest"]["regime"] == "background"
    later = cli(*watch, "monitor.now=2020-03-25")
    assert later["latest"]["regime"] == "unfamiliar"
    assert [event["kind"] for event in later["events"]] == ["alert_opened", "regime", "regime"]


def test_a_written_table_gets_the_records_credit(cli, tmp_path, monkeypatch):
    record = Record("credited", steps((20, 50)), None, credit="Measured by an observatory.")
    monkeypatch.setattr("eruptcast.studies.regimes.job.load_record", lambda config: record)
    result = cli("regimes", "site.streams=unread.csv", *QUICK, "output=found.csv")
    assert (tmp_path / "found.csv.attribution.txt").read_text() == "Measured by an observatory.\n"
    run = MlflowClient(result["tracking_uri"]).get_run(result["run_id"])
    assert run.info.run_name == "regimes, n_seeds=2, calculators=minimal"


def test_tuning_chooses_the_band_that_has_regimes_from_the_past_alone(cli, tmp_path):
    telling, flat = steps((15, 50), (15, 150), (20, 50), (20, 150)), steps((70, 50), seed=1)
    site = saved(pd.DataFrame({"low": flat["rsam"], "high": telling["rsam"]}), tmp_path / "bands.csv")
    space = "sweep.space.regimes={window: [12h], map_size: [4], k: [4], bandwidth: [2d]}"
    result = cli("regimes", site, *QUICK, space, "regimes.tune=true", "regimes.mode=causal", "sweep.trials=2")
    assert (result["trials_complete"], result["best_params"]["regimes.streams"]) == (2, "high")
    assert not result["retrospective"]
    assert [row["start"] for row in result["regimes"]] == ["2020-02-05T00:00:00Z", "2020-02-20T00:00:00Z"]
    children = MlflowClient(result["tracking_uri"]).search_runs(
        [result["experiment_id"]], f"tags.mlflow.parentRunId = '{result['run_id']}'"
    )
    scores = [{key.removeprefix("inner/"): x for key, x in run.data.metrics.items()} for run in children]
    assert sorted(one["n_windows"] for one in scores) == [70, 70, 140]
    assert all({"quantisation_error", "topographic_error", "stability"} <= set(one) for one in scores)


@pytest.mark.parametrize(
    ("days", "key", "message"),
    [
        (8, "seed=0", "The record is too short for these settings"),
        (20, "regimes.mode=causal", "The record before 2020-01-11 00:00 is too short"),
        (40, "validation.test_start=2021-01-01", "move validation.test_start earlier"),
        (40, "regimes.min_length=30d", "two regimes of 30d"),
    ],
)
def test_a_short_record_is_refused_before_a_run_is_opened(cli, tmp_path, days, key, message):
    assert message in cli("regimes", saved(steps((days, 50)), tmp_path / "short.csv"), key, exit_code=2)
    assert not (tmp_path / "mlruns").exists()


def test_a_record_too_short_to_halve_has_no_replay(tmp_path):
    job = plan_regimes(compose_config([saved(steps((20, 50)), tmp_path / "short.csv")]))
    assert job.start is None
    assert "no causal replay" in job.why_not
    assert job.prepared.usable_after(day(0)) == 40


def test_st_helens_changes_regime_with_its_unrest(data):
    job = plan_regimes(compose_config([f"site.streams={data}/st_helens_2004/SHW_seismic_data.csv"]))
    windows, cutter, settings = job.prepared.windows(n_jobs=1), job.prepared.cutter, job.config.regimes
    study, unrest = look_back(windows, cutter, settings, 0, n_jobs=1), pd.Timestamp("2004-09-23", tz="UTC")
    last = study.regimes.iloc[-1]
    assert unrest <= last["start"] <= unrest + pd.Timedelta(days=5)
    assert last["cluster"] == study.regimes["cluster"].max()
    junk = (job.streams["rsam"] > 1e6).resample("12h", label="right").min().reindex(windows.times, fill_value=False)
    assert junk.sum() > 20
    assert (study.reading.regime[junk.to_numpy(bool)] == -1).all()
    assert "lower standard deviation of log RSAM" in find_signatures(study, job.prepared.preparation).words[-1]
    causal = replay(windows, cutter, settings, 0, job.start)
    assert causal.unfamiliar["days"].iloc[-1] == causal.regimes["days"].iloc[-1] > 60
    change = causal.changes.iloc[-1]
    assert unrest <= change["began"] < change["flagged"] <= unrest + pd.Timedelta(days=5)
