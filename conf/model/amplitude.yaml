# A baseline: one stream's trailing median. By default, the stream that does best in training.
_target_: eruptcast.forecasting.experts.amplitude.Amplitude
stream: null
