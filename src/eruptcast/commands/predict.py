"""`predict`: forecast a record with a stored model."""

import pandas as pd

from eruptcast.config.core import Config
from eruptcast.data.grid import format_time
from eruptcast.data.io.output import check_output, write_table
from eruptcast.errors import UserError
from eruptcast.forecasting.feed import read_feed
from eruptcast.forecasting.table import OK
from eruptcast.result import Result, Table
from eruptcast.tracking.loading import load_forecaster


def run(config: Config) -> Result:
    if not config.model_uri:
        raise UserError("Say which model, as in model_uri=models:/NAME@champion; `eruptcast models` lists them.")
    output = check_output(config.output)
    model = load_forecaster(config.model_uri)
    model.n_jobs = config.n_jobs
    feed = read_feed(model, config)
    table = model.predict(feed.streams, feed.catalogue)
    simulated = feed.simulated or model.about.get("simulated", False)
    write_table(table.assign(simulated=True) if simulated else table, output)

    last = table.iloc[-1]
    latest = {name: None if pd.isna(value) else value for name, value in table.tail(1).to_dict("records")[0].items()}
    latest["time"] = f"{last['time']:%Y-%m-%dT%H:%M:%SZ}"
    title = f"Issued at {format_time(last['time'])} UTC" + (" (SIMULATED DATA)" if simulated else "")
    shown: list[str | Table] = [Table(title, list(latest)[1:], [list(latest.values())[1:]])]
    drivers = []
    if last["status"] == OK and hasattr(model, "explain"):
        found = model.explain(feed.streams, feed.catalogue)
        drivers = found.to_dict("records")
        shown += [Table("What drove it", list(found.columns), found.to_numpy().tolist())] * bool(drivers)
    shown.append(f"Wrote {len(table):,} rows to {output}")
    if "in_sample" in table and (seen := int(table["in_sample"].sum())):
        shown.append(f"{seen:,} of them are in the model's training period, and are no evidence of skill.")
    data = {"output": str(output), "rows": len(table), "simulated": simulated, "latest": latest, "drivers": drivers}
    return Result(data, shown)
