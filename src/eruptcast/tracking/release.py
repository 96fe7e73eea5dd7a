"""Register a model with its example and its card."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from mlflow.entities import Metric

from eruptcast.config.base import format_duration
from eruptcast.config.core import Config
from eruptcast.config.promotion import PromoteSettings
from eruptcast.data.catalogue import Catalogue
from eruptcast.data.grid import infer_interval
from eruptcast.data.record import Record
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.evidence import Evidence
from eruptcast.evaluation.gates import evidence_gates, warning_tags
from eruptcast.evaluation.rows import issued_rows
from eruptcast.forecasting.forecaster import Forecaster
from eruptcast.forecasting.kinds import Model
from eruptcast.forecasting.served import with_catalogue
from eruptcast.forecasting.table import OK
from eruptcast.reporting.card import forecaster_card
from eruptcast.tracking.descriptions import spaced_tables
from eruptcast.tracking.keys import as_tags
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.promotion import gate_tags, with_gates
from eruptcast.tracking.registry import Version, register
from eruptcast.tracking.runs import REPRODUCES, Run

_ROWS_TO_SHOW_AN_ONSET = 10_000  # MLflow stores an example twice as JSON, at about 200 bytes a row
_MODEL_METRICS = ("brier_skill", "auc", "p_value", "n_test_eruptions", "onset_pinball_skill", "stability")


def release(
    run: Run,
    model: Model,
    example: pd.DataFrame,
    name: str,
    card: str,
    tags: Mapping[str, Any],
    limits: PromoteSettings | None = None,
) -> Version:
    """Register any kind of model as the challenger of ``name``, with the gates that its evidence passes or fails.

    Log the run's metrics first. `promote` reads them, the run's `forecast.parquet`, and the tags `horizon`,
    `retrospective`, `warning.leak` and `warning.holes`. A rerun by `reproduce` logs its model and registers nothing.
    """
    run.text("model_card.md", card)
    uri, client = log_model(run, model, example), run.store.client
    # With their first timestamps, so that the run does not get them twice.
    scores = [metric for key in _MODEL_METRICS for metric in client.get_metric_history(run.run_id, key)[-1:]]
    shared = [Metric(x.key, x.value, x.timestamp, x.step, model_id=uri.removeprefix("models:/")) for x in scores]
    client.log_batch(run.run_id, metrics=shared)
    described = as_tags({**run.inherited, "kind": model.kind, **tags})
    if REPRODUCES in described:
        return Version(name, 0, run.run_id, uri, described, datetime.now(UTC))
    gates = evidence_gates(run.logged_metrics(), described, limits or PromoteSettings())
    return register(
        run, uri, name, with_gates(spaced_tables(card), gates), described | gate_tags(gates, complete=False)
    )


def release_forecaster(
    run: Run,
    record: Record,
    config: Config,
    forecaster: Forecaster,
    streams: pd.DataFrame,
    backtest: Backtest,
    evidence: Evidence,
) -> Version:
    """Register the forecaster that was refitted after a backtest."""
    issued = issued_rows(backtest.forecast)
    whole = issued[issued["status"] == OK]
    end = (whole if len(whole) else issued)["time"].iloc[-1] - (forecaster.conditions.delay or timedelta(0))
    example = example_input(forecaster, streams, backtest.data.catalogue, end)
    tags = {
        "model": config.model.name,
        "horizon": format_duration(backtest.data.scales.horizon),
        "validation": config.validation.name,
        "retrospective": backtest.retrospective,
        "verdict": evidence.verdict,
        **warning_tags(evidence.warnings),
    }
    card = forecaster_card(forecaster, record, evidence)
    return release(run, forecaster, example, record.name, card, tags, config.promote)


def example_input(model: Model, streams: pd.DataFrame, catalogue: Catalogue | None, end: pd.Timestamp) -> pd.DataFrame:
    """A request, as a caller would send it, with enough of the record for the forecast at ``end`` to be `ok`.

    A model remembers its training record, so that is seldom much. It is lengthened until the model itself says so.
    """
    interval, stop = infer_interval(streams.index), streams.index.searchsorted(end)
    shortest = max(2, (model.needed_data + 2 * model.scales.step) // interval)
    if model.uses_history and catalogue is not None and len(onsets := catalogue.between(end=end).onsets):
        shortest = max(shortest, min((end - onsets[-1]) // interval + 2, _ROWS_TO_SHOW_AN_ONSET))

    def request(length: int) -> pd.DataFrame:
        rows = streams.iloc[max(0, stop - length) : stop][model.stream_names].replace([np.inf, -np.inf], np.nan)
        if model.uses_history and catalogue is not None:
            rows = with_catalogue(rows, catalogue, interval, model.catalogue_columns)
        example = rows.reset_index(drop=True)
        example.insert(0, "time", rows.index.strftime("%Y-%m-%dT%H:%M:%SZ"))
        example.attrs = {}
        return example

    for length in (shortest, 4 * shortest, 16 * shortest, stop):
        if model.predict(example := request(length), since="latest")["status"].iloc[-1] == OK:
            return example
    return request(shortest)
