"""Package a model as an MLflow pyfunc, with its own code and no pickle."""

import json
import re
import shutil
import tempfile
import warnings
from functools import cache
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
from eruptcast.forecasting.kinds import FORMAT_VERSION, Model, stored_requirements
from eruptcast.forecasting.served import ERUPTION_COLUMN
from eruptcast.tracking.provenance import PACKAGE
from eruptcast.tracking.runs import Run

DATA, _LOADER = "data/forecaster", "eruptcast.tracking.pyfunc"
EXAMPLE_INPUT, EXAMPLE_OUTPUT = "example_input.parquet", "example_output.parquet"
# Never eruptcast itself: the model carries that code, and a stranger could own the name on a public index.
_REQUIRED = (
    "mlflow humanize joblib numba numpy packaging pandas platformdirs psutil pyarrow pydantic pyyaml scikit-learn "
    "scipy skops threadpoolctl tqdm tsfresh"
)
_OUTPUT_TYPES = {"f": "double", "b": "boolean", "i": "long", "M": "datetime"}


def log_model(run: Run, model: Model, example: pd.DataFrame | None = None, name: str | None = None) -> str:
    """Log a model to a run, under the run's name unless it is given one, and return its URI.

    With an ``example`` input it is whole, and fit for the registry. Without one it is light, as for a fold, and
    loads where eruptcast is installed.
    """
    client = run.store.client
    name = re.sub(r"""[/:.%"']""", "_", name or client.get_run(run.run_id).info.run_name)
    logged = client.create_logged_model(run.experiment_id, name, source_run_id=run.run_id, model_type=model.kind)
    manifest = Manifest(run_id=run.run_id, model_id=logged.model_id)
    manifest.metadata = {"format_version": FORMAT_VERSION, "kind": model.kind, **model.about}
    with tempfile.TemporaryDirectory() as scratch:
        if example is None:
            folder = _save_light(model, manifest, Path(scratch))
        else:
            folder = _save_whole(model, manifest, Path(scratch), example)
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.run_id, [LoggedModelOutput(logged.model_id, 0)])
    return f"models:/{logged.model_id}"


def _save_light(model: Model, manifest: Manifest, folder: Path) -> Path:
    """A backtest has up to hundreds of these, so they skip the copies and environments of `save_model`."""
    model.save(folder / DATA)
    manifest.signature = _signature(model)
    mlflow.pyfunc.add_to_model(manifest, loader_module=_LOADER, data=DATA)
    manifest.save(folder / "MLmodel")
    (folder / "requirements.txt").write_text("\n".join(_requirements(folder / DATA)))
    return folder


def _save_whole(model: Model, manifest: Manifest, scratch: Path, example: pd.DataFrame) -> Path:
    data, code, target = scratch / Path(DATA).name, scratch / "eruptcast", scratch / "model"
    model.save(data)
    answer = model.predict(example)
    example.to_parquet(data / EXAMPLE_INPUT)
    answer.to_parquet(data / EXAMPLE_OUTPUT)
    for source, copy in ((PACKAGE, code), (PRESETS, code / "conf")):
        shutil.copytree(source, copy, copy_function=shutil.copyfile, dirs_exist_ok=True, ignore=_not_source)
        for folder in (copy, *copy.glob("**/")):  # a read-only installation must not make a read-only copy
            folder.chmod(0o755)
    warnings.filterwarnings("ignore", "Operation with range is deprecated", module="mlflow")
    mlflow.pyfunc.save_model(
        str(target),
        loader_module=_LOADER,
        data_path=str(data),
        code_paths=[str(code)],
        mlflow_model=manifest,
        signature=_signature(model, answer),
        input_example=example,
        pip_requirements=_requirements(data),
    )
    request = target / "serving_input_example.json"  # MLflow indents it, which doubles its size
    request.write_text(json.dumps(json.loads(request.read_bytes()), separators=(",", ":")))
    return target


def _signature(model: Model, answer: pd.DataFrame | None = None) -> ModelSignature:
    """MLflow's `datetime` refuses zones and its `double` refuses integers, so the model checks the values itself."""
    required = ["time", *model.stream_names, *[ERUPTION_COLUMN] * model.uses_history]
    optional = [ERUPTION_COLUMN, *model.catalogue_columns] if model.catalogue_columns else []
    inputs = Schema([ColSpec(AnyType(), name, name in required) for name in dict.fromkeys(required + optional)])
    outputs = None
    if answer is not None:
        outputs = Schema([ColSpec(_OUTPUT_TYPES.get(x.dtype.kind, "string"), name) for name, x in answer.items()])
    return ModelSignature(inputs, outputs, ParamSchema([ParamSpec("latest", "boolean", False)]))


def _requirements(stored: Path) -> list[str]:
    return [_pinned(name) for name in _REQUIRED.split()] + stored_requirements(stored)


@cache
def _pinned(name: str) -> str:
    return f"{name}=={version(name)}"


def _not_source(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name.startswith((".", "__pycache__"))]
