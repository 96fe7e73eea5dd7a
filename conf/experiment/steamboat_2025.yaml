# @package _global_
# The settings of the Steamboat Geyser paper (doi:10.1029/2024JH000569).
# The paper's record and split: add site=steamboat validation.test_start=2018-09-15
defaults:
  - override /model: consensus
  - override /validation: holdout
scales:
  interval: 1min
  window: 24h
  horizon: 18h
model:
  n_classifiers: 100
  n_features: 20
  undersampling: 0.75
