"""Fit a consensus on a sample of windows, and put its probabilities back at the rate of the whole record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from eruptcast.config.forecast import ForecastSettings
from eruptcast.feature_extraction.scales import Scales
from eruptcast.forecasting.alerting import AlertRule
from eruptcast.forecasting.calibration import Isotonic, fit_isotonic
from eruptcast.forecasting.checks import Checks
from eruptcast.forecasting.consensus.forest import fit_forest
from eruptcast.forecasting.consensus.selection import Ranked
from eruptcast.forecasting.consensus.voter import Voter
from eruptcast.forecasting.experts.consensus import Consensus
from eruptcast.forecasting.folds import Split, eruptions_in, inner_splits
from eruptcast.forecasting.predictor import Predictor, memoryless
from eruptcast.studies.transfer.volcano import Volcano

_LOCAL_SAMPLES = 4
"""A local model has one volcano to learn from, so it takes the windows of several."""


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """The ranked features and the labels of some windows."""

    ranked: Ranked
    columns: Sequence[str]
    labels: np.ndarray
    scales: Scales
    settings: ForecastSettings

    def fit(
        self,
        rows: np.ndarray,
        inner: Sequence[Split],
        judged: np.ndarray,
        *,
        base_rate: float,
        n_eruptions: int,
        until: pd.Timestamp,
    ) -> Predictor:
        """Learn from ``rows``, and calibrate on the out-of-fold votes of ``judged``."""
        settings, labels = self.settings, self.labels[judged]
        forest, votes = fit_forest(self.ranked, self.columns, self.labels, rows, inner, settings.model, settings.seed)
        sampled = fit_isotonic(votes[judged], labels, n_eruptions)
        # Sampling each label at its own rate multiplies every odds by one factor.
        odds = logit(sampled.probabilities) + logit(base_rate) - logit(labels.mean())
        isotonic = Isotonic(scores=sampled.scores, probabilities=expit(odds))
        threshold = AlertRule.fit(
            np.arange(len(labels)),  # sampled windows are no run of times, so no alert is held over
            np.nan_to_num(isotonic.probability(votes[judged]), nan=expit(odds).mean()),
            record_weights(labels, base_rate),
            base_rate=base_rate,
            time_share=settings.alerts.time_share,
            hold=timedelta(0),
        ).threshold
        quiet = self.values(forest.columns, rows[self.labels[rows] == 0])
        expert = Consensus()
        expert.set_state({"voter_": Voter.of(forest, quiet, self.scales, settings.model), "isotonic_": isotonic})
        alerts = AlertRule.at(threshold, base_rate, self.scales.horizon)
        learnt = {
            "trained_until": until.to_pydatetime(),
            "n_eruptions": n_eruptions,
            "alerts": alerts,
            "checks": Checks(),
        }
        return Predictor(expert, memoryless(learnt, base_rate, self.scales, settings.scales.horizons))

    def values(self, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Features by rows."""
        return self.ranked.values[np.ix_(pd.Index(self.columns).get_indexer(list(columns)), rows)]


def record_weights(labels: np.ndarray, base_rate: float) -> np.ndarray:
    """Weights that sum to 1, and give a sample the record's share of pre-eruptive times."""
    return np.where(labels == 1, base_rate / labels.sum(), (1 - base_rate) / (len(labels) - labels.sum()))


@dataclass(frozen=True, eq=False)
class LocalFitter:
    """Fits a volcano's own models. Their samples overlap, so each window's features are computed once."""

    volcano: Volcano
    columns: Sequence[str]
    settings: ForecastSettings
    windows: int
    _known: dict[int, np.ndarray] = field(default_factory=dict)

    def fit(self, allowed: np.ndarray) -> Predictor | None:
        """None unless ``allowed`` holds both kinds of time. With one eruption it forecasts its base rate."""
        volcano, data = self.volcano, self.volcano.data
        allowed = np.intersect1d(allowed, volcano.rows)
        if len(np.unique(data.labels[allowed])) < 2:
            return None
        rows = volcano.sample(allowed, _LOCAL_SAMPLES * self.windows, self.settings.seed, fill=False)
        if len(new := np.setdiff1d(rows, list(self._known))):
            self._known.update(zip(new.tolist(), volcano.features(new, self.columns).T, strict=True))
        ranked = Ranked.of(np.array([self._known[row] for row in rows]).T)
        splits = inner_splits(data.inputs(rows), data.labels[rows], self.settings.model.inner_folds)
        every = np.arange(len(rows))
        return TrainingSample(ranked, self.columns, data.labels[rows], data.scales, self.settings).fit(
            every,
            splits,
            every,
            base_rate=float(data.labels[allowed].mean()),
            n_eruptions=len(eruptions_in(data.inputs(allowed), data.labels[allowed])),
            until=data.times[allowed[-1]] + data.scales.horizon,
        )
