"""Time the table reader and writer beside pandas, on simulated streams of Steamboat's size."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import timed
from eruptcast.config.core import Config
from eruptcast.config.site import SiteSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import regularise
from eruptcast.data.io.output import write_table
from eruptcast.data.io.tables import as_streams, read_streams
from eruptcast.data.quality import inspect_record
from eruptcast.data.record import Record, load_record

ROWS = 440_000
ISO = "%Y-%m-%dT%H:%M:%SZ"


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return timed(work, repeats)[2]


def pandas_read(path: Path, engine: Any, **spelling: Any) -> pd.DataFrame:
    """pandas is told the spelling of the times, which the product has to find."""
    frame = pd.read_csv(path, engine=engine)
    return frame.set_index(pd.to_datetime(frame.pop("time"), utc=True, **spelling))


def report(task: str, ours: float, peers: dict[str, float]) -> None:
    ratios = "".join(f"   {name} {spent * 1e3:,.0f} ms ({spent / ours:.1f}x)" for name, spent in peers.items())
    print(f"{task:<30}{ours * 1e3:8.2f} ms{ratios}")


def main() -> None:
    times = pd.date_range("2018-03-01", periods=ROWS, freq="1min", tz="UTC", unit="ns", name="time")
    values = np.random.default_rng().lognormal(4, 1, (ROWS, 4))
    streams = pd.DataFrame(values, times, ["rsam", "mf", "hf", "dsar"])
    spellings: dict[str, tuple[Any, dict[str, str]]] = {
        "ISO": (times, {"format": "ISO8601"}),
        "Unix": (times.asi8 // 10**9, {"unit": "s"}),
        "day-first": (times.strftime("%d/%m/%Y %H:%M"), {"format": "%d/%m/%Y %H:%M"}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "streams.csv"
        for name, (stamps, spelling) in spellings.items():
            write_table(streams.set_axis(pd.Index(stamps, name="time")), path)
            assert read_streams(path).equals(streams)
            peers = {
                f"pandas/{engine}": cpu_seconds(partial(pandas_read, path, engine, **spelling))
                for engine in ("c", "pyarrow")
            }
            report(f"read CSV, {name} times", cpu_seconds(partial(read_streams, path)), peers)
        peer = cpu_seconds(partial(streams.to_csv, path, date_format=ISO), 1)
        report("write CSV", cpu_seconds(partial(write_table, streams, path)), {"pandas": peer})
        last_day = partial(load_record, Config(site=SiteSettings(streams=str(path))), since=times[-1440], lenient=True)
        report("read its last day", cpu_seconds(last_day), {})

    live = streams[:3000]
    request = live.reset_index().assign(time=live.index.strftime(ISO))
    report("clean 3,000 rows in memory", cpu_seconds(partial(as_streams, request), 20), {})
    report("check that they are regular", cpu_seconds(partial(regularise, live), 20), {})
    record = Record("benchmark", streams, Catalogue.of(times[5000::14_000]))
    report("inspect", cpu_seconds(partial(inspect_record, record)), {})


if __name__ == "__main__":
    main()
