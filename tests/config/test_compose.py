import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.config.base import format_duration, parse_duration
from eruptcast.config.compose import config_yaml
from eruptcast.config.presets import PRESETS
from eruptcast.dispatch import COMMANDS
from eruptcast.errors import UserError
from eruptcast.schema import compose_config


@pytest.mark.parametrize("preset", sorted(f"{path.parent.name}={path.stem}" for path in PRESETS.glob("*/*.yaml")))
def test_every_preset_composes_and_its_printed_config_reads_back(preset, tmp_path):
    config = compose_config([preset])
    (tmp_path / "config.yaml").write_text(config_yaml(config))
    assert compose_config([], tmp_path) == config


@pytest.mark.parametrize("name", COMMANDS)
def test_every_example_in_the_help_composes(name):
    assert compose_config(COMMANDS[name][1].split()) != compose_config([])


def test_own_files_drop_all_of_the_default_site():
    config = compose_config(["site.streams=Kīlauea, summit=1.csv"])
    assert (config.site.streams, config.site.simulation, config.scales.horizon) == ("Kīlauea, summit=1.csv", None, None)


def test_a_users_preset_replaces_the_packaged_one(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "hybrid.yaml").write_text("n_classifiers: 7")
    assert compose_config([], tmp_path).model.n_classifiers == 7


def test_multirun_makes_every_combination(cli):
    runs = cli("train", "--cfg", "--multirun", "seed=1,2", "model=hybrid,renewal")["runs"]
    assert {(run["seed"], run["model"]["name"]) for run in runs} == {
        (s, m) for s in (1, 2) for m in ("hybrid", "renewal")
    }


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("scales.windw=3h", "Did you mean scales.window"),
        ("model=forest", "choose one of amplitude, boosting"),
        ("scales.window=12", "a number and a unit"),
        ("model.n_classifiers=0", "greater than or equal to 1"),
        ("validation.test_start=July", "is not a time"),
        ("streams.csv", "write key=value"),
    ],
)
def test_a_mistake_names_its_key_and_remedy(cli, override, words):
    assert words in cli("train", override, exit_code=2)


@given(st.sampled_from(["seed", "site.name", "scales.step", "site.columns", "model.grid", "x"]), st.text(max_size=12))
def test_any_override_is_taken_or_refused_cleanly(key, value):
    try:
        config = compose_config([f"{key}={value}"])
    except UserError as error:
        assert str(error)
    else:
        assert config_yaml(config)


@given(st.integers(1, 10**9))
def test_a_duration_reads_back(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == seconds


def test_help_and_config_errors_import_nothing_slow():
    code = "import sys, eruptcast.cli as c; c.main(['train', 'x=1']); print({'numpy', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_column_names_with_spaces_and_brackets_need_no_quotes():
    assert compose_config(["site.columns=[Tilt (x, microradians),b]"]).site.columns == ("Tilt (x, microradians)", "b")
