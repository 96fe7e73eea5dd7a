import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import requests

import eruptcast
from eruptcast.tracking.registry import artifact_location, find_version, register
from eruptcast.tracking.runs import open_run
from eruptcast.tracking.store import open_store
from tests.support.processes import answers, free_port, running, wait_until
from tests.support.sites import QUICK, SMALL_SITE


def another_version(**tags):
    """The same model and evidence, registered again."""
    with open_store() as store:
        first = find_version(store, "models:/kilauea/1")
        run = open_run(store, first.run_id)
        logged = store.client.get_run(first.run_id).outputs.model_outputs[0].model_id
        return register(run, f"models:/{logged}", "kilauea", "", first.tags | tags).uri


def test_promotions_overrides_and_rollbacks_are_on_record(kilauea, cli):
    assert "no champion" in cli("predict", "model_uri=models:/kilauea@champion", "output=p.csv", exit_code=2)
    assert cli("promote", f"model_uri={kilauea['model_uri']}")["champion"] == 1
    assert "no earlier champion" in cli("rollback", exit_code=2)
    another_version()
    assert cli("promote")["champion"] == 2

    other = another_version(horizon="12h")
    refusal = cli("promote", f"model_uri={other}", exit_code=1)
    assert (refusal["promoted"], refusal["champion"]) == (False, 2) and "its horizon is 12h" in refusal["reasons"][0]
    assert "reason" in cli("promote", "promote.override=true", exit_code=2)
    assert cli("promote", "promote.override=true", "promote.reason=a longer view, as asked")["champion"] == 3

    assert [cli("rollback")["champion"] for _ in range(2)] == [2, 1]
    history = cli("models")["models"][0]["history"]
    assert [move["action"] for move in history] == ["promote", "promote", "override", "rollback", "rollback"]
    assert (history[2]["reason"], history[2]["failed_gates"]) == ("a longer view, as asked", ["like the champion"])


def test_a_model_of_noise_is_refused(cli):
    noise = ["site.simulation.precursor_strength=0", "site.simulation.repose_variation=1"]
    trained = cli("train", *SMALL_SITE, *QUICK, *noise)
    refusal = cli("promote", f"model_uri={trained['model_uri']}", exit_code=1)
    assert refusal["champion"] is None and any(reason.startswith("null test: p = ") for reason in refusal["reasons"])
    assert trained["simulated"] and "SIMULATED DATA" in Path(trained["report"]).read_text()


def test_a_damaged_model_cannot_be_promoted_even_by_override(kilauea, cli):
    with open_store() as store:
        path = Path(artifact_location(store, "models:/kilauea/1").removeprefix("file://"), "data/forecaster/model.json")
    assert Path.cwd() in path.parents
    manifest = json.loads(path.read_text())
    manifest["parameters"]["hybrid"]["intercept"] += 1
    path.write_text(json.dumps(manifest))
    refusal = cli("promote", "promote.override=true", "promote.reason=hurry", exit_code=1)
    assert refusal["reasons"][0].startswith("loads and reproduces")


def test_the_champion_of_a_moved_store_is_served_over_http(kilauea, kilauea_site, cli, tmp_path, data, monkeypatch):
    cli("promote")
    moved = tmp_path / "moved"
    shutil.move(tmp_path / "mlruns", moved / "mlruns")
    monkeypatch.chdir(moved)
    streams = pd.read_csv(data / "kilauea_2018/streams.csv")
    streams.iloc[6000:6100, 1:] = np.nan  # an outage over an onset keeps its rows, to carry the `eruption` flag
    streams = streams.drop(streams.index[5990:6000])
    streams.to_csv("gappy.csv", index=False)
    cli("predict", "model_uri=models:/kilauea@champion", "site.streams=gappy.csv", kilauea_site[1], "output=p.parquet")
    expected = pd.read_parquet("p.parquet")
    times = pd.to_datetime(streams["time"], utc=True)
    onsets = eruptcast.read_eruptions(data / "kilauea_2018/eruptions.csv").onsets
    frame = streams.assign(eruption=times.isin(onsets.floor("10min")).astype(int))
    hawaii = frame.assign(time=times.dt.tz_convert("Pacific/Honolulu").map(pd.Timestamp.isoformat))

    url = f"http://127.0.0.1:{(port := free_port())}"
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/kilauea@champion", "-p", port]
    with running([*serve, "--env-manager", "local"], moved, MLFLOW_TRACKING_URI="sqlite:///mlruns/mlflow.db") as server:
        wait_until(lambda: answers(f"{url}/ping"), server)

        def post(**request):
            return requests.post(f"{url}/invocations", timeout=200, **request)

        naive = frame.assign(time=times.dt.tz_localize(None)).to_csv(index=False)
        for answer in (
            post(
                json={"dataframe_split": json.loads(hawaii.to_json(orient="split", index=False, double_precision=15))}
            ),
            post(data=naive, headers={"Content-Type": "text/csv"}),
        ):
            assert answer.ok and "NaN" not in answer.text, answer.text
            served = pd.DataFrame(answer.json()["predictions"])
            assert list(served["status"]) == list(expected["status"]) and "low_coverage" in set(served["status"])
            assert list(pd.to_datetime(served["time"])) == list(expected["time"])
            np.testing.assert_allclose(served["probability"].astype(float), expected["probability"], rtol=1e-9)
        records = frame.tail(400).to_dict("records")
        records[5]["quake_count"] = None
        assert len(post(json={"dataframe_records": records, "params": {"latest": True}}).json()["predictions"]) == 1
        for wrong, words in ((frame.drop(columns="eruption"), "eruption"), (frame[::3], "a row every 30min")):
            refusal = post(json={"dataframe_records": wrong.tail(300).to_dict("records")})
            assert refusal.status_code == 400 and words in refusal.json()["message"]
