"""Package a model as an MLflow pyfunc, with its own code and no pickle."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model as Manifest
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from eruptcast.config.presets import PRESETS
from eruptcast.forecasting.forecaster import ERUPTION_COLUMN
from eruptcast.forecasting.kinds import Model
from eruptcast.forecasting.storage import FORMAT_VERSION
from eruptcast.tracking.provenance import PACKAGE
from eruptcast.tracking.runs import Run

EXAMPLE_INPUT, EXAMPLE_OUTPUT = "example_input.parquet", "example_output.parquet"
# Never eruptcast itself: the model carries that code, and a stranger could own the name on a public index.
_REQUIRED = (
    "mlflow joblib numba numpy pandas platformdirs pyarrow pydantic scikit-learn scipy skops threadpoolctl tqdm tsfresh"
)
_OUTPUT_TYPES = {"f": "double", "b": "boolean", "i": "long", "M": "datetime"}


def log_model(run: Run, model: Model, example: pd.DataFrame | None = None) -> str:
    """Log a model to a run, and return its URI.

    With an ``example`` input it is whole, and fit for the registry. Without one it is light, as for a fold, and
    loads where eruptcast is installed.
    """
    client = run.store.client
    logged = client.create_logged_model(run.experiment_id, "model", source_run_id=run.run_id, model_type=model.kind)
    with tempfile.TemporaryDirectory() as scratch:
        manifest = Manifest(run_id=run.run_id, model_id=logged.model_id)
        client.log_model_artifacts(logged.model_id, str(_package(model, example, Path(scratch), manifest)))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.run_id, [LoggedModelOutput(logged.model_id, 0)])
    return f"models:/{logged.model_id}"


def _package(model: Model, example: pd.DataFrame | None, scratch: Path, manifest: Manifest) -> Path:
    data, code, target = scratch / "forecaster", scratch / "eruptcast", scratch / "model"
    model.save(data)
    outputs = None
    if example is not None:
        answer = model.predict(example)
        example.to_parquet(data / EXAMPLE_INPUT)
        answer.to_parquet(data / EXAMPLE_OUTPUT)
        outputs = Schema([ColSpec(_OUTPUT_TYPES.get(x.dtype.kind, "string"), name) for name, x in answer.items()])
        for source, copy in ((PACKAGE, code), (PRESETS, code / "conf")):
            shutil.copytree(source, copy, copy_function=shutil.copyfile, dirs_exist_ok=True, ignore=_not_source)
            for folder in (copy, *copy.glob("**/")):  # a read-only installation must not make a read-only copy
                folder.chmod(0o755)
    # MLflow's `datetime` refuses zones and its `double` refuses integers, so the model checks the values itself.
    names = ["time", *model.stream_names, *[ERUPTION_COLUMN] * model.uses_history]
    inputs = Schema([ColSpec(AnyType(), name) for name in names])
    warnings.filterwarnings("ignore", ".*An input example was not provided", module="mlflow")
    mlflow.pyfunc.save_model(
        str(target),
        loader_module="eruptcast.tracking.pyfunc",
        data_path=str(data),
        code_paths=None if example is None else [str(code)],
        mlflow_model=manifest,
        signature=ModelSignature(inputs, outputs, ParamSchema([ParamSpec("latest", "boolean", False)])),
        input_example=example,
        pip_requirements=[f"{name}=={version(name)}" for name in _REQUIRED.split()],
        metadata={"format_version": FORMAT_VERSION, "kind": model.kind, **model.about},
    )
    return target


def _not_source(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name.startswith((".", "__pycache__"))]
