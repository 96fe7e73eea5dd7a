"""Read the forecasts of two runs, and log their comparison."""

import pandas as pd

from eruptcast.config.base import parse_duration
from eruptcast.config.compose import config_yaml
from eruptcast.config.core import Config
from eruptcast.data.catalogue import utc_index
from eruptcast.data.record import Record
from eruptcast.errors import UserError
from eruptcast.evaluation.contest import Contest, Entrant
from eruptcast.reporting.contest import contest_figure, contest_report
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.evidence import log_figures
from eruptcast.tracking.registry import find_version
from eruptcast.tracking.runs import open_run, start_run
from eruptcast.tracking.store import Store, StoreError
from eruptcast.tracking.tracked import CONFIG, how_to_open, log_verdict

_FORECAST, _ERUPTIONS = "forecast.parquet", "data/eruptions.csv"


def read_entrant(store: Store, reference: str) -> tuple[Entrant, Record]:
    """The tested forecast of a run id or of a `models:/` URI, and the name, label and credit of its site."""
    run_id = find_version(store, reference).run_id if reference.startswith("models:/") else reference
    try:
        held = store.client.get_run(run_id)
    except StoreError as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise UserError(f"{store.shown_uri} has no run {run_id}. Give the run_id that `train` prints.") from None
    run, tags, params = open_run(store, run_id), held.data.tags, held.data.params
    name = f"{held.info.run_name} (run {run_id[:8]})"
    if not (run.holds(_FORECAST) and run.holds(_ERUPTIONS)):
        raise UserError(f"{name} holds no tested forecast of one site. Give runs of `train` or `score`.")
    entrant = Entrant(
        name,
        pd.read_parquet(run.path(_FORECAST)),
        parse_duration(params["scales.horizon"]) if "scales.horizon" in params else None,
        utc_index(pd.to_datetime(pd.read_csv(run.path(_ERUPTIONS))["onset"], format="ISO8601")),
        tags.get("verdict", ""),
        tags.get("retrospective") == "true",
    )
    return entrant, Record(tags["site"], None, None, tags.get("simulated") == "true", credit=tags.get("credit"))


def log_contest(store: Store, contest: Contest, record: Record, config: Config) -> tuple[dict[str, object], str]:
    """Log a run beside the first's. Returns where its parts are, and how to open it."""
    tags = {"command": "compare", "site": record.name, "simulated": record.simulated, "credit": record.credit}
    with start_run(store, record.name, f"compare {contest.first.name} with {contest.second.name}", tags) as run:
        run.params({"runs": list(config.runs), "seed": config.seed})
        run.text(CONFIG, mask_secrets(config_yaml(config)))
        run.metrics({f"compare/{key}": value for key, value in contest.metrics.items() if "/" not in key})
        log_verdict(run, record, contest.verdict)
        images = log_figures(run, record, {"lead": contest_figure(contest)})
        run.text("report.html", contest_report(contest, record, images))
    return {**run.identity, "report": run.path("report.html"), "figures": run.figures()}, how_to_open(run, config)
