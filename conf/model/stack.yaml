# Texture, levels and the cycle, added in log odds. It is one expert of the hybrid.
_target_: eruptcast.forecasting.experts.stack.Stack
