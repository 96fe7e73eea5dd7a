# A mixture of experts, weighted by their track records. Add your own under `experts`.
_target_: eruptcast.forecasting.hybrid.Hybrid
experts: {}
