"""Regimes of one record: in hindsight, as they would have been known, and in words."""
