"""Live forecasts: the loop, its log, its messages and its status page."""
