"""Time ingest beside plain ObsPy on simulated 100 Hz days, and measure its memory for 3 and 30 days."""

import logging
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import obspy

from benchmarks.timing import seconds
from eruptcast.config.core import Config
from eruptcast.data.sources.waveforms import ingest_site

START = obspy.UTCDateTime("2021-01-01")
BANDS = [(2, 5), (4.5, 8), (8, 16)]


def write_days(root: Path, days: int) -> list[Path]:
    samples = np.random.default_rng(0).normal(5000, 200, 8_640_000).astype(np.int32)
    folder = root / "2021/XX/SIM/HHZ.D"
    folder.mkdir(parents=True)
    paths = [folder / f"XX.SIM..HHZ.D.2021.{day + 1:03}" for day in range(days)]
    header = {"network": "XX", "station": "SIM", "channel": "HHZ", "sampling_rate": 100}
    for day, path in enumerate(paths):
        obspy.Trace(samples, header | {"starttime": START + day * 86_400}).write(path, format="MSEED")
    return paths


def plain_day(path: Path) -> np.ndarray:
    """Read, integrate, and band-pass five times."""
    velocity = obspy.read(path)[0].detrend("demean")
    displacement = velocity.copy().integrate()
    means = [
        np.abs(signal.copy().filter("bandpass", freqmin=low, freqmax=high).data).reshape(144, -1).mean(axis=1)
        for signal, bands in ((velocity, BANDS), (displacement, BANDS[1:]))
        for low, high in bands
    ]
    return np.column_stack([*means[:3], means[3] / means[4]])


def plain(paths: list[Path], cores: int) -> np.ndarray:
    return np.vstack(joblib.Parallel(cores)(joblib.delayed(plain_day)(path) for path in paths))


def ours(root: Path, days: int, cores: int, preset: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as cache:
        site = {"waveforms": str(root), "end": str(START + days * 86_400)}
        values = {"site": site, "ingest": {"preset": preset}, "cache": {"folder": cache}, "n_jobs": cores}
        return ingest_site(Config.model_validate(values)).to_numpy()


def peak_mb(root: Path, days: int) -> float:
    """The peak resident memory of the command, whose workers are threads for a job of this size."""
    keys = [
        f"site.waveforms={root}",
        f"site.end={(START + days * 86_400).date}",
        f"output={root}/out.parquet",
    ]
    command = [sys.executable, "-m", "eruptcast", "ingest", *keys, "cache.enabled=false"]
    # A child's peak starts from its parent's size, so a small process starts the command.
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", probe, *command]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        paths = write_days(root, 30)
        difference = np.abs(ours(root, 1, 1, "papers") / plain_day(paths[0]) - 1)[1:].max()
        print(f"Simulated data. Largest difference from plain ObsPy after the first row: {difference:.1e}")
        every = os.cpu_count() or 1
        for days, cores, repeats in ((1, 1, 5), (min(4 * every, 30), every, 2)):
            theirs = seconds(partial(plain, paths[:days], cores), repeats + 1)  # the first run starts workers
            for preset in ("papers", "standard"):
                taken = seconds(partial(ours, root, days, cores, preset), repeats + 1)
                print(
                    f"{days} days on {cores} cores, ingest.preset={preset}: {taken:.3f} s; "
                    f"plain ObsPy {theirs:.3f} s; {theirs / taken:.1f}x"
                )
        few, many = peak_mb(root, 3), peak_mb(root, 30)
        print(f"Peak memory: {few:.0f} MB for 3 days, {many:.0f} MB for 30; ratio {many / few:.2f}")


if __name__ == "__main__":
    main()
