from pathlib import Path

import pandas as pd

from eruptcast.tracking.features import FEATURES, training_features
from eruptcast.tracking.runs import open_run, start_run
from eruptcast.tracking.store import open_store


def test_a_rerun_agrees_registers_nothing_and_stores_no_second_matrix(geyser, cli):
    with open_store() as store:
        fold = store.client.search_runs([geyser["experiment_id"]], "tags.fold = '2'")[0].info.run_id
    again = cli("reproduce", f"run_id={fold}")
    assert again["original_run_id"] == geyser["run_id"] != again["run_id"] and again["metrics"] == geyser["metrics"]
    assert (again["data_changed"], again["code_changed"], again["metrics_agree"]) == (False, False, True)
    assert [one["aliases"] for one in cli("models")["models"][0]["versions"]] == [["challenger"]]
    (only,) = Path("mlruns").rglob(FEATURES)
    with open_store() as store:
        kept = training_features(open_run(store, again["run_id"]))
    pd.testing.assert_frame_equal(kept, pd.read_parquet(only).set_index("time"))


def test_a_rerun_names_the_data_and_code_that_changed(geyser, geyser_files, cli):
    with open_store() as store:
        store.client.set_tag(geyser["run_id"], "eruptcast.code_digest", "0123")
    pd.read_csv(geyser_files / "eruptions.csv")[:-4].to_csv("revised.csv", index=False)
    again = cli("reproduce", f"run_id={geyser['run_id']}", "site.eruptions=revised.csv")
    assert (again["data_changed"], again["code_changed"], again["metrics_agree"]) == (True, True, False)
    assert "differs for eruptions." in again["verdict"] and "(0123)" in again["verdict"]
    assert again["changed_metrics"]["n_test_eruptions"][0] == geyser["metrics"]["n_test_eruptions"]


def test_runs_that_cannot_be_rerun_are_refused(geyser, cli):
    with open_store() as store, start_run(store, "geyser", "monitor", {"command": "monitor"}) as run:
        pass
    assert "no config.yaml" in cli("reproduce", f"run_id={run.run_id}", exit_code=2)
    assert "has no run 12ab" in cli("reproduce", "run_id=12ab", exit_code=2)
    assert "run_id=RUN" in cli("reproduce", exit_code=2)
