"""Forecast geyser and volcano eruptions from continuous monitoring data."""

__version__ = "0.1.0"
