import pytest
from hypothesis import given
from hypothesis import strategies as st

from eruptcast.config.compose import config_yaml, with_values
from eruptcast.config.presets import PRESETS
from eruptcast.errors import UserError
from eruptcast.schema import FullConfig, compose_config
from eruptcast.tuning.settings import Range, SweepSettings, check_space


@pytest.mark.parametrize("preset", sorted(path.stem for path in (PRESETS / "sweep").glob("*.yaml")))
def test_a_preset_holds_only_values_that_its_keys_take(preset):
    config = compose_config([f"sweep={preset}"])
    check_space(config.sweep, config)
    assert config.sweep.name == preset
    assert with_values(config, {}).sweep == config.sweep


def test_overrides_add_replace_and_remove_keys_of_a_preset():
    overrides = [
        "sweep=quick",
        "sweep.space.scales.window=null",
        "sweep.space.scales.horizon={low:6h,high:1d,step:9h}",
        "~sweep.space.model.n_features",  # Hydra merges no mapping into a list
        "~sweep.space.model.undersampling",
        "sweep.space.model.n_features={low:2,high:40,log:true}",
        "sweep.space.model.undersampling={low:0.1,high:0.3,step:0.1}",
        "sweep.space.model.n_classifiers=[5,9,5]",
    ]
    assert compose_config(overrides).sweep.space == {
        "scales.horizon": ("6h", "15h", "24h"),
        "model.n_features": Range(low=2, high=40, log=True),
        "model.undersampling": (0.1, 0.2, 0.3),
        "model.n_classifiers": (5, 9),
    }


@pytest.mark.parametrize(
    "value",
    ["[]", "{low:3,high:1}", "{low:0,high:1,log:true}", "{low:1h,high:2h}", "{low:1,high:9,step:0}", "{low:1}"],
)
def test_a_bad_dimension_is_named(value):
    with pytest.raises(UserError, match=r"model\.n_features"):
        compose_config([f"sweep.space.model.n_features={value}"])


@given(
    st.text("abc@:/%#? !", max_size=8), st.sampled_from(["postgresql://me:{}@db/x", "me:{}@db", "p://db?password={}"])
)
def test_no_dump_of_the_settings_holds_a_password(noise, pattern):
    url = pattern.format(f"HUNTER{noise if '@' in pattern else ''}TWO")
    config = FullConfig(sweep=SweepSettings(storage=url))
    assert config.sweep.storage == url
    for text in (config_yaml(config), repr(config), config.model_dump_json()):
        assert "HUNTER" not in text and "TWO" not in text
