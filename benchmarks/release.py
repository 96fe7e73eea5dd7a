"""Time whole commands beside an earlier commit, in one run, with kernels compiled and an empty feature cache."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.timing import Usage, fresh_folder, run_command

ROOT = Path(__file__).parents[1]
SEASON = {
    "length": "196d",
    "interval": "2min",
    "mean_repose": "94min",
    "repose_variation": 0.1,
    "precursor_length": "20min",
}
GEYSER_SCALES = ["scales.window=60min", "scales.step=2min", "scales.horizon=10min"]
WARM_UP = ["train", "site.simulation.length=60d", "site.simulation.mean_repose=5d", "site.simulation.interval=10min"]


def jobs(records: Path | None, season: Path) -> dict[str, list[str]]:
    """Each job's arguments. Those on real records need the folder of the suite."""

    def site(folder: Path) -> list[str]:
        return [f"site.{name}={folder}/{name}.csv" for name in ("streams", "eruptions")]

    found = {"default": ["train"], "season": ["train", *site(season), "site.columns=[rsam]", *GEYSER_SCALES]}
    if records:
        kilauea = [
            *site(records / "kilauea_2018"),
            "scales.window=12h",
            "scales.horizon=6h",
            "validation.test_start=2018-07-06",
        ]
        found["kilauea"] = ["train", *kilauea]
        found["logger"] = ["train", *site(records / "old_faithful_logger"), *GEYSER_SCALES]
        found["sweep"] = ["sweep", *kilauea, "sweep=time_scales", "sweep.trials=40"]
    return found


def measure(source: Path, arguments: list[str]) -> tuple[Usage, float]:
    """The command's time and memory, and the size of its store in MB."""
    with fresh_folder():
        usage = run_command(*arguments, environment={"PYTHONPATH": str(source)})
        return usage, sum(path.stat().st_size for path in Path("mlruns").rglob("*") if path.is_file()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="of: default, season, kilauea, logger, sweep; all by default")
    parser.add_argument("--commit", default="ac115cc", help="by default, release 0.1.0")
    parser.add_argument("--records", type=lambda text: Path(text).resolve(), help="the folder of the real records")
    given, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "-C", ROOT, "archive", given.commit], capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        sources, season = (Path(scratch, "src"), ROOT / "src"), Path(scratch, "season")
        for source in sources:
            measure(source, WARM_UP)
        measure(sources[0], ["simulate", f"output={season}", *(f"site.simulation.{k}={x}" for k, x in SEASON.items())])
        every = jobs(given.records, season)
        for name in given.jobs or every:
            (old, old_store), (new, new_store) = (measure(source, every[name]) for source in sources)
            rows[name] = [old, new, f"{old.seconds / new.seconds:.1f}x", f"{old_store:.0f} MB", f"{new_store:.0f} MB"]
            print(name, *rows[name], sep="; ", file=sys.stderr, flush=True)
    print(f"On {os.cpu_count()} cores. `default` and `season` are simulated.")
    print(
        pd.DataFrame.from_dict(rows, "index", columns=[given.commit, "now", "speed", "its store", "store now"])
        .map(str)
        .to_string()
    )


if __name__ == "__main__":
    main()
