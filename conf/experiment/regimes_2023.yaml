# @package _global_
# The settings that the Whakaari regimes paper chose (doi:10.1029/2022JB026221). Its band, 2-5 Hz, is the default.
# From waveforms, the preset makes its 13 bands at 10 s. Add regimes.tune=true to repeat its search.
ingest:
  preset: regimes
scales:
  interval: null
  window: 12h
regimes:
  weighting: equal
  map_size: 5
  k: 5
  min_length: 5d
