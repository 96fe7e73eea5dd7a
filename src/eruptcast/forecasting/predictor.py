"""A fitted model, and the one function through which every forecast is made."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from eruptcast.config.base import Duration, Moment, Settings
from eruptcast.feature_extraction.scales import HOUR, Scales
from eruptcast.forecasting.calibration import Isotonic, smooth, smoothing_memory
from eruptcast.forecasting.consensus.forest import Forest
from eruptcast.forecasting.experts.renewal import Frechet
from eruptcast.forecasting.experts.stack import EXPERTS, Hybrid, vote_features
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.table import OK
from eruptcast.studies.templates.template import Template, source_column

_BEYOND = 20.0


class Familiar(Settings):
    """Each stream's range in training, widened twentyfold. Outside it, the units or the sensor are not the same."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def of(cls, inputs: Inputs, rows: np.ndarray) -> "Familiar":
        level, roughness = np.nan_to_num(inputs.cycle["level"][rows]), np.nan_to_num(inputs.roughness[rows])
        margin = _BEYOND * np.ptp(level, axis=0).clip(1)
        roughest = roughness.max(axis=0)
        return cls(
            low=np.r_[level.min(axis=0) - margin, np.quantile(roughness, 0.02, axis=0) / _BEYOND],
            high=np.r_[level.max(axis=0) + margin, np.where(roughest > 0, roughest * _BEYOND, 1e300)],
        )

    def strange(self, inputs: Inputs) -> np.ndarray:
        measured = np.hstack([inputs.cycle["level"], inputs.roughness])
        return np.asarray(((measured < self.low) | (measured > self.high)).any(axis=1))


class Parameters(Settings):
    """Everything that a fit learns, apart from the forest. One of the three last fields makes the probability."""

    scales: Scales
    min_coverage: float
    smoothing: Duration
    trained_until: Moment
    n_eruptions: int
    base_rate: float
    alert_threshold: float
    """An alert is in force while the probability is above this."""
    familiar: Familiar | None
    """None for a model that reads no streams."""
    typical: dict[str, float | None]
    """Each feature's median in quiet times, against which a forecast is explained."""
    templates: tuple[Template, ...] = ()
    """Those that were offered to the forest."""
    reach: Duration | None = None
    """The stretch of streams behind one row of features, where regimes make it longer than the window."""
    isotonic: Isotonic | None = None
    hybrid: Hybrid | None = None
    frechet: Frechet | None = None


@dataclass(frozen=True, eq=False)
class Predictor:
    parameters: Parameters
    forest: Forest | None

    @property
    def voting_forest(self) -> Forest | None:
        """The forest, unless the hybrid gives it no weight."""
        hybrid = self.parameters.hybrid
        return None if hybrid and "consensus" not in hybrid.weights else self.forest

    @property
    def columns(self) -> list[str]:
        """The features that a forecast computes."""
        forest = self.voting_forest
        return list(dict.fromkeys(map(source_column, forest.columns))) if forest else []

    @property
    def lead_in(self) -> timedelta:
        """How far back a forecast averages earlier votes, and their templates reach."""
        fitted, forest = self.parameters, self.voting_forest
        lengths = [template.length for template in fitted.templates if forest and template.name in forest.columns]
        return smoothing_memory(fitted.smoothing, fitted.scales.step) + max(lengths, default=timedelta(0))

    @property
    def needed_data(self) -> timedelta:
        """The stretch of streams that one forecast needs."""
        scales = self.parameters.scales
        reach = max(scales.window, self.parameters.reach or scales.window)
        return reach + scales.interval + self.lead_in if self.parameters.familiar else timedelta(0)

    @property
    def weighs_onsets(self) -> bool:
        hybrid = self.parameters.hybrid
        return any(EXPERTS[name].uses_onsets for name in hybrid.weights) if hybrid else bool(self.parameters.frechet)

    def forecast(self, inputs: Inputs) -> pd.DataFrame:
        """The forecast table. A row whose status is not `ok` has no probability."""
        fitted, scales = self.parameters, self.parameters.scales
        status = self._status(inputs)
        votes = self.votes(inputs)
        if fitted.hybrid:
            score = probability = fitted.hybrid.probability(self.expert_inputs(inputs, votes))
        elif fitted.isotonic:
            score = votes
            probability = smooth(fitted.isotonic.probability(votes), inputs.times, fitted.smoothing, scales.step)
        else:
            score = probability = renewal_probability(fitted.frechet, inputs, scales, fitted.base_rate)
        ok = status == OK
        return pd.DataFrame(
            {
                "time": inputs.times,
                "probability": np.where(ok, probability, np.nan),
                "score": np.where(ok, score, np.nan),
                "coverage": inputs.coverage if fitted.familiar else 1.0,
                "status": status,
                "alert": ok & (probability > fitted.alert_threshold),
                "in_sample": inputs.times < fitted.trained_until,
            }
        )

    def votes(self, inputs: Inputs) -> np.ndarray:
        """The raw consensus, NaN where a window is not covered."""
        forest = self.voting_forest
        if forest is None:
            return np.full(len(inputs.times), np.nan)
        covered = inputs.coverage >= self.parameters.min_coverage
        return np.where(covered, forest.consensus(inputs.features(forest.columns, self.parameters.templates)), np.nan)

    def expert_inputs(self, inputs: Inputs, votes: np.ndarray) -> dict[str, np.ndarray]:
        smoothed = smooth(votes, inputs.times, self.parameters.smoothing, self.parameters.scales.step)
        return inputs.cycle | vote_features(smoothed)

    def _status(self, inputs: Inputs) -> np.ndarray:
        fitted = self.parameters
        status = np.full(len(inputs.times), OK, object)
        if fitted.familiar:
            status[fitted.familiar.strange(inputs)] = "out_of_range"
            status[inputs.coverage < fitted.min_coverage] = "low_coverage"
        if self.weighs_onsets:
            status[~inputs.onsets_known] = "short_history"
        status[inputs.data_span < np.timedelta64(self.needed_data)] = "short_history"
        return status


def renewal_probability(frechet: Frechet | None, inputs: Inputs, scales: Scales, base_rate: float) -> np.ndarray:
    """The Fréchet forecast, or the base rate where there is no fit or no earlier onset."""
    if frechet is None:
        return np.full(len(inputs.times), base_rate)
    return np.nan_to_num(frechet.probability(inputs.cycle["elapsed"][:, 0], scales.horizon / HOUR), nan=base_rate)
