"""`predict`: forecast a record with a stored model."""

from typing import Any

import pandas as pd

from eruptcast.config.core import Config
from eruptcast.data.attribution import write_attribution
from eruptcast.data.grid import format_time
from eruptcast.data.io.output import check_output, write_table
from eruptcast.errors import UserError
from eruptcast.forecasting.feed import read_feed
from eruptcast.forecasting.table import QUANTILES
from eruptcast.result import Result, Table
from eruptcast.tracking.loading import load_forecaster
from eruptcast.words import counted, duration_words


def run(config: Config) -> Result:
    """Write the forecast table, and show its last row with what drove it."""
    if not config.model_uri:
        raise UserError("Say which model, as in model_uri=models:/NAME@champion; `eruptcast models` lists them.")
    output, model = check_output(config.output), load_forecaster(config.model_uri)
    model.n_jobs = config.n_jobs
    feed = read_feed(model, config)
    table, drivers = model.predict(feed.streams, feed.catalogue), model.explain(feed.streams, feed.catalogue)
    simulated = feed.simulated or model.about.get("simulated", False)
    write_table(table.assign(simulated=True) if simulated else table, output)
    write_attribution(output, feed.credit)

    latest = {name: None if pd.isna(value) else value for name, value in table.tail(1).to_dict("records")[0].items()}
    title = f"Issued at {format_time(latest['time'])} UTC" + " (SIMULATED DATA)" * simulated
    brief = {name: value for name, value in latest.items() if name not in ("time", "reason", *QUANTILES)}
    shown: list[str | Table] = [Table(title, list(brief), [list(brief.values())])]
    shown += filter(None, [latest.get("reason"), _next_onset(latest)])
    if len(drivers):
        shown.append(Table("What drove it", list(drivers.columns), drivers.to_numpy().tolist()))
    shown.append(f"Wrote {counted(len(table), 'row')} to {output}")
    if "in_sample" in table and (seen := int(table["in_sample"].sum())):
        shown.append(f"Those in the model's training period ({seen:,}) are no evidence of skill.")
    latest |= {name: f"{x:%Y-%m-%dT%H:%M:%SZ}" for name, x in latest.items() if isinstance(x, pd.Timestamp)}
    data = {"output": str(output), "rows": len(table), "simulated": simulated, "latest": latest}
    return Result(data | {"drivers": drivers.to_dict("records")}, shown)


def _next_onset(row: dict[Any, Any]) -> str | None:
    if row.get("onset_p50") is None:
        return None
    early, middle, late = (row[name].round("min") for name in ("onset_p05", "onset_p50", "onset_p95"))
    return (
        f"Next eruption around {format_time(middle)} UTC, in {duration_words(middle - row['time'])}. "
        f"Nine times in ten it comes between {format_time(early)} and {format_time(late)}."
    )
