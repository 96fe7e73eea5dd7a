# A first look, at the horizon that you set. Also the space of a sweep that declares none.
name: quick
trials: 12
space:
  scales:
    window: [6h, 12h, 24h, 48h]
  model:
    n_classifiers: [10, 25, 50]
    n_features: [5, 10, 20]
    undersampling: [0.25, 0.75, 1.5]
