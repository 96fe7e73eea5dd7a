"""Time the regime method beside its peers, and score it on simulated records whose regimes are known.

`--full` instead runs the command on the paper's case: 12.5 years of one band at 10 s.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from minisom import MiniSom
from scipy.signal import lfilter
from scipy.stats import gaussian_kde
from threadpoolctl import threadpool_limits

from benchmarks.timing import seconds
from eruptcast.config.forecast import ForecastSettings
from eruptcast.config.regime_map import MapSettings
from eruptcast.config.simulation import SimulationSettings
from eruptcast.studies.regimes.density import density, runs
from eruptcast.studies.regimes.hindsight import agreement
from eruptcast.studies.regimes.map import fit_map
from eruptcast.studies.regimes.prepared import prepare
from eruptcast.studies.regimes.replay import replay
from eruptcast.studies.regimes.simulation import simulate_tremor
from eruptcast.studies.regimes.som import EPOCHS, fit_som, map_errors

PAPER_WINDOWS, PAPER_FEATURES = 9131, 759
SEEDS = range(100, 110)


def speed() -> None:
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=PAPER_WINDOWS)
    points = rng.normal(size=(5, PAPER_FEATURES))[labels] + rng.normal(size=(PAPER_WINDOWS, PAPER_FEATURES))
    points = points[: PAPER_WINDOWS // 4]
    peer = MiniSom(5, 5, PAPER_FEATURES, sigma=2.5, random_seed=0)
    fit_som(points[:50], 5)

    def minisom() -> None:
        peer.pca_weights_init(points)
        peer.train_batch_offline(points, EPOCHS)

    slots = np.arange(PAPER_WINDOWS)
    for task, ours, name, theirs in (
        (f"map of {len(points):,} windows", lambda: fit_som(points, 5), "MiniSom", minisom),
        (
            f"density of {PAPER_WINDOWS:,} windows",
            lambda: density(labels, 5, 4.0, causal=False),
            "SciPy's KDE",
            lambda: [gaussian_kde(slots[labels == number])(slots) for number in range(5)],
        ),
    ):
        spent, peer_spent = seconds(ours), seconds(theirs)
        print(f"{task:<28}{spent:8.3f} s   {name} {peer_spent:.2f} s ({peer_spent / spent:.0f}x)")
    errors = map_errors(points, fit_som(points, 5))[0], peer.quantization_error(points)
    print("quantisation error: {:.2f}, and MiniSom's {:.2f}\n".format(*errors))


def score(streams: pd.DataFrame, truth: pd.Series) -> dict[str, float]:
    settings, middle = MapSettings(), streams.index[len(streams) // 2]
    prepared = prepare(streams, ForecastSettings(), settings)
    windows = prepared.windows(n_jobs=1)
    fitted, _ = fit_map(windows, prepared.cutter, settings, 0)
    found = fitted.look_back(windows).regime
    states = truth.asof(windows.times - prepared.cutter.window / 2).to_numpy()
    causal = replay(windows, prepared.cutter, settings, 0, middle)
    return {
        "ari": agreement(states[windows.usable], found[windows.usable]),
        "one": len({found[places[0]] for places in runs(found, fitted.shortest)}) == 1,
        "true": int(np.count_nonzero(np.diff(truth[middle:]))),
        **causal.metrics,
    }


def wandering(memory_days: float, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """A stationary record whose level wanders three times as widely as it scatters."""
    streams, truth = simulate_tremor(SimulationSettings(interval="10min"), 1, seed)
    keep = np.exp(-1 / (144 * memory_days))
    level = lfilter([np.sqrt(1 - keep**2)], [1, -keep], np.random.default_rng(seed).normal(size=len(streams)))
    return streams.mul(10 ** (0.24 * level), axis=0), truth


def accuracy() -> None:
    simulation = SimulationSettings(interval="10min")
    cases = {f"{n} states": [simulate_tremor(simulation, n, seed) for seed in SEEDS] for n in (2, 3, 4, 6, 1)}
    cases |= {f"1, wandering {days} d": [wandering(days, seed) for seed in SEEDS] for days in (1, 2, 5)}
    print(f"Simulated, {len(SEEDS)} records of 305 days each. The causal columns are of their second halves.")
    rows = {}
    for name, records in cases.items():
        scores = pd.DataFrame([score(*record) for record in records])
        rows[name] = {
            "mean ARI": scores["ari"].mean(),
            "lowest ARI": scores["ari"].min(),
            "one regime": scores["one"].sum(),
            "true changes": scores["true"].sum(),
            "confirmed": scores["n_changes"].sum(),
            "withdrawn": scores["n_withdrawn"].sum(),
            "days to flag": scores["median_days_to_flag"].dropna().median(),
            "% in alert": 100 * scores["unfamiliar_share"].mean(),
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())


def write_paper_case(path: str) -> None:
    streams, _ = simulate_tremor(SimulationSettings(length="4566d", interval="10s"), 5, 0)
    streams[["rsam"]].reset_index().to_parquet(path)


def paper_case() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "rsam.parquet"))
        subprocess.run(
            [sys.executable, "-m", "benchmarks.regimes", "--write", path], check=True
        )  # apart, to keep its memory out
        command = [sys.executable, "-m", "eruptcast", "regimes", f"site.streams={path}", "n_jobs=2", "--json"]
        environment = os.environ | {"ERUPTCAST_CACHE": folder, "MLFLOW_TRACKING_URI": ""}
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output = process.stdout.read()
            usage: resource.struct_rusage = os.wait4(process.pid, 0)[2]
        wall, metrics = time.perf_counter() - start, json.loads(output)["metrics"]
    print(
        f"{metrics['n_windows']:,.0f} windows, {metrics['n_regimes']:.0f} regimes: {wall:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, and {usage.ru_maxrss / 1e6:.2f} GB at the peak"
    )


if __name__ == "__main__":
    if "--write" in sys.argv:
        write_paper_case(sys.argv[-1])
    elif "--full" in sys.argv:
        paper_case()
    else:
        with threadpool_limits(1):
            speed()
            accuracy()
