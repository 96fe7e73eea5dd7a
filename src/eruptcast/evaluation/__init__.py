"""Forecasts turned into evidence: splits, backtests, metrics, the null test and alerts."""
