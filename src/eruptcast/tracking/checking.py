"""Check that a stored model still does what it did when it was logged."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from mlflow.artifacts import download_artifacts

from eruptcast.evaluation.gates import Gate
from eruptcast.forecasting.kinds import load_folder
from eruptcast.tracking.packaging import DATA, EXAMPLE_INPUT, EXAMPLE_OUTPUT
from eruptcast.tracking.registry import Version, artifact_location
from eruptcast.tracking.store import Store
from eruptcast.words import counted

LOADS = "loads and reproduces"
_TIMEOUT_S = 900
# A process that has imported eruptcast would run that copy, whatever the model carries.
_RUN_EXAMPLE = """
import gc, os, sys
gc.disable()
import mlflow.pyfunc, pandas
folder, given, answer = sys.argv[1:]
model = mlflow.pyfunc.load_model(folder, suppress_warnings=True)
if not sys.modules["eruptcast"].__file__.startswith(folder):
    sys.exit("its copy of eruptcast's code is missing")
pandas.DataFrame(model.predict(pandas.read_parquet(given))).to_parquet(answer)
os._exit(0)
"""


def example_gate(store: Store, version: Version) -> Gate:
    """Run the model's own code on its logged example, in a new process, as a deployment would.

    The installed code must open it too, as that is what `predict` and `monitor` run.
    """
    with tempfile.TemporaryDirectory() as scratch:
        try:
            location = artifact_location(store, version.uri)
            folder = Path(download_artifacts(location, dst_path=f"{scratch}/model", tracking_uri=store.uri)).resolve()
            load_folder(folder / DATA)
            expected = pd.read_parquet(folder / DATA / EXAMPLE_OUTPUT)
            answer = _run_example(folder, Path(scratch, "answer.parquet"))[expected.columns]
            pd.testing.assert_frame_equal(answer, expected, check_dtype=False, rtol=1e-6, atol=1e-9)
        except Exception as error:
            if type(error) is ModuleNotFoundError and error.name in ("boto3", "botocore"):
                raise  # the store cannot be read, which says nothing about the model
            return Gate(LOADS, False, " ".join(str(error).replace(scratch, "").split())[:300] or repr(error))
    return Gate(LOADS, True, f"in a new process, its own code gives the logged {counted(len(expected), 'row')}")


def _run_example(folder: Path, answer: Path) -> pd.DataFrame:
    command = [sys.executable, "-c", _RUN_EXAMPLE, *map(str, (folder, folder / DATA / EXAMPLE_INPUT, answer))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # for a user's own calculators
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=_TIMEOUT_S)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or f"its process ended with {done.returncode}")
    return pd.read_parquet(answer)
