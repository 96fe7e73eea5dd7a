"""Time all 783 features beside tsfresh and tsfresh-rs, on simulated windows. Needs the `bench` extra."""

import json
import logging
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import timed
from eruptcast.config.cache import CacheSettings
from eruptcast.feature_extraction.matrix import extract_features, feature_matrix
from eruptcast.feature_extraction.vocabulary import feature_names
from eruptcast.feature_extraction.windows import issue_times

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
NAMES = feature_names()
SIZES = (
    (12, 40_000, 4000, 24),
    (24, 40_000, 3000, 24),
    (48, 30_000, 1500, 24),
    (72, 25_000, 800, 24),
    (96, 20_000, 600, 24),
    (288, 8000, 160, 16),
    (1440, 2000, 16, 4),
)
"""Samples in a window, and the number of windows for eruptcast, tsfresh-rs and tsfresh: about a second each."""


def simulate(rows: int, streams: int = 1) -> pd.DataFrame:
    """Positive, skewed and autocorrelated, as seismic amplitudes are."""
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, streams))).add_prefix("s")
    return np.exp(2 * noise.ewm(alpha=0.2).mean()).set_axis(pd.date_range("1970", periods=rows, freq=MINUTE, tz="UTC"))


def peer(module: Any, frame: pd.DataFrame, samples: int, count: int, n_jobs: int) -> Callable[[], pd.DataFrame]:
    """The peers are handed their windows ready cut."""
    long = pd.DataFrame({"id": np.arange(count).repeat(samples), "s0": frame["s0"].to_numpy()[: count * samples]})
    return partial(module.extract_features, long, column_id="id", n_jobs=n_jobs, disable_progressbar=True)


def against_peers() -> None:
    """Print the cost of a window at each size, and how many values agree with tsfresh's."""
    import tsfresh
    import tsfresh_rs

    logging.getLogger("tsfresh").setLevel(logging.ERROR)
    cores = os.cpu_count() or 1
    print(f"Milliseconds per window: CPU time on one core, then wall time on {cores}. No windows overlap.")
    print(f"{'samples':>7}{'ours':>8}{'tsfresh':>18}{'tsfresh-rs':>18} |{'ours':>8}{'tsfresh-rs':>18}{'equal':>9}")
    peer(tsfresh, simulate(72), 72, 1, 0)()
    for samples, count, rust_count, python_count in SIZES:
        frame = simulate(count * samples)
        ours = partial(extract_features, frame, samples * MINUTE, samples * MINUTE)
        with threadpool_limits(1):
            values, _, cpu = timed(partial(ours, n_jobs=1), 3)
            expected, _, python_cpu = timed(peer(tsfresh, frame, samples, python_count, 0), 2)
            rust_cpu = timed(peer(tsfresh_rs, frame, samples, rust_count, 1), 3)[2]
        one, every = cpu / count, timed(partial(ours, n_jobs=cores), 3)[1] / count
        rust_every = timed(peer(tsfresh_rs, frame, samples, rust_count, cores), 3)[1] / rust_count
        equal = np.isclose(values[:python_count], expected[values.columns], rtol=1e-6, atol=0, equal_nan=True).mean()
        print(
            f"{samples:7,}{one * 1e3:8.4f}{ratio(python_cpu / python_count, one)}{ratio(rust_cpu / rust_count, one)} |"
            f"{every * 1e3:8.4f}{ratio(rust_every, every)}{equal:9.2%}"
        )


def ratio(theirs: float, ours: float) -> str:
    """A peer's milliseconds, and how many times ours that is."""
    return f"{theirs * 1e3:,.2f} ({theirs / ours:,.0f}x)".rjust(18)


def forecasts_and_cache() -> None:
    """Print the cost of a live forecast's features, and of a matrix with and without the cache."""
    frame = simulate(20 * 1440, streams=4)
    times = issue_times(frame.index, MINUTE, DAY, HOUR)
    columns = [f"{stream}__{name}" for stream in frame for name in NAMES]
    matrix = partial(feature_matrix, interval=MINUTE, window=DAY, min_coverage=0.8, n_jobs=1)
    for count in (100, 300):
        chosen = np.random.default_rng(0).choice(columns, count, replace=False).tolist()
        cpu = timed(partial(matrix, frame[-1800:], times[-7:], columns=chosen), 20)[2]
        print(f"A live forecast, 7 windows of 1,440 samples and {count} features of 4 streams: {cpu * 1e3:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        cached = partial(matrix, frame, times, columns=columns, cache=CacheSettings(folder=folder))
        cold, warm = timed(cached)[2], timed(cached, 3)[2]
    print(f"20 days of 4 streams: {cold:.2f} s computed and stored, {warm:.3f} s from the cache ({cold / warm:.0f}x)")


def first_window(samples: int) -> None:
    """Run in a new process, so that it compiles or loads the kernels."""
    cpu = timed(partial(extract_features, simulate(samples), samples * MINUTE, MINUTE))[2]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([cpu, peak]))


def new_processes() -> None:
    """Print the cost of compiling and of loading the kernels."""
    with tempfile.TemporaryDirectory() as kernels:
        for samples, state in ((1440, "compiling"), (1440, "loading"), (50_000, "loading")):
            output = subprocess.check_output(
                [sys.executable, "-m", "benchmarks.features", str(samples)],
                env=os.environ | {"NUMBA_CACHE_DIR": kernels},
            )
            cpu, peak = json.loads(output)
            print(f"A process's first window of {samples:,} samples, {state} kernels: {cpu:.1f} s, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        first_window(int(sys.argv[1]))
    else:
        new_processes()  # first, as a child's peak memory starts from its parent's
        against_peers()
        forecasts_and_cache()
