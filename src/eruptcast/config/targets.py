"""Build the classes that config names with Hydra's `_target_`."""

import difflib
import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any

from eruptcast.config.model import TARGET, ForestSettings, ModelSettings
from eruptcast.errors import UserError


def search_for_modules_in(folder: Path) -> None:
    """Let config name a module in this folder. Installed packages come first, so that none is shadowed."""
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.append(entry)


def build_model(settings: ModelSettings, spec: dict[str, Any]) -> Any:
    """An instance of the spec's `_target_`. A class that has the parameter `forest` gets the forest's keys there."""
    import hydra.errors
    import hydra.utils

    search_for_modules_in(Path.cwd())
    target, arguments = spec[TARGET], {key: value for key, value in spec.items() if key != TARGET}
    accepted = _signature(target)
    for_forest = {key: arguments.pop(key) for key in ForestSettings.model_fields if key in spec and key not in accepted}
    takes_any = any(one.kind is one.VAR_KEYWORD for one in accepted.values())
    for key in arguments:
        if key not in accepted and not takes_any and not key.startswith("_"):
            close = "".join(f" Did you mean model.{match}?" for match in difflib.get_close_matches(key, accepted, 1))
            raise UserError(f"Unknown key model.{key}: {target} takes {', '.join(accepted) or 'nothing'}.{close}")
    try:
        built = hydra.utils.instantiate({TARGET: target, **arguments}, _convert_="all")
    except hydra.errors.InstantiationException as error:
        raise UserError(f"model._target_={target} cannot be built: {error.__cause__ or error}") from error
    if "forest" in accepted and "forest" not in arguments:
        keys = {key: getattr(settings, key) for key in ForestSettings.model_fields}
        built.forest = ForestSettings(**keys | for_forest)
    return built


def _signature(target: str) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(pkgutil.resolve_name(target)).parameters)
    except (ImportError, AttributeError, ValueError, TypeError, SyntaxError) as error:
        raise UserError(
            f"model._target_={target} cannot be imported ({error}). Write it as module.Class, with the module "
            "installed, or its file in the working folder or in --config-dir."
        ) from error
