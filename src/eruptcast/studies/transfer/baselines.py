"""The simple forecasts that a pooled model must beat. Like it, they are fitted at the other volcanoes."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from eruptcast.evaluation.rows import BASELINE, CLIMATOLOGY
from eruptcast.forecasting.experts.amplitude import AMPLITUDE_SPAN, PercentileModel
from eruptcast.forecasting.experts.renewal import Renewal, fit_frechet
from eruptcast.studies.transfer.pooling import Members, Pool
from eruptcast.studies.transfer.sampled import record_weights
from eruptcast.studies.transfer.volcano import Volcano

SPANS = {"amplitude_raw": timedelta(0), "amplitude": AMPLITUDE_SPAN, "amplitude_2d": timedelta(days=2)}


def standard_amplitudes(volcano: Volcano) -> np.ndarray:
    """Trailing medians in deviations from the station's baseline, as spans by streams by times."""
    scales = list(volcano.station.preparation.streams.values())
    medians = (volcano.data.history.medians(span).T for span in SPANS.values())
    return np.array([[scale.standardise(x) for scale, x in zip(scales, span, strict=True)] for span in medians])


def pooled_baselines(pool: Pool, levels: Sequence[np.ndarray], sources: Members, target: int) -> dict[str, np.ndarray]:
    """For the target's tested times. Each amplitude reads the stream that did best at the sources."""
    volcano, base_rate = pool.volcanoes[target], pool.base_rate(sources)
    inputs = volcano.data.inputs(np.arange(len(volcano.data.times))[volcano.tested])
    renewal = Renewal()
    reposes = np.concatenate([pool.volcanoes[source].data.history.cycles.reposes for source in sources])
    renewal.set_state({"frechet_": fit_frechet(reposes[np.isfinite(reposes)]), "base_rate_": base_rate})
    forecasts = {
        CLIMATOLOGY: np.full(len(inputs.times), base_rate),
        BASELINE + "renewal": renewal.forecast(inputs),
    }
    labels = pool.windows.labels[pool.rows(sources)]
    weights = record_weights(labels, base_rate) * pool.n_eruptions(sources) / base_rate  # an eruption counts once
    sampled = np.concatenate([levels[source][:, :, pool.samples[source]] for source in sources], axis=2)
    for name, known, wanted in zip(SPANS, sampled, levels[target][:, :, volcano.tested], strict=True):
        best = np.inf
        for series, ahead in zip(known, wanted, strict=True):
            if (fitted := PercentileModel.fit(series, labels, weights)).brier_ratio < best:
                best, forecasts[BASELINE + name] = fitted.brier_ratio, fitted.probability(ahead)
    return forecasts
