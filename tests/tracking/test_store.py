import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from eruptcast.data.digests import content_digest
from eruptcast.errors import UserError
from eruptcast.tracking.keys import safe_key
from eruptcast.tracking.runs import start_run
from eruptcast.tracking.store import open_store
from tests.support.processes import running, wait_until

LOG_A_RUN = """
import pathlib, sys, time
from eruptcast.tracking.runs import start_run
from eruptcast.tracking.store import open_store
pathlib.Path(f"ready-{sys.argv[1]}").touch()
while len(list(pathlib.Path().glob("ready-*"))) < 4:
    time.sleep(0.01)
with open_store() as store, start_run(store, "site", sys.argv[1], {}) as run:
    run.text("note.txt", sys.argv[1])
    pathlib.Path(f"logged-{sys.argv[1]}").touch()
    time.sleep(1000 if sys.argv[1] == "0" else 0)
"""


def test_four_processes_start_on_an_empty_store_and_a_killed_run_is_closed(tmp_path, monkeypatch):
    def statuses():
        with open_store() as store, start_run(store, "site", "later", {}) as run:
            return {found.info.run_name: found.info.status for found in store.client.search_runs([run.experiment_id])}

    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        processes = [stack.enter_context(running([sys.executable, "-c", LOG_A_RUN, n], tmp_path)) for n in range(4)]
        assert [process.wait() for process in processes[1:]] == [0] * 3, Path("process.log").read_text()
        wait_until(Path("logged-0").exists, processes[0])
        assert statuses()["0"] == "RUNNING"
    assert [statuses()[str(n)] for n in range(4)] == ["KILLED", "FINISHED", "FINISHED", "FINISHED"]


@pytest.mark.parametrize("name", ["what?", "a%20b"])
def test_a_folder_that_mlflow_would_misread_is_refused(name, tmp_path, monkeypatch):
    (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / name)
    with pytest.raises(UserError, match="another folder"), open_store():
        pass
    assert [path.name for path in tmp_path.rglob("*")] == [name]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_new_store_is_empty_and_its_own_whatever_became_of_the_kept_copy(tmp_path, monkeypatch, damaged):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for name in ("first", "second"):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", str(tmp_path / name))
        with open_store() as store:
            (default,) = store.client.search_experiments()
            assert default.artifact_location.startswith((tmp_path / name).as_uri())
            store.experiment_id("site")
        (kept,) = tmp_path.glob("kernels/*.db")
        if damaged:
            kept.write_bytes(kept.read_bytes()[:200_000])


def test_reading_commands_make_no_store(cli):
    assert "no tracking store" in cli("models", exit_code=2) and not Path("mlruns").exists()


@given(st.text(min_size=1, max_size=300), st.text(min_size=1, max_size=300))
def test_any_stream_name_makes_a_valid_and_distinct_metric_key(one, other):
    keys = [safe_key(f"baseline/amplitude/{name}/auc") for name in (one, other)]
    _validate_metric_name(keys[0])
    assert (keys[0] == keys[1]) == (one == other) and keys[0].endswith("/auc")


def test_a_digest_reads_every_row():
    frame = pd.DataFrame({"x": range(50_000)})
    assert content_digest(frame) == content_digest(frame.copy()) != content_digest(frame.replace(49_999, 0))
