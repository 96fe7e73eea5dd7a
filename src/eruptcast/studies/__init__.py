"""Studies that build on the forecaster: stress tests, templates, transfer and regimes."""
