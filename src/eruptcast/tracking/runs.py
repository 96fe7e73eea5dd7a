"""A tracked run, and all that can be logged to it. It uses no global state of MLflow's, so threads can share it."""

import json
import math
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri
from sqlalchemy.exc import OperationalError

from eruptcast.config.cache import CacheSettings
from eruptcast.data.digests import content_digest
from eruptcast.data.io.output import write_table
from eruptcast.secrets import mask_secrets
from eruptcast.tracking.keys import LONGEST_VALUE, as_tags, dotted, safe_key
from eruptcast.tracking.provenance import PROCESS_TAG, code_tags, has_died, this_process
from eruptcast.tracking.store import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL_METRICS = "metrics.json"
REPRODUCES = "reproduces"
_REPRODUCING: ContextVar[str | None] = ContextVar("reproducing", default=None)
_RETURNED = (".png", ".html", "forecast.parquet", ALL_METRICS)  # commands read these back, or return their paths


@dataclass(frozen=True, eq=False)
class Run:
    """One run in a store. Get it from `start_run`, `open_run` or `Run.child`, and log to it with these methods."""

    store: Store
    experiment_id: str
    run_id: str
    inherited: Mapping[str, Any] = field(default_factory=dict)
    """Tags that nested runs carry too, such as whether the data is simulated."""
    _copies: dict[str, str] = field(default_factory=dict, init=False)

    @cached_property
    def folder(self) -> Path | None:
        """Where its artifacts are, if that is on this machine."""
        root = self.store.client.get_run(self.run_id).info.artifact_uri
        return Path(local_file_uri_to_path(root)) if is_local_uri(root, is_tracking_or_registry_uri=False) else None

    @property
    def identity(self) -> dict[str, str]:
        """The keys that name this run in a command's result."""
        return {"run_id": self.run_id, "experiment_id": self.experiment_id, "tracking_uri": self.store.shown_uri}

    def params(self, values: Mapping[str, Any]) -> None:
        """Nested mappings become dotted keys."""
        self.batch(values, {})

    def metrics(self, values: Mapping[str, float], step: int = 0) -> dict[str, float]:
        """Log the finite values, and return them under the keys that MLflow holds."""
        return self.batch({}, values, step)

    def batch(
        self, params: Mapping[str, Any], metrics: Mapping[str, float], step: int = 0, model_id: str | None = None
    ) -> dict[str, float]:
        """`params` and `metrics` in one request. A logged model of this run can share the metrics."""
        given = {key: value for key, value in dotted(mask_secrets(params)).items() if value is not None}
        kept = {safe_key(key): float(value) for key, value in metrics.items() if math.isfinite(value)}
        now = int(time.time() * 1000)
        self.store.client.log_batch(
            self.run_id,
            metrics=[Metric(key, value, now, step, model_id=model_id) for key, value in kept.items()],
            params=[Param(safe_key(key), str(value)[:LONGEST_VALUE]) for key, value in given.items()],
        )
        return kept

    def series(self, key: str, values: Iterable[float], steps: Iterable[int] | None = None) -> None:
        """Log a curve as one metric, which the UI charts against ``steps``: by default 0, 1, 2 and so on.

        Values that are not finite are left out. The runs table shows the value at the last step.
        """
        points = enumerate(values) if steps is None else zip(steps, values, strict=True)
        now = int(time.time() * 1000)
        metrics = [Metric(safe_key(key), float(x), now, int(step)) for step, x in points if math.isfinite(x)]
        self.store.client.log_batch(self.run_id, metrics=metrics)

    def logged_metrics(self, *, headline: bool = False) -> dict[str, float]:
        """Every metric: those of the runs table, and those that only `metrics.json` holds unless ``headline``."""
        metrics = dict(self.store.client.get_run(self.run_id).data.metrics)
        if headline or not self.holds(ALL_METRICS):
            return metrics
        return dict(json.loads(Path(self.path(ALL_METRICS)).read_text(encoding="utf-8"))) | metrics

    def holds(self, name: str) -> bool:
        """Whether there is an artifact of this name."""
        if self.folder:
            return (self.folder / name).is_file()
        listed = self.store.client.list_artifacts(self.run_id, name.rpartition("/")[0] or None)
        return any(item.path == name for item in listed)

    def tags(self, values: Mapping[str, Any]) -> None:
        """Set tags, leaving out those whose value is None."""
        self.store.client.log_batch(self.run_id, tags=[RunTag(*pair) for pair in as_tags(values).items()])

    def describe(self, markdown: str) -> None:
        """Set the text at the top of the run's page."""
        self.tags({"mlflow.note.content": markdown})

    def dataset(self, name: str, frame: pd.DataFrame, source: str) -> str:
        """Record an input under a digest of all its content, which is returned."""
        digest = content_digest(frame)
        schema = {"mlflow_colspec": [{"type": "double", "name": str(column)} for column in frame.columns[:200]]}
        profile = json.dumps({"num_rows": len(frame), "num_elements": frame.size})
        self.digest(name, digest, source, json.dumps(schema) if frame.shape[1] else None, profile)
        return digest

    def digest(
        self, name: str, digest: str, source: str, schema: str | None = None, profile: str | None = None
    ) -> None:
        """Record an input whose digest is known already."""
        where = json.dumps({"uri": mask_secrets(source)[:LONGEST_VALUE]})
        dataset = Dataset(name, digest, "local", where, schema, profile)
        self.store.client.log_inputs(self.run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", name)])])

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yield a path to write to, which becomes the artifact ``name``."""
        folder, _, base = name.rpartition("/")
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, base)
            self.store.client.log_artifact(self.run_id, str(Path(scratch, base)), folder or None)
            if name.endswith(_RETURNED) and not self.folder:
                (copy := self._cache() / name).parent.mkdir(parents=True, exist_ok=True)
                self._copies[name] = str(shutil.move(Path(scratch, base), copy))

    def table(self, name: str, frame: pd.DataFrame) -> None:
        """``name`` ends in .csv, which the MLflow UI shows, or .parquet."""
        with self.file(name) as path:
            write_table(frame, path)

    def text(self, name: str, text: str) -> None:
        """Log a text file."""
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
        """An artifact's path on this machine. One on a server is fetched into the cache folder, if it is not there."""
        if self.folder:
            return str(self.folder / name)
        if name in self._copies:
            return self._copies[name]
        self._cache().mkdir(parents=True, exist_ok=True)
        return str(self.store.client.download_artifacts(self.run_id, name, str(self._cache())))

    def _cache(self) -> Path:
        return CacheSettings().root / "artifacts" / self.run_id

    @contextmanager
    def child(self, name: str, tags: Mapping[str, Any] | None = None) -> Iterator["Run"]:
        """A nested run, which ends with the block."""
        own = {**(tags or {}), "mlflow.parentRunId": self.run_id}
        with _running(self.store, self.experiment_id, name, self.inherited, own) as run:
            yield run


@contextmanager
def start_run(store: Store, experiment: str, name: str, tags: Mapping[str, Any]) -> Iterator[Run]:
    """A run that ends as FINISHED, FAILED or KILLED. Those that killed processes left open are closed first."""
    if original := _REPRODUCING.get():
        tags, name = {**tags, REPRODUCES: original}, f"rerun of {name}"
    experiment_id = store.experiment_id(experiment)
    _close_abandoned(store, experiment_id)
    with _running(store, experiment_id, name, tags, code_tags() | {"mlflow.source.name": "eruptcast"}) as started:
        yield started


@contextmanager
def reproducing(run_id: str) -> Iterator[None]:
    """Runs that start in the block carry this id as the tag `reproduces`, and register no version."""
    token = _REPRODUCING.set(run_id)
    try:
        yield
    finally:
        _REPRODUCING.reset(token)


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
