"""Live forecasts: their durable record, the messages that they give rise to, and how they turned out."""
