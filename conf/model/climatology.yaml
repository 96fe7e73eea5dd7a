# A baseline: the base rate, at all times.
_target_: eruptcast.forecasting.experts.climatology.Climatology
