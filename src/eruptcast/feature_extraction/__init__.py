"""Streams turned into what a model reads: cleaned series, window features and cycle features."""
