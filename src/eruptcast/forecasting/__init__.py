"""The `Expert` protocol, the `Forecaster` that runs an expert, and how both are stored."""
