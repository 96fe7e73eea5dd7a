# The consensus forest's own settings, at the time scales that you set.
name: forest
trials: 40
space:
  model:
    n_classifiers: [25, 50, 100, 200]
    n_features: {low: 5, high: 60, log: true}
    undersampling: {low: 0.2, high: 2.0, log: true}
    grid:  # each choice is the list that a member picks from
      max_depth: [[2], [3], [5], [7], [3, 5, 7]]
      criterion: [[gini], [entropy]]
      max_features: [[sqrt], [null]]
