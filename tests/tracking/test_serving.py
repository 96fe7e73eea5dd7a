import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.exceptions import MlflowException
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import eruptcast
from eruptcast.tracking.registry import artifact_location
from eruptcast.tracking.store import open_store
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
            np.testing.assert_allclose(served["probability"].astype(float), expected["probability"], rtol=1e-9)
        assert len(records(frame.tail(400), params={"latest": True}).json()["predictions"]) == 1
        apart = frame.tail(4).assign(time=[f"{year}-01-01T00:00Z" for year in (2001, 2018, 2035, 2051)])
        for wrong, words in (
            (frame.drop(columns="eruption"), "eruption"),
            (frame[::3], "a row every 30"),
            (apart, "The limit is 10,000 steps"),
        ):
            refusal = records(wrong.tail(300))
            assert refusal.status_code == 400 and words in refusal.json()["message"], refusal.text


def test_the_logged_example_is_short_and_gives_the_forecast_of_the_whole_record(geyser, geyser_files, cli):
    served = load("models:/geyser/1")
    example, last = served.input_example, served.predict(served.input_example).iloc[-1]
    streams = eruptcast.read_streams(geyser_files / "streams.csv")
    whole = served.get_raw_model().predict(streams, eruptcast.read_eruptions(geyser_files / "eruptions.csv"))
    assert last["status"] == "ok" and example["eruption"].any() and len(example) < len(streams) / 5
    assert last["probability"] == pytest.approx(whole.set_index("time")["probability"][last["time"]], rel=1e-6)


def test_a_catalogue_is_served_with_its_optional_columns_and_within_the_limit(geyser, geyser_files, cli):
    onsets = eruptcast.read_eruptions(geyser_files / "eruptions.csv").onsets
    pd.DataFrame({"onset": onsets, "end": onsets + pd.Timedelta("3h")}).to_csv("catalogue.csv", index=False)
    scales = ["scales.step=1h", "scales.horizon=18h", "validation=holdout", "validation.n_bootstrap=100"]
    served = load(cli("train", "site.eruptions=catalogue.csv", "site.name=clock", *scales)["model_uri"])
    assert served.predict(served.input_example)["status"].iloc[-1] == "ok"

    onset = onsets[-1].ceil("h") + pd.Timedelta("5D")
    times = pd.DatetimeIndex([onsets[-1], onset, onset + pd.Timedelta("5h")]).map(pd.Timestamp.isoformat)
    request = pd.DataFrame({"time": times, "eruption": [1, 1, 0]})
    ends = [None, (onset + pd.Timedelta("9h")).isoformat(), None]
    assert served.predict(request.assign(eruption_end=ends))["status"].iloc[-1] == "erupting"
    assert served.predict(request)["status"].iloc[-1] != "erupting"

    assert len(served.predict(request[:1], params={"latest": True})) == 1
    years = pd.DataFrame({"time": [f"{year}-01-01T00:00Z" for year in (2001, 2018, 2035, 2051)], "eruption": 1})
    for params in ({}, {"latest": True}):
        with pytest.raises(MlflowException, match="steps more than it has rows") as refusal:
            served.predict(years, params=params)
        assert refusal.value.get_http_status_code() == 400


def test_the_requirements_cover_all_that_the_bundled_code_imports(geyser, cli):
    """In a process where a package that neither they nor their own requirements name cannot be imported."""
    folder = location("models:/geyser/1")
    allowed, waiting = set(), [Requirement(line) for line in Path(folder, "requirements.txt").read_text().split()]
    while waiting:
        wanted = waiting.pop()
        if (name := canonicalize_name(wanted.name)) not in allowed or wanted.extras:
            allowed.add(name)
            needs, extras = map(Requirement, metadata.requires(name) or ()), ["", *wanted.extras]
            waiting += [x for x in needs if not x.marker or any(x.marker.evaluate({"extra": e}) for e in extras)]
    owners = metadata.packages_distributions()
    absent = {name for name in owners if not allowed & set(map(canonicalize_name, owners[name]))}
    absent -= {"eruptcast", *sys.stdlib_module_names}
    assert {"obspy", "hydra", "optuna"} <= absent
    code = (
        "import sys; folder, *absent = sys.argv[1:]; sys.modules.update(dict.fromkeys(absent));"
        "import mlflow.pyfunc; model = mlflow.pyfunc.load_model(folder);"
        "assert model.predict(model.input_example)['status'].iloc[-1] == 'ok';"
        "import eruptcast.studies.transfer.model, eruptcast.studies.regimes.model, eruptcast.studies.templates.provider"
    )
    done = subprocess.run([sys.executable, "-c", code, folder, *absent], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def location(uri):
    with open_store() as store:
        return artifact_location(store, uri).removeprefix("file://")


def load(uri):
    return mlflow.pyfunc.load_model(location(uri))
