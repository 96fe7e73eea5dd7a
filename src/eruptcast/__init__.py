"""Forecast geyser and volcano eruptions from continuous monitoring data.

In a notebook, read a record with `read_streams` and `read_eruptions`, test a `Forecaster` with `backtest`, and set
two results side by side with `compare`. Your own model is a subclass of `Expert`, or any scikit-learn classifier.

Each command is also a function of its overrides: ``eruptcast.train("model=consensus")`` returns what ``--json``
prints. Mistakes raise `UserError`. Everything is imported on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from eruptcast.version import __version__

if TYPE_CHECKING:
    from eruptcast.api.backtest import Backtest, backtest
    from eruptcast.api.commands import (
        benchmark,
        cache,
        features,
        ingest,
        inspect,
        models,
        monitor,
        predict,
        promote,
        regimes,
        reproduce,
        rollback,
        simulate,
        stress,
        sweep,
        templates,
        train,
        transfer,
        ui,
    )
    from eruptcast.api.compare import compare
    from eruptcast.api.score import score
    from eruptcast.config.forecast import ForecastSettings
    from eruptcast.config.model import ForestSettings
    from eruptcast.data.catalogue import Catalogue
    from eruptcast.data.io.eruptions import read_eruptions
    from eruptcast.data.io.tables import read_streams
    from eruptcast.data.sources import Request, Source, Supply
    from eruptcast.errors import UserError
    from eruptcast.feature_extraction.matrix import extract_features
    from eruptcast.forecasting.expert import Driver, Expert
    from eruptcast.forecasting.forecaster import Forecaster
    from eruptcast.forecasting.hybrid import Hybrid
    from eruptcast.forecasting.inputs import Inputs
    from eruptcast.forecasting.needs import Needs
    from eruptcast.studies.regimes.model import RegimeModel
    from eruptcast.tracking.loading import load_forecaster

# Any other name is a command's.
_MODULES = {
    "Backtest": "api.backtest",
    "backtest": "api.backtest",
    "compare": "api.compare",
    "score": "api.score",
    "ForecastSettings": "config.forecast",
    "ForestSettings": "config.model",
    "Catalogue": "data.catalogue",
    "read_eruptions": "data.io.eruptions",
    "read_streams": "data.io.tables",
    "Request": "data.sources",
    "Source": "data.sources",
    "Supply": "data.sources",
    "UserError": "errors",
    "extract_features": "feature_extraction.matrix",
    "Driver": "forecasting.expert",
    "Expert": "forecasting.expert",
    "Forecaster": "forecasting.forecaster",
    "Hybrid": "forecasting.hybrid",
    "Inputs": "forecasting.inputs",
    "Needs": "forecasting.needs",
    "RegimeModel": "studies.regimes.model",
    "load_forecaster": "tracking.loading",
}
__all__ = [
    "Backtest",
    "Catalogue",
    "Driver",
    "Expert",
    "ForecastSettings",
    "Forecaster",
    "ForestSettings",
    "Hybrid",
    "Inputs",
    "Needs",
    "RegimeModel",
    "Request",
    "Source",
    "Supply",
    "UserError",
    "__version__",
    "backtest",
    "benchmark",
    "cache",
    "compare",
    "extract_features",
    "features",
    "ingest",
    "inspect",
    "load_forecaster",
    "models",
    "monitor",
    "predict",
    "promote",
    "read_eruptions",
    "read_streams",
    "regimes",
    "reproduce",
    "rollback",
    "score",
    "simulate",
    "stress",
    "sweep",
    "templates",
    "train",
    "transfer",
    "ui",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker then refuses a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'eruptcast' has no attribute {name!r}")
        return getattr(importlib.import_module(f"eruptcast.{_MODULES.get(name, 'api.commands')}"), name)
