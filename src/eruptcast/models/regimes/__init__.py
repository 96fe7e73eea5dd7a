"""Tremor regimes without a catalogue, after Steinke et al. 2023 (doi:10.1029/2022JB026221)."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "RegimeModel":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Imported late, because the model is built on `Preparation`, which holds a map from this package.
    from eruptcast.models.regimes.model import RegimeModel

    return RegimeModel
