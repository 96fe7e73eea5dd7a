"""The loader that MLflow calls for a stored model."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from eruptcast.errors import UserError
from eruptcast.forecasting.kinds import Model, load_folder


class _JsonSafeTable(pd.DataFrame):
    """MLflow's server writes `to_dict` as JSON, where NaN is invalid. In process, the columns stay floats."""

    def to_dict(self, *args: Any, **kwargs: Any) -> Any:
        return pd.DataFrame(self).astype(object).where(self.notna(), None).to_dict(*args, **kwargs)


class ServedModel:
    def __init__(self, model: Model) -> None:
        self.model = model

    def get_raw_model(self) -> Model:
        return self.model

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        since = "latest" if params and params.get("latest") else None
        try:
            return _JsonSafeTable(self.model.predict(model_input, since=since))
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(data_path: str) -> ServedModel:
    return ServedModel(load_folder(Path(data_path)))
