"""Forecasts turned into evidence: splits, metrics, the null test and alerts."""
