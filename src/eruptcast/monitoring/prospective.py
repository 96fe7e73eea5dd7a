"""Log a monitor's true out-of-sample skill and its feature drift, to one run for each version."""

from datetime import timedelta

import pandas as pd
import pyarrow.parquet

from eruptcast.data.record import Record
from eruptcast.files import replacing
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.monitoring.deployed import Deployed
from eruptcast.monitoring.forecast_log import Ledger
from eruptcast.monitoring.outcomes import feature_drift, prospective_skill, watched_features
from eruptcast.tracking.runs import open_run, start_run
from eruptcast.tracking.store import Store, open_store


def log_outcomes(
    ledger: Ledger, deployed: Deployed, record: Record, issued: pd.DataFrame, now: pd.Timestamp, late: timedelta
) -> dict[str, float]:
    """``issued`` holds this version's rows. Rows from a set clock are scored as a `replay`, never as `prospective`."""
    model = deployed.model
    metrics: dict[str, float] = {}
    if not isinstance(model, Forecaster) or issued.empty:
        return {}
    for replay, rows in issued.groupby("replay") if record.catalogue is not None else ():
        assert record.catalogue is not None
        skill = prospective_skill(rows, record.catalogue, model.fitted.preparation.scales.horizon, now, late)
        metrics |= {f"{'replay' if replay else 'prospective'}/{name}": value for name, value in skill.items()}
    with open_store(create=False) as store:
        if model.stream_names and record.streams is not None:
            drift = feature_drift(model, record.streams, _training_features(store, deployed, model))
            metrics |= {"drift/mean": drift.mean(), "drift/max": drift.max(), **drift.add_prefix("drift/feature/")}
        key = f"run of {deployed.folder.name}"
        if not (run_id := ledger.state().get(key)):
            tags = {"command": "monitor", "version": deployed.version, "simulated": record.simulated}
            title = f"monitor, version {deployed.version}" + " (simulated data)" * record.simulated
            with start_run(store, model.about.get("site", record.name), title, tags) as started:
                ledger.append(state={key: (run_id := started.run_id)})
        return open_run(store, run_id).metrics(metrics, step=len(issued))


def _training_features(store: Store, deployed: Deployed, model: Forecaster) -> pd.DataFrame:
    kept = deployed.folder / "training_features.parquet"
    if not kept.exists():
        source = open_run(store, deployed.run_id).path("features.parquet")
        held = set(pyarrow.parquet.read_schema(source).names)
        with replacing(kept) as temporary:
            pd.read_parquet(source, columns=[x for x in watched_features(model) if x in held]).to_parquet(temporary)
    return pd.read_parquet(kept)
