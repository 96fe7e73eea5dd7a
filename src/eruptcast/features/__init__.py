"""Streams turned into a feature matrix: scaling, windows, calculators and the cache."""
