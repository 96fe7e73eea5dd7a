"""Open a stored model by its URI or its folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eruptcast.errors import UserError
from eruptcast.forecasting.kinds import load_folder


def load_forecaster(uri: str | Path) -> Any:
    """The model at `models:/NAME@champion`, `models:/NAME/3`, `runs:/RUN/model`, or in a folder.

    It runs on the installed code, and a folder is opened without importing MLflow.
    """
    with model_folder(str(uri)) as folder:
        return load_folder(folder)


@contextmanager
def model_folder(uri: str) -> Iterator[Path]:
    """The folder that holds the model's `model.json`, for as long as the block runs."""
    if Path(uri).expanduser().is_dir():
        yield _data_folder(Path(uri).expanduser(), uri)
        return
    if ":/" not in uri:
        raise UserError(
            f"model_uri={uri} is neither a folder nor a model URI. Write it as models:/NAME@champion or "
            "models:/NAME/VERSION; `eruptcast models` lists them."
        )
    from mlflow.artifacts import download_artifacts

    from eruptcast.tracking.registry import artifact_location
    from eruptcast.tracking.store import open_store

    with open_store(create=False) as store, tempfile.TemporaryDirectory() as scratch:
        data = f"{artifact_location(store, uri)}/data"
        yield _data_folder(Path(download_artifacts(data, dst_path=scratch, tracking_uri=store.uri)), uri)


def _data_folder(folder: Path, uri: str) -> Path:
    for inner in (".", "forecaster", "data/forecaster"):
        if (folder / inner / "model.json").is_file():
            return folder / inner
    raise UserError(f"{uri} is not a model of eruptcast's, or its files are gone: it holds no model.json.")
