"""Score the forecasters on simulated geysers, and on simulated sites where there is nothing to learn."""

import argparse

import pandas as pd

from benchmarks.timing import fresh_folder
from eruptcast.config.compose import with_values
from eruptcast.evaluation.backtest import run_backtest
from eruptcast.evaluation.evidence import quick_metrics
from eruptcast.evaluation.job import plan_job
from eruptcast.schema import compose_config

NOTHING_TO_LEARN = [
    f"site.simulation.{key}" for key in ("precursor_strength=0", "repose_variation=1", "interval=10min")
]


def geyser(seed: int) -> dict[str, float]:
    job = plan_job(compose_config([f"seed={seed}"]))
    data, folds = job.prepare()
    hybrid = job.evaluate(run_backtest(data, folds, job.config, n_jobs=-1)).metrics
    paper = quick_metrics(
        run_backtest(data, folds, with_values(job.config, {"model.name": "consensus"}), n_jobs=-1).table
    )
    found = {
        f"{name} {key}": x[key]
        for name, x in (("hybrid", hybrid), ("consensus", paper))
        for key in ("auc", "brier_skill")
    }
    return found | {f"{name} auc": hybrid[f"baseline/{name}/auc"] for name in ("renewal", "amplitude")}


def empty_site(seed: int) -> dict[str, float]:
    job = plan_job(compose_config([f"seed={seed}", *NOTHING_TO_LEARN]))
    metrics = job.evaluate(job.backtest()).metrics
    kept = ("auc", "auc_gain", "baseline/climatology/auc", "brier_skill")
    return {key: metrics[key] for key in kept} | {"p < 0.05": metrics["p_value"] < 0.05}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--geysers", type=int, default=5)
    parser.add_argument("--empty", type=int, default=20)
    given = parser.parse_args()
    for score, seeds in ((geyser, range(given.geysers)), (empty_site, range(500, 500 + given.empty))):
        if seeds:
            with fresh_folder():
                table = pd.DataFrame(map(score, seeds), seeds).astype(float)
            print("Simulated.\n", pd.concat([table, table.agg(["mean", "sem"])]).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
