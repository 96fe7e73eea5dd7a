# @package _global_
# A simulated geyser of Steamboat's size. No real data ships with the project.
site:
  simulation: {}
scales:
  horizon: 18h
