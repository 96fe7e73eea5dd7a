"""Tremor regimes without a catalogue, after Steinke et al. 2023 (doi:10.1029/2022JB026221)."""
