"""The SQLite file of the embedded store: create it whole, and keep its paths right when its folder moves."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import mlflow

from eruptcast.config.cache import kernel_folder
from eruptcast.files import replacing

_ROOT_TAG = "eruptcast.artifact_root"
_ABSOLUTE_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def create_database(database: Path) -> None:
    """Under another name until it is whole, since a kill during the migrations leaves a file that cannot be opened.

    The migrations take over a second, so their result is kept with this machine's compiled kernels, and copied.
    """
    for leftover in database.parent.glob(f".*.{database.name}*"):
        leftover.unlink()
    empty = kernel_folder() / f"empty-store-{mlflow.__version__}.db"
    with replacing(database) as temporary:
        if _is_whole(empty):
            shutil.copyfile(empty, temporary)
            return
        _migrate(temporary)
        with suppress(OSError), replacing(empty) as copy:
            shutil.copyfile(temporary, copy)


def follow_move(database: Path) -> None:
    """MLflow stores absolute paths, so rewrite them once the folder has been moved or copied."""
    root = (database.parent / "artifacts").as_uri()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiment_tags'").fetchone():
            return
        found = connection.execute("SELECT value FROM experiment_tags WHERE key = ?", (_ROOT_TAG,)).fetchone()
        if found is None or found[0] == root:
            return
        for table, column in _ABSOLUTE_PATHS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                {"old": found[0], "new": root},
            )
        connection.execute("UPDATE experiment_tags SET value = ? WHERE key = ?", (root, _ROOT_TAG))


def _migrate(database: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    root = (database.parent / "artifacts").as_uri()
    SqlAlchemyStore(f"sqlite:///{database}", root).engine.dispose()
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(
            "INSERT INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, 0)", (_ROOT_TAG, root)
        )


def _is_whole(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("SELECT 1 FROM experiment_tags")
            return bool(connection.execute("PRAGMA quick_check").fetchone() == ("ok",))
    except sqlite3.Error:
        return False
