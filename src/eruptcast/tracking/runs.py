"""A tracked run, and all that can be logged to it. It uses no global state of MLflow's, so threads can share it."""

import hashlib
import json
import math
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri
from sqlalchemy.exc import OperationalError

from eruptcast.config.cache import CacheSettings
from eruptcast.data.io.output import write_table
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.provenance import PROCESS_TAG, code_tags, has_died, this_process
from eruptcast.tracking.store import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_VALUE, _DIGESTED_ROWS = 5000, 1_000_000


@dataclass(frozen=True, eq=False)
class Run:
    store: Store
    experiment_id: str
    run_id: str
    inherited: Mapping[str, Any] = field(default_factory=dict)
    """Tags that nested runs carry too, such as whether the data is simulated."""

    @property
    def identity(self) -> dict[str, str]:
        """The keys that name this run in a command's result."""
        return {"run_id": self.run_id, "experiment_id": self.experiment_id, "tracking_uri": self.store.shown_uri}

    def params(self, values: Mapping[str, Any]) -> None:
        """Nested mappings become dotted keys."""
        flat = pd.json_normalize(mask_secrets(values)).iloc[0].dropna() if values else {}
        params = [Param(safe_key(key), str(value)[:_LONGEST_VALUE]) for key, value in flat.items()]
        self.store.client.log_batch(self.run_id, params=params)

    def metrics(self, values: Mapping[str, float], step: int = 0) -> dict[str, float]:
        """Log the finite values, and return them under the keys that MLflow holds."""
        kept = {safe_key(key): float(value) for key, value in values.items() if math.isfinite(value)}
        now = int(time.time() * 1000)
        self.store.client.log_batch(self.run_id, metrics=[Metric(key, x, now, step) for key, x in kept.items()])
        return kept

    def series(self, key: str, values: Iterable[float], steps: Iterable[int] | None = None) -> None:
        """Log a curve as one metric, which the UI charts against ``steps``: by default 0, 1, 2 and so on.

        Values that are not finite are left out. The runs table shows the value at the last step.
        """
        points = enumerate(values) if steps is None else zip(steps, values, strict=True)
        now = int(time.time() * 1000)
        metrics = [Metric(safe_key(key), float(x), now, int(step)) for step, x in points if math.isfinite(x)]
        self.store.client.log_batch(self.run_id, metrics=metrics)

    def logged_metrics(self) -> dict[str, float]:
        return dict(self.store.client.get_run(self.run_id).data.metrics)

    def tags(self, values: Mapping[str, Any]) -> None:
        self.store.client.log_batch(self.run_id, tags=[RunTag(*pair) for pair in as_tags(values).items()])

    def describe(self, markdown: str) -> None:
        """Set the text at the top of the run's page."""
        self.tags({"mlflow.note.content": markdown})

    def dataset(self, name: str, frame: pd.DataFrame, source: str) -> str:
        """Record an input under a digest of all its content, which is returned."""
        digest = content_digest(frame)
        schema = {"mlflow_colspec": [{"type": "double", "name": str(column)} for column in frame.columns[:200]]}
        profile = json.dumps({"num_rows": len(frame), "num_elements": frame.size})
        where = json.dumps({"uri": mask_secrets(source)[:_LONGEST_VALUE]})
        dataset = Dataset(name, digest, "local", where, json.dumps(schema) if frame.shape[1] else None, profile)
        self.store.client.log_inputs(self.run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", name)])])
        return digest

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yield a path to write to, which becomes the artifact ``name``."""
        folder, _, base = name.rpartition("/")
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, base)
            self.store.client.log_artifact(self.run_id, str(Path(scratch, base)), folder or None)

    def table(self, name: str, frame: pd.DataFrame) -> None:
        """``name`` ends in .csv, which the MLflow UI shows, or .parquet."""
        with self.file(name) as path:
            write_table(frame, path)

    def text(self, name: str, text: str) -> None:
        with self.file(name) as path:
            path.write_text(text, encoding="utf-8")

    def figure(self, name: str, figure: "Figure") -> bytes:
        """Log `figures/NAME.png`, and return it."""
        with self.file(f"figures/{name}.png") as path:
            figure.savefig(path, pil_kwargs={"compress_level": 3})
            return path.read_bytes()

    def figures(self) -> dict[str, str]:
        """The path of each figure that has been logged, by its name."""
        logged = self.store.client.list_artifacts(self.run_id, "figures")
        return {Path(item.path).stem: self.path(item.path) for item in logged}

    def path(self, name: str) -> str:
        """An artifact's path on this machine. One on a server is fetched into the cache folder."""
        root = self.store.client.get_run(self.run_id).info.artifact_uri
        if is_local_uri(root, is_tracking_or_registry_uri=False):
            return str(Path(local_file_uri_to_path(root), name))
        folder = CacheSettings().root / "artifacts" / self.run_id
        folder.mkdir(parents=True, exist_ok=True)
        return str(self.store.client.download_artifacts(self.run_id, name, str(folder)))

    @contextmanager
    def child(self, name: str, tags: Mapping[str, Any] | None = None) -> Iterator["Run"]:
        own = {**(tags or {}), "mlflow.parentRunId": self.run_id}
        with _running(self.store, self.experiment_id, name, self.inherited, own) as run:
            yield run


@contextmanager
def start_run(store: Store, experiment: str, name: str, tags: Mapping[str, Any]) -> Iterator[Run]:
    """A run that ends as FINISHED, FAILED or KILLED. Those that killed processes left open are closed first."""
    experiment_id = store.experiment_id(experiment)
    _close_abandoned(store, experiment_id)
    with _running(store, experiment_id, name, tags, code_tags() | {"mlflow.source.name": "eruptcast"}) as started:
        yield started


@contextmanager
def reopen(run: Run) -> Iterator[Run]:
    """Make an ended or abandoned run this process's own, and running, until the block ends."""
    run.tags({PROCESS_TAG: this_process()})
    _close_abandoned(run.store, run.experiment_id)
    run.store.client.update_run(run.run_id, status="RUNNING")
    with _ending(run):
        yield run


def open_run(store: Store, run_id: str) -> Run:
    """An existing run, to read from or add to. Its status is left as it is."""
    return Run(store, store.client.get_run(run_id).info.experiment_id, run_id)


def content_digest(frame: pd.DataFrame) -> str:
    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    for first in range(0, len(frame), _DIGESTED_ROWS):
        rows = frame.iloc[first : first + _DIGESTED_ROWS].reset_index()
        digest.update(pd.util.hash_pandas_object(rows, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:32]


def safe_key(key: str) -> str:
    """A key that MLflow accepts. One that had to change ends in a digest, so that two keys never merge."""
    safe = "/".join(part.strip(".") or "_" for part in re.sub(r"[^\w\-. :/]", "_", key).split("/"))
    if safe == key and len(key) <= 250:
        return key
    head, slash, last = safe.rpartition("/")
    mark = hashlib.sha256(key.rpartition("/")[0].encode() if slash else key.encode()).hexdigest()[:4]
    return f"{head[:150]}-{mark}/{last[:90]}" if slash else f"{last[:240]}-{mark}"


def as_tags(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: (json.dumps(value) if isinstance(value, bool) else mask_secrets(str(value)))[:_LONGEST_VALUE]
        for key, value in values.items()
        if value is not None
    }


@contextmanager
def _running(
    store: Store, experiment_id: str, name: str, inherited: Mapping[str, Any], own: Mapping[str, Any]
) -> Iterator[Run]:
    tags = as_tags({**inherited, **own, PROCESS_TAG: this_process()})
    run_id = store.client.create_run(experiment_id, tags=tags, run_name=name[:250]).info.run_id
    with _ending(run := Run(store, experiment_id, run_id, inherited)):
        yield run


def _close_abandoned(store: Store, experiment_id: str) -> None:
    for run in store.client.search_runs([experiment_id], "attributes.status = 'RUNNING'"):
        if PROCESS_TAG in run.data.tags and has_died(run.data.tags[PROCESS_TAG]):
            store.client.set_terminated(run.info.run_id, "KILLED")


@contextmanager
def _ending(run: Run) -> Iterator[None]:
    store, run_id = run.store, run.run_id
    try:
        yield
    except BaseException as error:
        with suppress(MlflowException, OperationalError):  # the store may be what failed; the next run closes it
            store.client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    store.client.set_terminated(run_id)
