# Any scikit-learn classifier is a model. Copy this file to name your own.
_target_: sklearn.ensemble.HistGradientBoostingClassifier
max_window_features: 40  # the only key that is not the classifier's; without it, the classifier gets them all
max_iter: 60
max_depth: 3
max_bins: 32
l2_regularization: 1.0
early_stopping: false
