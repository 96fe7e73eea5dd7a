import json
import shutil

import pytest
from filelock import FileLock

from tests.support.browser import page  # noqa: F401
from tests.support.processes import command
from tests.support.trained import geyser, geyser_files, geyser_site, geyser_trained  # noqa: F401


@pytest.fixture(scope="session")
def kilauea_site(data):
    return [f"site.{name}={data}/kilauea_2018/{name}.csv" for name in ("streams", "eruptions")]


@pytest.fixture(scope="session")
def kilauea_trained(kilauea_site, tmp_path_factory, worker_id):
    """The default forecaster on the 2018 collapses, trained once for all workers. Its store is not to be changed."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "kilauea"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "result.json").exists():
            folder.mkdir(exist_ok=True)
            scales = ["scales.window=12h", "scales.horizon=6h", "validation.test_start=2018-07-06"]
            result = command(folder, "train", *kilauea_site, *scales, "site.name=kilauea", "model.n_classifiers=20")
            (folder / "result.json").write_text(json.dumps(result))
    return folder, json.loads((folder / "result.json").read_text())


@pytest.fixture
def kilauea(kilauea_trained, tmp_path):
    """The result of that training, with a copy of its store in the test's own folder."""
    shutil.copytree(kilauea_trained[0] / "mlruns", tmp_path / "mlruns")
    return kilauea_trained[1]
