"""The loader that MLflow calls for a stored model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from eruptcast.data.io.tables import as_streams
from eruptcast.errors import UserError
from eruptcast.forecasting.kinds import Model, load_folder
from eruptcast.words import counted, duration_words

SPARE_STEPS, SPARE_STEPS_FOR_LATEST = 10_000, 100_000
"""How many more steps than rows a request may span."""


class _JsonSafeTable(pd.DataFrame):
    """MLflow's server writes `to_dict` as JSON, where NaN is invalid. In process, the columns stay floats."""

    def to_dict(self, *args: Any, **kwargs: Any) -> Any:
        return pd.DataFrame(self).astype(object).where(self.notna(), None).to_dict(*args, **kwargs)


class ServedModel:
    """A stored model as MLflow calls it. Bad input becomes the error that its server answers with HTTP 400."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def get_raw_model(self) -> Model:
        """The model itself, for `explain` and the rest of its methods."""
        return self.model

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """The forecast table, or with the param `latest` its last row."""
        latest = bool(params and params.get("latest"))
        try:
            self._check_span(model_input, latest)
            return _JsonSafeTable(self.model.predict(model_input, since="latest" if latest else None))
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _check_span(self, request: pd.DataFrame, latest: bool) -> None:
        """A few rows that lie years apart would otherwise buy a forecast for every step between them."""
        times = as_streams(request[["time"]].assign(row=1.0), self.model.conditions.streams_timezone).index
        span, step = times[-1] - times[0], self.model.scales.step
        spare = SPARE_STEPS_FOR_LATEST if latest else SPARE_STEPS
        if span // step > len(request) + spare:
            remedy = "Send a shorter span" + ("" if latest else ', or add "params": {"latest": true}')
            raise UserError(
                f"The request's {counted(len(request), 'row')} span {duration_words(span)}, which is {span // step:,} "
                f"steps of {duration_words(step)}. The limit is {spare:,} steps more than it has rows. {remedy}."
            )


def _load_pyfunc(data_path: str) -> ServedModel:
    return ServedModel(load_folder(Path(data_path)))
