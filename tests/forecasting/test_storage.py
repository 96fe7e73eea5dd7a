import json
import shutil
from pathlib import Path

import pytest

from eruptcast import Forecaster, UserError, load_forecaster
from tests.support.sites import quick_settings, small_site


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    Forecaster(settings=quick_settings()).fit(*small_site()).save(folder := tmp_path_factory.mktemp("model"))
    return folder


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [Path.unlink, flip_a_bit, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("name", ["forest.npz", "arrays.npz"])
def test_a_missing_or_changed_part_is_refused_by_name(stored, tmp_path, name, damage):
    damage(shutil.copytree(stored, tmp_path / "model") / name)
    with pytest.raises(UserError, match=f"damaged: {name}"):
        load_forecaster(tmp_path / "model")


def test_a_changed_parameter_is_refused(stored, tmp_path):
    path = shutil.copytree(stored, tmp_path / "model") / "model.json"
    manifest = json.loads(path.read_text())
    manifest["state"]["settings"]["site"]["delay"] = "1h"
    path.write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=r"model\.json has changed"):
        load_forecaster(path.parent)


@pytest.mark.parametrize(
    "part", ["hybrid/forest.npz", "hybrid/memory.npz", "consensus/forest.npz", "pooled/local/forest.npz"]
)
@pytest.mark.parametrize("damage", [Path.unlink, flip_a_bit])
def test_a_damaged_model_of_the_first_format_is_refused(tmp_path, part, damage):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format_1", tmp_path / "old")
    damage(tmp_path / "old" / part)
    with pytest.raises(UserError, match="damaged"):
        load_forecaster(tmp_path / "old" / part.partition("/")[0])
