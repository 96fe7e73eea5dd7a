"""What every stored model offers, whatever its kind, and how one is opened."""

import importlib
import json
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import pandas as pd

from eruptcast.errors import UserError
from eruptcast.forecasting.storage import check_format

_CLASSES = {
    "forecaster": "eruptcast.forecasting.forecaster:Forecaster",
    "pooled": "eruptcast.studies.transfer.model:PooledForecaster",
    "regimes": "eruptcast.studies.regimes.model:RegimeModel",
}


class Outlook(NamedTuple):
    """What a model's probability means."""

    horizon: timedelta
    base_rate: float
    alert_threshold: float


class Model(Protocol):
    """What the registry stores, `predict` and `monitor` run, and MLflow serves."""

    kind: ClassVar[str]
    n_jobs: int

    @property
    def about(self) -> dict[str, Any]:
        """`site`, `simulated`, and the `recipe` that made the streams from waveforms, if there is one."""

    @property
    def stream_names(self) -> list[str]: ...

    @property
    def uses_history(self) -> bool: ...

    @property
    def step(self) -> timedelta:
        """The time between forecasts."""

    @property
    def needed_data(self) -> timedelta:
        """The stretch of streams that one forecast needs."""

    @property
    def outlook(self) -> Outlook | None:
        """None for a model that gives no probability."""

    def history_start(self, eruptions: Any, since: pd.Timestamp) -> pd.Timestamp:
        """Streams before this time change no forecast from ``since`` on."""

    def predict(self, streams: pd.DataFrame, eruptions: Any = None, *, since: Any = None) -> pd.DataFrame:
        """A table with `time`, `coverage` and `status`, whose last row is issued at the end of the data."""

    def save(self, folder: str | Path) -> None:
        """Write `model.json`, with `kind` and `format_version`, and any arrays beside it."""

    @classmethod
    def load(cls, folder: str | Path) -> Self: ...


def load_folder(folder: Path) -> Model:
    manifest = json.loads((folder / "model.json").read_text())
    check_format(manifest["format_version"])
    if manifest["kind"] not in _CLASSES:
        raise UserError(f"This eruptcast does not know models of the kind {manifest['kind']}. Upgrade it.")
    module, name = _CLASSES[manifest["kind"]].split(":")
    model: Model = getattr(importlib.import_module(module), name).load(folder)
    return model
