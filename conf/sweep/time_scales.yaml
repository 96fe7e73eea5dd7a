# The five time scales of the Steamboat paper. Those that do not fit the table's own interval are skipped.
name: time_scales
trials: 40
trial_classifiers: 20  # enough to rank time scales; the winner is tested with the whole forest
space:
  scales:
    interval: [null, 10min, 30min]  # null is the table's own
    window: [3h, 6h, 12h, 24h, 48h]
    step: [1h, 2h]
    horizon: [3h, 6h, 12h, 18h, 24h, 36h, 48h]
  model:
    smoothing: [1h, 3h, 6h, 12h]
