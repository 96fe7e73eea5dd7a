"""Forecast geyser and volcano eruptions from continuous monitoring data.

Each command is also a function of its overrides: ``eruptcast.train("model=consensus")`` returns what ``--json``
prints. Everything is imported on first use, so that the command line starts at once.
"""

import importlib
from typing import Any

from eruptcast.version import __version__ as __version__

_MODULES = {
    "read_streams": "data.io.tables",
    "read_eruptions": "data.io.eruptions",
    "extract_features": "feature_extraction.matrix",
    "Forecaster": "forecasting.forecaster",
    "RegimeModel": "studies.regimes.model",
    "load_forecaster": "tracking.loading",
    "UserError": "errors",
}


def __getattr__(name: str) -> Any:
    from eruptcast.dispatch import COMMANDS, as_function

    if name in _MODULES:
        return getattr(importlib.import_module(f"eruptcast.{_MODULES[name]}"), name)
    if name in COMMANDS:
        return as_function(name)
    raise AttributeError(f"module 'eruptcast' has no attribute {name!r}")


def __dir__() -> list[str]:
    from eruptcast.dispatch import COMMANDS

    return sorted([*_MODULES, *COMMANDS, "__version__"])
