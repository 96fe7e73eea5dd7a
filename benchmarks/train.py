"""Time the default `train`, its forests and a live forecast, beside their peers, on the simulated geyser."""

import os
import subprocess
import sys
import warnings
from functools import partial

import tsfresh
import tsfresh_rs

import eruptcast
from benchmarks import peers
from benchmarks.timing import fresh_folder, seconds
from eruptcast.evaluation.job import plan_job
from eruptcast.schema import compose_config


def show(task: str, ours: float, peer: str = "", theirs: float = 0.0) -> None:
    print(
        f"{task:<44}{ours:9.3f} s" + (f"   {peer} {theirs:,.3f} s ({theirs / ours:,.1f}x)" if peer else ""), flush=True
    )


def main() -> None:
    warnings.simplefilter("ignore")
    cores, command = os.cpu_count() or 1, [sys.executable, "-m", "eruptcast", "train"]
    train = partial(subprocess.run, command, check=True, capture_output=True)
    print(f"Simulated, on {cores} cores. The peers are scaled from samples, as if they used every core perfectly.")
    with fresh_folder():
        show("train, compiling", seconds(partial(train, env=os.environ | {"NUMBA_CACHE_DIR": "kernels"})))
        job = plan_job(compose_config([]))
        data, folds = job.prepare()
        data.fit(job.plan.expert, folds[0].training_rows(data), job.config)  # fills the usual store of kernels too
        eruptcast.cache("cache.clear=true")
        whole, forests = seconds(train), peers.forests(data, folds, job.config.model) / cores
        show("train", whole, "tsfresh", peers.all_features(tsfresh, data, 3) / cores + forests)
        show("train", whole, "tsfresh-rs", peers.all_features(tsfresh_rs, data, 40) / cores + forests)
        show("train, repeated", seconds(train))
        fitting = seconds(plan_job(compose_config(["model=consensus"])).backtest)
        show(f"{len(folds)} folds of the consensus", fitting, "SciPy and scikit-learn", forests)

        model = eruptcast.load_forecaster(f"models:/{job.record.name}@challenger")
    columns, streams = list(dict.fromkeys(model.expert.voters[0].source_columns)), job.streams
    recent = streams[streams.index >= streams.index[-1] - model.needed_data]
    live = seconds(partial(model.predict, recent, job.catalogue, since="latest"), 20)
    averaged = 1 + (model.expert.voters[0].lookback + model.scales.horizon) // model.scales.step
    peer = peers.one_window(tsfresh, data, columns, averaged)
    show(f"one forecast ({len(columns)} features)", live, "tsfresh, one window", peer)
    show(
        f"one forecast ({len(columns)} features)",
        live,
        f"tsfresh, the {averaged} that it and its alert read",
        peer * averaged,
    )
    show(
        "one forecast, given the whole record",
        seconds(partial(model.predict, streams, job.catalogue, since="latest"), 5),
    )
    show(f"{len(data.times):,} hourly forecasts", seconds(partial(model.predict, streams, job.catalogue)))


if __name__ == "__main__":
    main()
