"""Open the tracking store: `MLFLOW_TRACKING_URI`, or else a SQLite file in ./mlruns that survives being moved."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from eruptcast.errors import UserError
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.database import create_database, follow_move
from eruptcast.tracking.view import RUNS_VIEW

StoreError = MlflowException
_SQLITE = "sqlite:///"
_STORE_LIBRARIES = ("mlflow", "sqlalchemy", "sqlite3", "boto3", "botocore")
_S3_EXTRA = "the extra s3: pip install '.[s3]' in eruptcast's folder"
_POSTGRESQL_EXTRA = "the extra postgresql: pip install '.[postgresql]' in eruptcast's folder"
_DRIVERS = {
    "boto3": _S3_EXTRA,
    "botocore": _S3_EXTRA,
    "psycopg": _POSTGRESQL_EXTRA,
    "psycopg2": f"{_POSTGRESQL_EXTRA}, and start the address with postgresql+psycopg://",
    "MySQLdb": "it with pip install mysqlclient",
    "pymysql": "it with pip install pymysql",
    "pyodbc": "it with pip install pyodbc",
}


@dataclass(frozen=True)
class Store:
    """A tracking store and its registry. Get it from `open_store`."""

    uri: str
    folder: Path | None
    """Where a SQLite store keeps its database and artifacts; None for a server."""

    @cached_property
    def client(self) -> MlflowClient:
        return MlflowClient(self.uri, os.environ.get("MLFLOW_REGISTRY_URI") or self.uri)

    @property
    def is_server(self) -> bool:
        """Whether it is a tracking server, which has a UI of its own."""
        return self.uri.startswith("http")

    @property
    def shown_uri(self) -> str:
        """Its address, with no password."""
        return str(mask_secrets(self.uri))

    def lock(self) -> AbstractContextManager[object]:
        """Keeps other processes on a SQLite store out of a read followed by a write."""
        return FileLock(self.folder / ".lock", is_singleton=True) if self.folder else nullcontext()

    def experiment_id(self, name: str) -> str:
        """The id of a site's experiment, which is created if need be."""
        with self.lock():
            if self.client.get_experiment_by_name(name) is None:
                location = (self.folder / "artifacts").as_uri() if self.folder else None
                tags = {"mlflow.experimentKind": "custom_model_development", **RUNS_VIEW}
                with unless_it_exists():
                    self.client.create_experiment(name, location, tags)
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise UserError(f"The experiment {name} was deleted. Restore it in MLflow, or choose another site.name.")
        return str(experiment.experiment_id)


@contextmanager
def open_store(*, create: bool = True) -> Iterator[Store]:
    """The store, ready to use. Inside the block, its failures are reported as messages."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlruns/mlflow.db"
    if "://" not in uri and not uri.startswith("databricks"):  # MLflow no longer takes a bare folder
        uri = f"{_SQLITE}{Path(uri.removeprefix('file:'), 'mlflow.db')}"
    store = Store(uri, None)
    if uri.startswith(("s3:", "gs:", "wasbs:")):
        raise UserError(
            f"MLFLOW_TRACKING_URI={store.shown_uri} can hold files, but not runs. Set it to an MLflow server that was "
            f"started with --artifacts-destination {store.shown_uri}. For S3, install {_S3_EXTRA}."
        )
    try:
        if uri.startswith(_SQLITE):
            store = _embedded(Path(uri.removeprefix(_SQLITE)).expanduser().resolve(), create)
        elif not store.is_server:
            store.client.search_experiments(max_results=1)  # so that `ui` fails here, and not in MLflow's server
        yield store
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and (driver := _DRIVERS.get(str(error.name).partition(".")[0])):
            raise UserError(
                f"The tracking store {store.shown_uri} needs the package {error.name}. Install {driver}."
            ) from None
        if type(error).__module__.partition(".")[0] not in _STORE_LIBRARIES:
            raise
        cause = mask_secrets(str(getattr(error, "orig", error))).partition("\n")[0][:400].rstrip(".")
        raise UserError(
            f"The tracking store {store.shown_uri} failed: {cause}. Check that it is up and has room, then run "
            "the command again; computed features are kept."
        ) from None


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """Another process may create the same thing first."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _embedded(database: Path, create: bool) -> Store:
    if re.search(r"[?#]|%[0-9a-fA-F]{2}", str(database)):
        raise UserError(
            f"MLflow cannot keep a store in {database.parent}, as it reads ?, # and % in a path as parts of a URL. "
            "Work in another folder, or set MLFLOW_TRACKING_URI=sqlite:////OTHER/FOLDER/mlflow.db"
        )
    store = Store(f"{_SQLITE}{database}", database.parent)
    if not database.exists():
        if not create:
            raise UserError(
                f"There is no tracking store in {database.parent}. Run this in the folder where you trained, "
                "or set MLFLOW_TRACKING_URI."
            )
        database.parent.mkdir(parents=True, exist_ok=True)
        with store.lock():
            if not database.exists():
                create_database(database)
    follow_move(database)
    return store
