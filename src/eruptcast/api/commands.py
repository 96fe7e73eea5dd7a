"""Each command as a Python function of ``key=value`` strings."""

from pathlib import Path
from typing import Any, Protocol

from eruptcast.dispatch import COMMANDS, run_command
from eruptcast.errors import UserError

_HELP = """{summary}.

It does what ``eruptcast {name}`` does, and writes the same files.

Parameters
----------
*overrides : str
    ``key=value`` strings, such as {example}.
config_dir : str or Path, optional
    A folder with your own ``config.yaml`` and presets.

Returns
-------
dict
    What ``--json`` prints.
"""


class Command(Protocol):
    """A command as a function."""

    def __call__(self, *overrides: str, config_dir: str | Path | None = None) -> dict[str, Any]: ...


def as_function(name: str) -> Command:
    """The function of the command of this name."""

    def command(*overrides: str, config_dir: str | Path | None = None) -> dict[str, Any]:
        from eruptcast.schema import compose_config

        if others := [one for one in overrides if not isinstance(one, str)]:
            raise UserError(
                f"eruptcast.{name} takes key=value strings, and was given a {type(others[0]).__name__}. "
                "For data in memory, see eruptcast.backtest and eruptcast.Forecaster."
            )
        return run_command(name, compose_config(overrides, config_dir)).data

    summary, example = COMMANDS[name]
    command.__name__ = command.__qualname__ = name
    examples = ", ".join(f'``"{one}"``' for one in example.split())
    command.__doc__ = _HELP.format(name=name, summary=summary[0].upper() + summary[1:], example=examples)
    return command


train = as_function("train")
predict = as_function("predict")
ui = as_function("ui")
simulate = as_function("simulate")
ingest = as_function("ingest")
inspect = as_function("inspect")
features = as_function("features")
stress = as_function("stress")
benchmark = as_function("benchmark")
reproduce = as_function("reproduce")
sweep = as_function("sweep")
promote = as_function("promote")
rollback = as_function("rollback")
models = as_function("models")
monitor = as_function("monitor")
templates = as_function("templates")
transfer = as_function("transfer")
regimes = as_function("regimes")
cache = as_function("cache")
