"""Batch versions of tsfresh's calculators. Importing a module registers those that it defines."""

from eruptcast.features.calculators import distribution

__all__ = ["distribution"]
