"""Check that a stored model still does what it did when it was logged."""

import sys
import tempfile
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow.artifacts import download_artifacts

from eruptcast.evaluation.gates import Gate
from eruptcast.tracking.packaging import EXAMPLE_INPUT, EXAMPLE_OUTPUT
from eruptcast.tracking.registry import Version, artifact_location
from eruptcast.tracking.store import Store


def example_gate(store: Store, version: Version) -> Gate:
    """Load it as a deployment would, and run it on its logged example."""
    name, search_path = "loads and reproduces", list(sys.path)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = download_artifacts(artifact_location(store, version.uri), dst_path=scratch, tracking_uri=store.uri)
            given, expected = (
                pd.read_parquet(Path(folder, "data/forecaster", x)) for x in (EXAMPLE_INPUT, EXAMPLE_OUTPUT)
            )
            answer = mlflow.pyfunc.load_model(folder, suppress_warnings=True).predict(given)
        pd.testing.assert_frame_equal(answer[expected.columns], expected, check_dtype=False, rtol=1e-6, atol=1e-9)
    except Exception as error:  # noqa: BLE001 - whatever stops it here would stop a deployment
        return Gate(name, False, f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")
    finally:
        sys.path[:] = search_path
    return Gate(name, True, f"its {len(expected)} example rows come out as logged")
