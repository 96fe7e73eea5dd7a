"""Batch versions of tsfresh's calculators. Importing a module registers those that it defines."""

from eruptcast.feature_extraction.calculators import (  # noqa: F401
    change,
    correlation,
    distribution,
    drift,
    entropy,
    matching,
    peaks,
    regression,
    repeats,
    ridges,
    spectrum,
    trend,
)
