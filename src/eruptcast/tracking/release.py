"""Register a model with its example and its card."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from eruptcast.config.base import format_duration
from eruptcast.config.core import Config
from eruptcast.data.grid import infer_interval
from eruptcast.data.record import Record
from eruptcast.evaluation.backtest import Backtest
from eruptcast.evaluation.evidence import Evidence
from eruptcast.evaluation.rows import issued_rows
from eruptcast.forecasting.forecaster import ERUPTION_COLUMN, Forecaster
from eruptcast.forecasting.kinds import Model
from eruptcast.reporting.card import forecaster_card
from eruptcast.tracking.packaging import log_model
from eruptcast.tracking.registry import Version, register
from eruptcast.tracking.runs import Run


def release(run: Run, model: Model, example: pd.DataFrame, name: str, card: str, tags: Mapping[str, Any]) -> Version:
    """Register any kind of model as the challenger of ``name``.

    `promote` reads the tags `horizon` and `retrospective`, and the run's metrics and `forecast.parquet`.
    """
    run.text("model_card.md", card)
    return register(run, log_model(run, model, example), name, card, {"kind": model.kind, **tags})


def release_forecaster(
    run: Run,
    record: Record,
    config: Config,
    forecaster: Forecaster,
    streams: pd.DataFrame,
    backtest: Backtest,
    evidence: Evidence,
) -> Version:
    end = issued_rows(backtest.table)["time"].iloc[-1]
    example = example_input(forecaster, streams, backtest.data.catalogue.onsets, end)
    tags = {
        "model": config.model.name,
        "horizon": format_duration(backtest.data.scales.horizon),
        "validation": config.validation.name,
        "retrospective": backtest.retrospective,
        "verdict": evidence.verdict,
    }
    return release(run, forecaster, example, record.name, forecaster_card(forecaster, record, evidence), tags)


def example_input(
    model: Model, streams: pd.DataFrame, onsets: pd.DatetimeIndex | None, end: pd.Timestamp
) -> pd.DataFrame:
    """Just enough of the record before ``end`` for a few forecasts, as a caller would send it."""
    interval = infer_interval(streams.index)
    first, stop = streams.index.searchsorted([end - model.needed_data - 2 * model.step, end])
    rows = streams.iloc[max(0, min(first, stop - 2)) : stop]
    example = rows[model.stream_names].replace([np.inf, -np.inf], np.nan).reset_index(drop=True)
    example.insert(0, "time", rows.index.strftime("%Y-%m-%dT%H:%M:%SZ"))
    if model.uses_history and onsets is not None:
        held = onsets.searchsorted(rows.index + interval) > onsets.searchsorted(rows.index)
        example[ERUPTION_COLUMN] = held.astype(int)
    example.attrs = {}
    return example
