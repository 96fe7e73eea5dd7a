"""Time every command, the Python API and the served model, on simulated sites of many sizes and shapes.

Each cell is wall seconds and peak memory. Every site has a fresh seed, an empty cache and an empty store.
"""

import argparse
import json
import os
import secrets
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import requests
from sklearn.base import clone

import eruptcast
from benchmarks.timing import fresh_folder, run_command, seconds, timed
from tests.support.processes import answers, free_port, running, wait_until

USUAL = {"length": "150d", "interval": "10min", "mean_repose": "5d"}
# Each shape's changes to the usual site, and its other keys.
SHAPES: dict[str, tuple[dict[str, object], list[str]]] = {
    "small": ({"length": "45d"}, []),
    "usual": ({}, []),
    "ten times": ({"length": "1500d", "mean_repose": "50d"}, []),
    "daily rows": ({"length": "7000d", "interval": "1d", "mean_repose": "200d"}, ["scales.horizon=10d"]),
    "10 s rows": ({"length": "45d", "interval": "10s"}, []),
    "20 streams": ({}, []),
    "500 eruptions": ({"length": "500d", "mean_repose": "1d"}, ["scales.horizon=3h"]),
    "heavy gaps": ({"gap_share": 0.4}, []),
}
SITE = ["site.streams=site/streams.csv", "site.eruptions=site/eruptions.csv", "site.name=site"]
MODEL = "models:/site/1"
EVERYWHERE = {
    "inspect": [],
    "features": ["output=features.parquet", "cache.enabled=false"],
    "train": [],
    "predict": [f"model_uri={MODEL}", "output=forecast.csv"],
    "score": ["forecast=forecast.csv"],
    "promote": ["promote.override=true", "promote.reason=benchmark"],
    "models": [],
    "monitor": ["monitor.once=true"],
    "regimes": [],
}
STUDIES = {"templates": [], "sweep": ["sweep.trials=4"], "stress": ["stress.draws=2"], "rollback": []}


def command(*arguments: str) -> str:
    return str(run_command(*arguments))


def served(recent: pd.DataFrame) -> float:
    url = f"http://127.0.0.1:{(port := free_port())}"
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", MODEL, "-p", port, "--env-manager", "local"]
    table = json.loads(recent.to_json(orient="split", index=False, date_format="iso"))
    body = json.dumps({"dataframe_split": table, "params": {"latest": True}})
    post = partial(requests.post, f"{url}/invocations", body, headers={"Content-Type": "application/json"}, timeout=60)
    with running(serve, ".", MLFLOW_TRACKING_URI="sqlite:///mlruns/mlflow.db") as server:
        wait_until(lambda: answers(f"{url}/ping"), server)
        return seconds(lambda: post().raise_for_status(), 10)


def measure(shape: str, seed: int, studies: bool) -> dict[str, str]:
    changes, keys = SHAPES[shape]
    simulation = [f"site.simulation.{key}={value}" for key, value in (USUAL | changes).items()]
    cells = {"simulate": command("simulate", "output=site", f"seed={seed}", *simulation)}
    streams, reading, _ = timed(partial(eruptcast.read_streams, "site/streams.csv"), 2)
    if shape == "20 streams":
        streams = pd.concat([streams.shift(977 * n).bfill().add_suffix(f"_{n}") for n in range(5)], axis=1)
        streams.assign(simulated=True).to_csv("site/streams.csv")
    keys = keys if any("horizon" in key for key in keys) else [*keys, "scales.horizon=24h"]
    now = f"monitor.now={streams.index[-1]:%Y-%m-%dT%H:%MZ}"
    for name, own in (EVERYWHERE | (STUDIES if studies else {})).items():
        if name == "rollback":
            command("promote", *SITE, *EVERYWHERE["promote"])
        if name == "score":  # it would refuse forecasts of the training period
            pd.read_csv("forecast.csv").drop(columns="in_sample").to_csv("forecast.csv", index=False)
        cells[name] = command(name, *SITE, *keys, now, *own, "--json")
        if name == "train":
            trained = json.loads(Path("out").read_text())["run_id"]
    command("train", *SITE[:2], *keys, "model=renewal", "--json")
    simple = json.loads(Path("out").read_text())["run_id"]
    cells["compare"] = command("compare", f"runs=['{trained}','{simple}']")
    cells["reproduce (renewal)"] = command("reproduce", f"run_id={simple}")
    Path("suite.csv").write_text(
        "site.name,site.streams,site.eruptions\na,site/streams.csv,site/eruptions.csv\nb,,site/eruptions.csv\n"
    )
    cells["benchmark (2 sites)"] = command("benchmark", "suite=suite.csv", *keys)

    model, onsets = eruptcast.load_forecaster(MODEL), eruptcast.read_eruptions("site/eruptions.csv").onsets
    recent = streams[streams.index >= model.history_start(onsets, streams.index[-1] - model.needed_data)]
    tested, testing, _ = timed(partial(eruptcast.backtest, clone(model), streams, onsets))
    renewal = eruptcast.backtest(clone(model).set_params(model="renewal"), streams, onsets)
    forecast, site = tested.forecast[["time", "probability"]], {"streams": streams, "eruptions": onsets}
    slow = {
        "Python: backtest": testing,
        "Python: fit": seconds(partial(clone(model).fit, streams, onsets)),
        "Python: compare": seconds(partial(eruptcast.compare, tested, renewal)),
        "Python: score": seconds(partial(eruptcast.score, forecast, **site, horizon=model.scales.horizon)),
    }
    cells |= {name: f"{spent:.1f} s" for name, spent in slow.items()}
    flagged = recent.assign(eruption=recent.index.isin(onsets.floor(recent.index[1] - recent.index[0])).astype(int))
    quick = {
        "Python: read_streams": reading,
        "Python: one forecast": seconds(partial(model.predict, recent, onsets, since="latest"), 10),
        "HTTP: one forecast": served(flagged.reset_index()),
    }
    return cells | {name: f"{1000 * spent:.0f} ms" for name, spent in quick.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=f"of: {', '.join(SHAPES)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--studies", action="store_true", help="run the studies on every shape, not just the usual one")
    given = parser.parse_args()
    os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
    print(f"Simulated, from seed {given.seed}, on {os.cpu_count()} cores.")
    with fresh_folder():
        print(f"--help: {command('--help')}; a config error: {command('train', 'scales.windw=1h')}")
        print(f"transfer: {command('transfer')}", flush=True)
    columns = {}
    for number, shape in enumerate(given.shapes):
        with fresh_folder():
            columns[shape] = measure(shape, given.seed + number, given.studies or shape == "usual")
        print(shape, columns[shape], file=sys.stderr)
    print(pd.DataFrame(columns).fillna("").to_string())


if __name__ == "__main__":
    main()
