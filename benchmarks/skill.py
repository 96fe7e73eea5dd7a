"""Measure the default model's skill: on real records, on simulated geysers, and where there is nothing to learn."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import fresh_folder
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.job import plan_job
from eruptcast.evaluation.metrics import auc, brier_skill
from eruptcast.evaluation.onsets import SPANS, onset_waits
from eruptcast.evaluation.rows import CLIMATOLOGY, scored_rows
from eruptcast.schema import compose_config

NOTHING_TO_LEARN = [
    f"site.simulation.{key}" for key in ("precursor_strength=0", "repose_variation=1", "interval=10min")
]
RANGERS = ["site.longest_repose=130min", "validation.test_start=2017-07-15", "validation.tolerance=10min"]
PARTS = ("suite", "rangers", "geysers", "empty")


def backtest(keys: list[str]) -> Backtest:
    return plan_job(compose_config(keys)).backtest()


def suite(data: Path) -> pd.DataFrame:
    """Each record of ``suite.csv``, their mean, and the coverage of the spans over all their times together."""
    found = {}
    for name, row in pd.read_csv(data / "suite.csv", dtype=str, index_col="site.name").iterrows():
        files = {key: data / row[key] for key in ("site.streams", "site.eruptions") if pd.notna(row[key])}
        result = backtest([f"{key}={value}" for key, value in (row.dropna().to_dict() | files).items()])
        metrics, waits = result.metrics, onset_waits(result.forecast, result.catalogue, result.scales)
        baselines = [metrics.get(f"baseline/{one}/brier_skill", 0) for one in ("climatology", "renewal", "amplitude")]
        found[name] = {"brier_skill": metrics["brier_skill"], "best baseline": max(baselines)}
        found[name] |= {key: metrics[f"onset_{key}"] for key in ("coverage_50", "coverage_90", "pinball_skill")}
        found[name]["times"] = len(waits.rows) if waits else 0
    table = pd.DataFrame(found).T
    pooled = {f"coverage_{level}": np.average(table[f"coverage_{level}"], weights=table["times"]) for level in SPANS}
    return pd.concat([table, table.agg(["mean"]), pd.DataFrame(pooled, ["pooled"])])


def rangers(data: Path) -> pd.DataFrame:
    """Old Faithful's next onset, as forecast once the last eruption has ended."""
    metrics = backtest([f"site.eruptions={data / 'old_faithful_rangers/eruptions.csv'}", *RANGERS]).metrics
    return pd.DataFrame(
        {
            name: {
                "within 10 minutes": metrics[f"{prefix}onset_hit_rate"],
                "the 90% span holds": metrics[f"{prefix}onset_coverage_90_first"],
                "its width in minutes": 60 * metrics[f"{prefix}onset_width_90_hours_first"],
            }
            for name, prefix in (("hybrid", ""), ("renewal", "baseline/renewal/"))
        }
    ).T


def geyser(seed: int) -> dict[str, float]:
    result = backtest([f"seed={seed}"])
    scored, metrics = scored_rows(result.forecast), result.metrics
    labels, climatology = scored["label"].to_numpy(), scored[CLIMATOLOGY].to_numpy()
    found = {f"hybrid {key}": metrics[key] for key in ("auc", "brier_skill")}
    for name in ("stack", "consensus"):
        forecast = scored[f"expert/{name}"].fillna(scored[CLIMATOLOGY]).to_numpy()
        found |= {
            f"{name} auc": auc(labels, forecast),
            f"{name} brier_skill": brier_skill(labels, forecast, climatology),
        }
    return found | {f"{name} auc": metrics[f"baseline/{name}/auc"] for name in ("renewal", "amplitude")}


def empty_site(seed: int) -> dict[str, float]:
    metrics = backtest([f"seed={seed}", *NOTHING_TO_LEARN]).metrics
    kept = ("auc", "auc_gain", "baseline/climatology/auc", "brier_skill")
    return {key: metrics[key] for key in kept} | {"p < 0.05": metrics["p_value"] < 0.05}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of suite.csv")
    parser.add_argument("--geysers", type=int, default=5)
    parser.add_argument("--empty", type=int, default=20)
    given = parser.parse_args()
    data = given.data.resolve()
    with fresh_folder():
        for name, measure in (("suite", suite), ("rangers", rangers)):
            if name in given.only:
                shown = measure(data).round(3).to_string() if data.is_dir() else f"Skipped: there is no {data}."
                print(f"Measured: {name}.\n{shown}", flush=True)
        for name, score, seeds in (
            ("geysers", geyser, range(given.geysers)),
            ("empty", empty_site, range(500, 500 + given.empty)),
        ):
            if name in given.only and seeds:
                table = pd.DataFrame(map(score, seeds), seeds).astype(float)
                shown = pd.concat([table, table.agg(["mean", "sem"])]).round(3).to_string()
                print(f"Simulated: {name}.\n{shown}", flush=True)


if __name__ == "__main__":
    main()
