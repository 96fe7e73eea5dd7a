"""Time the whole `transfer` command on a simulated pool, beside what its features alone would cost a peer.

`--full` is the paper's size: 24 sites, 73 station-years, about 41 eruptions and four 10-minute streams.
"""

import argparse
import os
import resource
from datetime import timedelta

import numpy as np
import pandas as pd

import eruptcast
from benchmarks.timing import fresh_folder, timed
from eruptcast.config.simulation import SimulationSettings
from eruptcast.data.sources.simulation import simulate_site
from eruptcast.feature_extraction.sets import SETS

PAPER_SITES, PAPER_YEARS, PAPER_ERUPTIONS = 24, 73.0, 41
WINDOW_ROWS, PEER_WINDOWS = 288, 200


def peer_seconds() -> float:
    """tsfresh-rs's CPU time for one window of all four streams, on one core."""
    import tsfresh_rs

    interval = timedelta(minutes=10)
    settings = SimulationSettings(length=PEER_WINDOWS * WINDOW_ROWS * interval, interval=interval, gap_share=0)
    frame = simulate_site(settings, 0)[0].reset_index(drop=True)
    frame["id"] = np.arange(len(frame)) // WINDOW_ROWS
    options = {"default_fc_parameters": SETS["paper"], "n_jobs": 1, "disable_progressbar": True}
    return timed(lambda: tsfresh_rs.extract_features(frame, column_id="id", **options))[2] / PEER_WINDOWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="the paper's size")
    parser.add_argument("--sites", type=int, default=6)
    parser.add_argument("--years", type=float, default=6.0, help="station-years in all")
    given = parser.parse_args()
    sites, years = (PAPER_SITES, PAPER_YEARS) if given.full else (given.sites, given.years)
    pool = {
        "n_sites": sites,
        "mean_length": f"{years * 365.25 / sites:.0f}d",
        "mean_eruptions": PAPER_ERUPTIONS / PAPER_SITES,
    }
    overrides = [f"transfer.simulation.{key}={value}" for key, value in pool.items()]
    with fresh_folder():
        run, wall, _ = timed(lambda: eruptcast.transfer("experiment=transfer_2025", *overrides))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        windows = int((pd.read_parquet(run["forecast"])["status"] == "ok").sum())
    peer, metrics = windows * peer_seconds() / (os.cpu_count() or 1), run["metrics"]
    print(f"Simulated: {sites} sites, {years:g} station-years, {metrics['n_test_eruptions']:.0f} eruptions")
    print(f"{'forecasts':<28}{windows:>10,}")
    print(f"{f'wall time on {os.cpu_count()} cores':<28}{wall:>10,.0f} s")
    print(f"{'peak memory':<28}{peak:>10.2f} GB")
    print(f"{'tsfresh-rs, features alone':<28}{peer:>10,.0f} s ({peer / wall:.1f}x; from {PEER_WINDOWS} windows)")
    print(f"{'AUC at withheld volcanoes':<28}{metrics['auc']:>10.2f}")


if __name__ == "__main__":
    main()
