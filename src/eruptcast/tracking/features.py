"""The feature matrix of a training run. The first run on a data set stores it, and later ones refer to that run."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from eruptcast.tracking.runs import Run, open_run
from eruptcast.tracking.store import StoreError

FEATURES = "features.parquet"
_DIGEST_TAG, _HOLDER_TAG = "eruptcast.features_digest", "features_run_id"


def log_features(run: Run, times: pd.DatetimeIndex, columns: Sequence[str], values: Sequence[np.ndarray]) -> None:
    """Store ``values`` (features by times) unless a run of the experiment holds exactly the same matrix."""
    digest = hashlib.sha256(repr(list(columns)).encode())
    for array in (times.as_unit("ns").asi8, *values):
        digest.update(np.ascontiguousarray(array).data)
    same = run.store.client.search_runs([run.experiment_id], f"tags.`{_DIGEST_TAG}` = '{digest.hexdigest()}'")
    for found in same:
        if Run(run.store, run.experiment_id, found.info.run_id).holds(FEATURES):
            run.tags({_HOLDER_TAG: found.info.run_id})
            return
    table = pa.table([pa.array(times), *map(pa.array, values)], names=["time", *columns])
    with run.file(FEATURES) as path:
        # Splitting the floats' bytes lets zstd find their shared exponents. Nothing is rounded.
        options = {"use_byte_stream_split": list(columns), "use_dictionary": False, "write_statistics": False}
        pq.write_table(table, path, compression="zstd", **options)
    run.tags({_DIGEST_TAG: digest.hexdigest(), _HOLDER_TAG: run.run_id})


def training_features(run: Run, columns: Sequence[str] | None = None) -> pd.DataFrame | None:
    """The matrix that a run trained on, indexed by time, with those of ``columns`` that it has.

    None if the model read no features, or the run that held them has been removed for good.
    """
    holder_id = run.store.client.get_run(run.run_id).data.tags.get(_HOLDER_TAG, run.run_id)
    try:
        holder = open_run(run.store, holder_id)
    except StoreError as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    if not holder.holds(FEATURES):
        return None
    with pq.ParquetFile(holder.path(FEATURES)) as file:
        held = set(file.schema_arrow.names)
        wanted = None if columns is None else ["time", *(name for name in columns if name in held)]
        return file.read(wanted).to_pandas().set_index("time")
