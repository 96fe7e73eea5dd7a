"""Compose a run's settings with Hydra, and check them."""

import itertools
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eruptcast.config.checking import check_config
from eruptcast.config.checking import with_values as with_values
from eruptcast.config.core import Config
from eruptcast.config.model import model_presets
from eruptcast.config.presets import PRESETS
from eruptcast.config.targets import search_for_modules_in
from eruptcast.errors import UserError
from eruptcast.secrets import mask_secrets

_OWN_DATA_KEYS = ("streams", "waveforms", "eruptions", "fdsn", "events", "sources")
_NAME_LIST_KEYS = re.compile(r"site\.(columns|\w+_column|\w+_rows\..+)")
# Values of these keys are names and paths, so they are taken as typed and need no quoting for Hydra.
_TEXT_KEYS = re.compile(
    r"site\.(name|streams|eruptions|events|unobserved|waveforms|inventory|source|channel)"
    r"|site\.(columns|\w*timezone|\w+_(time_column|end_column|time_format|sheet|rows\..+))"
    r"|output|model_uri|forecast|suite|run_id|.*reason"
)


Schema = TypeVar("Schema", bound=Config)


def compose(schema: type[Schema], overrides: Sequence[str] = (), config_dir: str | Path | None = None) -> Schema:
    """The packaged presets, then the files of ``config_dir``, then the ``key=value`` overrides."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        _gather_presets(root, config_dir)
        prepared = [_prepare(override, root) for override in overrides]
        values = _compose(schema, root, prepared)
        own_data = values["suite"] or any(values["site"][key] for key in _OWN_DATA_KEYS)
        if values["site"]["simulation"] is not None and own_data:
            values = _compose(schema, root, [*(item for item in prepared if not item.startswith("site=")), "site=own"])
    return check_config(schema, values)


def config_yaml(config: Config) -> str:
    """Every key with its value, and no secret."""
    return yaml.safe_dump(mask_secrets(config.model_dump(mode="json")), sort_keys=False, allow_unicode=True)


def expand_multirun(overrides: Sequence[str]) -> list[list[str]]:
    """One list of overrides for each combination of the values in ``a=1,2``."""
    choices = []
    for text in overrides:
        try:
            override = OverridesParser.create().parse_override(text)
        except HydraException:
            override = None
        if override is not None and override.is_sweep_override():
            key = override.get_key_element()
            choices.append([f"{key}={value}" for value in override.sweep_string_iterator()])
        else:
            choices.append([text])
    return [list(combination) for combination in itertools.product(*choices)]


def _gather_presets(root: Path, config_dir: str | Path | None) -> None:
    """Lay the user's files over the packaged ones, so that a file of the same name wins."""
    shutil.copytree(PRESETS, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for name in model_presets():  # by name alone, so that a later `name` or `_target_` inherits nothing from it
        (root / "model" / f"{name}.yaml").write_text(f"name: {name}", encoding="utf-8")
    search_for_modules_in(Path.cwd())
    if config_dir is None:
        return
    own = Path(config_dir).expanduser()
    if not own.is_dir():
        raise UserError(f"--config-dir {own} is not a folder")
    search_for_modules_in(own)
    for file in itertools.chain(own.glob("*.y*ml"), own.glob("*/*.y*ml")):
        target = root / file.relative_to(own).with_suffix(".yaml")
        if target == root / "config.yaml" and not re.search(rb"^defaults:", file.read_bytes(), re.MULTILINE):
            target = root / "user.yaml"
        target.parent.mkdir(exist_ok=True)
        target.parent.chmod(0o700)
        shutil.copyfile(file, target)


def _prepare(override: str, root: Path) -> str:
    key, equals, value = override.partition("=")
    if key.startswith("~"):
        return override
    if not equals:
        raise UserError(f"{override!r} is not an override; write key=value, as in scales.window=12h")
    name = key.lstrip("+")
    if (root / name).is_dir():
        options = sorted(file.stem for file in (root / name).glob("*.yaml"))
        if value not in [*options, "null"]:
            hint = "; to make one run for each value, add --multirun" if "," in value else ""
            raise UserError(f"{name}={value} is not a preset; choose one of {', '.join(options)}{hint}")
        return f"{name}={value}"
    if _NAME_LIST_KEYS.fullmatch(name) and re.fullmatch(r"\[[^'\"$]+\]", value):
        items = re.split(r",(?![^(]*\))", value[1:-1])  # a comma inside brackets is part of a name
        value = "[" + ",".join(f"'{item.strip()}'" for item in items) + "]"
    if _TEXT_KEYS.fullmatch(name) and value != "null" and not value.startswith(("[", "{", "'", '"', "${")):
        value = "'" + value.replace("'", "\\'") + "'"
    return f"++{name}={value}"  # Unknown keys are refused by the settings, which can suggest the right one.


def _compose(schema: type[Config], root: Path, overrides: list[str]) -> dict[str, Any]:
    ConfigStore.instance().store("settings", schema().model_dump(mode="json") | {"model": {}}, package="_global_")
    try:
        with hydra.initialize_config_dir(str(root), version_base="1.3"):
            composed = hydra.compose("config", overrides)
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except MissingConfigException as error:
        raise UserError(f"No preset named {error.missing_cfg_file}; is --config-dir missing?") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        cause = str(error).replace(f"{root}/", "").replace("++", "").strip()
        raise UserError(f"The configuration cannot be read: {cause}") from None
    return dict(values)
