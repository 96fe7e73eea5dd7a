# @package _global_
# The settings of the transfer paper (doi:10.1038/s41467-025-56689-x).
# It runs on the simulated pool until you list volcanoes under transfer.sites; see docs/transfer.md.
defaults:
  - override /model: consensus
scales:
  interval: 10min
  window: 48h
  step: 2h
  horizon: 48h
model:
  n_classifiers: 100
  n_features: 20
  undersampling: 0.75
transfer:
  tailored_eruptions: 4
  simulation:
    mean_length: 180d
    precursor_length: 3d
