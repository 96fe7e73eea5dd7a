# A baseline: the time since the last eruption. It needs only a catalogue.
_target_: eruptcast.forecasting.experts.renewal.Renewal
