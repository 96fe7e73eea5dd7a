"""Features and eruption history turned into forecasts."""
