import json
import shutil
import sys

import numpy as np
import pandas as pd
import requests

import eruptcast
from tests.support.processes import answers, free_port, running, wait_until
from tests.support.trained import make_champion


def test_the_champion_of_a_moved_store_is_served_over_http(geyser, geyser_files, cli, tmp_path, monkeypatch):
    moved = tmp_path / "moved"
    shutil.move(tmp_path / "mlruns", moved / "mlruns")
    monkeypatch.chdir(moved)
    make_champion()
    streams = pd.read_csv(geyser_files / "streams.csv")
    onsets = eruptcast.read_eruptions(geyser_files / "eruptions.csv").onsets
    row = pd.to_datetime(streams["time"]).searchsorted(onsets[-3])
    streams.iloc[row - 50 : row + 50, 1:] = np.nan  # an outage over an onset keeps its rows, to carry the flag
    streams = streams.drop(streams.index[row - 60 : row - 50])
    streams.to_csv("gappy.csv", index=False)
    site = ["site.streams=gappy.csv", f"site.eruptions={geyser_files}/eruptions.csv"]
    cli("predict", "model_uri=models:/geyser@champion", *site, "output=p.parquet")
    expected = pd.read_parquet("p.parquet")
    times = pd.to_datetime(streams["time"], utc=True)
    frame = streams.assign(eruption=times.isin(onsets.floor("10min")).astype(int))
    hawaii = frame.assign(time=times.dt.tz_convert("Pacific/Honolulu").map(pd.Timestamp.isoformat))

    url = f"http://127.0.0.1:{(port := free_port())}"
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/geyser@champion", "-p", port]
    with running([*serve, "--env-manager", "local"], moved, MLFLOW_TRACKING_URI="sqlite:///mlruns/mlflow.db") as server:
        wait_until(lambda: answers(f"{url}/ping"), server)

        def post(**request):
            return requests.post(f"{url}/invocations", timeout=200, **request)

        def records(rows, **more):
            return post(json={"dataframe_records": json.loads(rows.to_json(orient="records")), **more})

        naive = frame.assign(time=times.dt.tz_localize(None)).to_csv(index=False)
        for answer in (
            post(
                json={"dataframe_split": json.loads(hawaii.to_json(orient="split", index=False, double_precision=15))}
            ),
            post(data=naive, headers={"Content-Type": "text/csv"}),
        ):
            assert answer.ok and "NaN" not in answer.text, answer.text
            served = pd.DataFrame(answer.json()["predictions"])
            assert list(served["status"]) == list(expected["status"]) and served["status"].nunique() > 1
            assert list(pd.to_datetime(served["time"])) == list(expected["time"])
            np.testing.assert_allclose(served["probability"].astype(float), expected["probability"], rtol=1e-6)
        assert len(records(frame.tail(400), params={"latest": True}).json()["predictions"]) == 1
        for wrong, words in ((frame.drop(columns="eruption"), "eruption"), (frame[::3], "a row every 30")):
            refusal = records(wrong.tail(300))
            assert refusal.status_code == 400 and words in refusal.json()["message"], refusal.text
