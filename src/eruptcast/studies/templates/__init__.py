"""The search for precursors that recur."""
