# The papers' forest of undersampled classifiers, calibrated out of fold.
_target_: eruptcast.forecasting.experts.consensus.Consensus
