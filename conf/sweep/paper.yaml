# The Steamboat paper's grid (doi:10.1029/2024JH000569): pre-eruptive window against classifier count.
# The paper's pre-eruptive window is the horizon. Its choice was 18h and 100; the values around those are ours.
name: paper
sampler: grid
trials: 30
prune: false
space:
  scales:
    horizon: [6h, 12h, 18h, 24h, 36h, 48h]
  model:
    n_classifiers: [10, 25, 50, 100, 200]
