import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from numba.core import event

from eruptcast.compiled import kernel

SOURCE = """
SCALE = np.array([{scale}])

@kernel
def inner(x):
    return x * SCALE[0] + {offset}

@kernel
def outer(x):
    return inner(x) / x
"""


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "kernels"


def run(x=2.0, scale=3.0, offset=0):
    """Define the kernels anew, as another process would. Returns the result, and whether anything was compiled."""
    module = {"__name__": __name__, "np": np, "kernel": kernel}
    exec(SOURCE.format(scale=scale, offset=offset), module)
    with event.install_recorder("numba:compile") as compiling:
        return module["outer"](x), bool(compiling.buffer)


def test_a_kernel_is_compiled_once_for_each_signature():
    assert [run(), run(), run(2), run(2)] == [(3, True), (3, False), (3, True), (3, False)]


def test_a_change_in_a_callee_or_a_constant_is_noticed():
    assert [run(), run(offset=2), run(scale=5.0), run()] == [(3, True), (4, True), (5, True), (3, False)]


def test_division_by_zero_follows_numpy():
    assert run(0.0, offset=1)[0] == np.inf


def test_a_damaged_file_is_replaced(store):
    run()
    for path in store.iterdir():
        path.write_bytes(path.read_bytes()[:-100])
    assert [run(), run()] == [(3, True), (3, False)]


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX accounts")
def test_an_account_with_no_writable_home_uses_a_private_folder(store, tmp_path, monkeypatch):
    store.write_text("in the way")
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert [run(), run()] == [(3, True), (3, False)]
    (tmp_path / f"eruptcast-kernels-{os.getuid()}").chmod(0o777)
    assert run() == (3, True)


def test_another_process_loads_a_kernel_from_another_copy_and_writes_nothing_there(tmp_path):
    script = f"import numpy as np\nfrom eruptcast.compiled import kernel\n{SOURCE.format(scale=3.0, offset=0)}\n"
    script += "print(outer(2.0), sum(outer.stats.cache_hits.values()))"
    printed = []
    for copy in (tmp_path / "installed", tmp_path / "bundled"):
        copy.mkdir()
        (copy / "kernels.py").write_text(script)
        printed.append(subprocess.check_output([sys.executable, copy / "kernels.py"], text=True).split())
        assert [path.name for path in copy.iterdir()] == ["kernels.py"]
    assert printed == [["3.0", "0"], ["3.0", "1"]]
