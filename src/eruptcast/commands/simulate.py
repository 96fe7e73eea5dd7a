"""`simulate`: write a simulated site to a folder."""

import pandas as pd

from eruptcast.config.core import Config
from eruptcast.data.io.output import check_output, write_table
from eruptcast.data.record import SIMULATED_MARKER, is_simulation, load_record
from eruptcast.errors import UserError
from eruptcast.result import Result


def run(config: Config) -> Result:
    """Write the simulated geyser's streams and eruptions to `output`, with a note that marks them as simulated."""
    if config.output is None:
        raise UserError("Say which folder to write to, as in output=demo")
    if not is_simulation(config.site):
        raise UserError("`simulate` takes no site of your own. Shape the simulation with the keys of site.simulation.")
    folder = config.output.expanduser()
    streams, eruptions = (check_output(folder / name) for name in ("streams.csv", "eruptions.csv"))
    marker = folder / SIMULATED_MARKER
    if not marker.exists() and (streams.exists() or eruptions.exists()):
        raise UserError(f"{folder} already holds a record that is not simulated. Choose another output folder.")
    record = load_record(config)
    assert record.streams is not None and record.catalogue is not None and config.site.simulation is not None
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text(
        "streams.csv and eruptions.csv here are simulated, not measured. Runs on them are labelled so.\n"
        f"seed: {config.seed}\nsettings: {config.site.simulation.model_dump_json()}\n"
    )
    write_table(record.streams, streams)
    write_table(pd.DataFrame({"onset": record.catalogue.onsets}), eruptions)
    rows, count = len(record.streams), len(record.catalogue)
    data = {"streams": str(streams), "eruptions": str(eruptions), "rows": rows, "n_eruptions": count}
    return Result(data | {"simulated": True}, [f"Wrote {rows:,} simulated rows and {count} eruptions to {folder}"])
