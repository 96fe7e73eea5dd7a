"""The simple forecasts that a pooled model must beat. Like it, they are fitted at the other volcanoes."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from scipy.special import expit

from eruptcast.evaluation.baselines import AMPLITUDE_SPAN, CLIMATOLOGY, PREFIX, amplitudes, percentile
from eruptcast.feature_extraction.scales import HOUR
from eruptcast.forecasting.experts.renewal import fit_frechet
from eruptcast.forecasting.logistic import fit_logistic
from eruptcast.forecasting.predictor import renewal_probability
from eruptcast.studies.transfer.pooling import Members, Pool
from eruptcast.studies.transfer.sampled import record_weights
from eruptcast.studies.transfer.volcano import Volcano

SPANS = {"amplitude_raw": timedelta(0), "amplitude": AMPLITUDE_SPAN, "amplitude_2d": timedelta(days=2)}


def standard_amplitudes(volcano: Volcano) -> np.ndarray:
    """Trailing medians in deviations from the station's baseline, as spans by streams by times."""
    scales = list(volcano.station.preparation.streams.values())
    medians = (amplitudes(volcano.data, span).T for span in SPANS.values())
    return np.array([[scale.standardise(x) for scale, x in zip(scales, span, strict=True)] for span in medians])


def pooled_baselines(pool: Pool, levels: Sequence[np.ndarray], sources: Members, target: int) -> dict[str, np.ndarray]:
    """For the target's tested times. Each amplitude reads the stream that did best at the sources."""
    volcano, base_rate = pool.volcanoes[target], pool.base_rate(sources)
    inputs = volcano.data.inputs[volcano.tested]
    onsets = (pool.volcanoes[source].data.catalogue.onsets for source in sources)
    frechet = fit_frechet(np.concatenate([(times[1:] - times[:-1]) / HOUR for times in onsets]))
    forecasts = {
        CLIMATOLOGY: np.full(len(inputs.times), base_rate),
        PREFIX + "renewal": renewal_probability(frechet, inputs, volcano.data.scales, base_rate),
    }
    labels = pool.windows.labels[pool.rows(sources)]
    weights = record_weights(labels, base_rate) * pool.n_eruptions(sources) / base_rate  # an eruption counts once
    sampled = np.concatenate([levels[source][:, :, pool.samples[source]] for source in sources], axis=2)
    for name, known, wanted in zip(SPANS, sampled, levels[target][:, :, volcano.tested], strict=True):
        best = np.inf
        for series, ahead in zip(known, wanted, strict=True):
            seen, unseen = (percentile(values, series)[:, None] for values in (series, ahead))
            fitted = fit_logistic(seen, labels, weights, ridge=0.1)
            if (brier := np.average((expit(fitted.log_odds(seen)) - labels) ** 2, weights=weights)) < best:
                best, forecasts[PREFIX + name] = brier, expit(fitted.log_odds(unseen))
    return forecasts
