# The papers' forest of undersampled classifiers, calibrated out of fold.
name: consensus
