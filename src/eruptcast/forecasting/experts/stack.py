"""A stack of small forecasts, each of which moves the log odds of climatology by a learnt weight.

The weights are non-negative, penalised, and learnt from out-of-fold forecasts, with recent cycles counting most.
So a term that has not earned a place gets none, and with no term the forecast is climatology.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
from scipy.special import expit, logit

from eruptcast.config.base import Settings
from eruptcast.config.model import ForestSettings
from eruptcast.feature_extraction.cycle import BACKGROUND_HORIZONS, CYCLES_READ
from eruptcast.forecasting.consensus.voter import READS_FEATURES, Voter, fit_voter
from eruptcast.forecasting.expert import Driver, Expert
from eruptcast.forecasting.folds import Split, age_in_cycles, inner_splits
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.logistic import Logistic, fit_logistic, solve
from eruptcast.forecasting.needs import Needs


@dataclass(frozen=True)
class Term:
    """One small forecast of the stack, and the cycle features that it reads."""

    words: str
    inputs: tuple[str, ...]
    ridge: float | None = None
    """None for a term whose one input is already a probability."""
    half_life_cycles: float = np.inf
    uses_onsets: bool = True


TERMS = {
    "consensus": Term("signal texture (the consensus forest)", ("votes", "vote_odds"), 0.3, uses_onsets=False),
    "renewal": Term("time since the last eruption, against recent reposes", ("renewal",)),
    "accumulation": Term("activity accumulated in this cycle, against recent cycles", ("accumulation",)),
    "cycle": Term(
        "stream levels within the cycle",
        ("log_elapsed", "overdue", "level", "above_onsets", "rise", "fall"),
        1.5,
        8,
    ),
    "recovery": Term(
        "recovery towards the levels at recent onsets",
        ("overdue", "above_onsets", "above_last_onset", "rise_recovered", "fall_recovered"),
        1.0,
        8,
    ),
    "level": Term("stream levels and their trend", ("level", "anomaly", "trend"), 1.0, 20, uses_onsets=False),
}
# Penalties are in eruptions: rows are weighted so that one eruption's pre-eruptive rows sum to one.
_RIDGE, _LASSO, _INTERCEPT_RIDGE, _HALF_LIFE_CYCLES = 3.0, 0.2, 1.0, 12
_LEAST_OF_BASE_RATE, MAX_PROBABILITY = 0.02, 0.98
_FORGOTTEN = 1e-3


class StackWeights(Settings):
    """The fitted terms, and their weights."""

    base_rate: float
    intercept: float = 0.0
    weights: dict[str, float]
    """Only the terms that earned a weight."""
    regressions: dict[str, Logistic]

    def contributions(self, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What each term adds to the log odds."""
        return {
            name: weight * _opinion(self.regressions.get(name), _inputs(name, features), self.base_rate)
            for name, weight in self.weights.items()
        }

    def probability(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return self._combine(list(self.contributions(features).values()), len(features["elapsed"]))

    def _combine(self, contributions: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        if not self.weights:
            return np.full(n_rows, self.base_rate)
        chance = expit(sum(contributions) + logit(self.base_rate) + self.intercept)
        return chance.clip(self.base_rate * _LEAST_OF_BASE_RATE / 4, max(MAX_PROBABILITY, self.base_rate))


class Stack(Expert):
    """The consensus, recent reposes and the streams' levels within the cycle, added in log odds.

    Parameters
    ----------
    forest : ForestSettings, optional
    seed : int, optional
        As for `Consensus`, whose forest it shares in a mixture.
    """

    title = "signal texture, levels and the cycle together"
    costly = True
    weights_: StackWeights
    voter_: Voter | None
    """None if the forest earned no weight."""
    horizon_: timedelta

    def __init__(self, forest: ForestSettings | None = None, seed: int | None = None) -> None:
        self.forest, self.seed = forest, seed

    @property
    def needs(self) -> Needs:
        if not hasattr(self, "weights_"):
            return Needs(features=True)
        earned = self.weights_.weights
        return Needs(
            features=self.voter_ is not None,
            onsets=CYCLES_READ if any(TERMS[name].uses_onsets for name in earned) else 0,
            cycles=CYCLES_READ if earned.keys() & {"accumulation", "cycle", "recovery"} else 0,
            lookback=self.voter_.lookback if self.voter_ else timedelta(0),
            background=self.horizon_ * (BACKGROUND_HORIZONS if "level" in earned else "accumulation" in earned),
        )

    @property
    def required(self) -> Needs:
        """It learns from the rows that `Consensus` does, so that a mixture grows one forest for both."""
        return self.needs if hasattr(self, "weights_") else READS_FEATURES

    @property
    def voters(self) -> list[Voter]:
        return [self.voter_] if self.voter_ else []

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        settings, scales = self.forest or ForestSettings(), inputs.scales
        voter, votes = fit_voter(inputs, labels, settings, self.seed or 0)
        features = _cycle_features(inputs) | vote_features(voter.smoothed(votes, inputs))
        inner, age = inner_splits(inputs, labels, settings.inner_folds), age_in_cycles(inputs, labels)
        self.weights_, self.held_out = fit_weights(features, labels, inner, age, scales.step / scales.horizon)
        self.voter_, self.horizon_ = voter if "consensus" in self.weights_.weights else None, scales.horizon
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return self.weights_.probability(self._features(inputs))

    def explain(self, inputs: Inputs, base_rate: float) -> list[Driver]:
        added = self.weights_.contributions(self._features(inputs))
        terms = [Driver(TERMS[name].words, float(values[-1])) for name, values in added.items()]
        return sorted(terms, key=lambda term: -abs(term.effect)) + (self.voter_.drivers(inputs) if self.voter_ else [])

    def _features(self, inputs: Inputs) -> dict[str, np.ndarray]:
        if self.voter_ is None:
            return _cycle_features(inputs)
        votes, longer, places = self.voter_.votes(inputs)
        return _cycle_features(inputs) | vote_features(self.voter_.smoothed(votes, longer)[places])


def _cycle_features(inputs: Inputs) -> dict[str, np.ndarray]:
    return {name: matrix[inputs.rows] for name, matrix in inputs.history.cycle_features.items()}


def vote_features(consensus: np.ndarray) -> dict[str, np.ndarray]:
    """The consensus term's inputs."""
    return {"votes": consensus[:, None], "vote_odds": logit(consensus.clip(0.02, 0.98))[:, None]}


def fit_weights(
    features: Mapping[str, np.ndarray],
    labels: np.ndarray,
    inner: Sequence[Split],
    age_cycles: np.ndarray,
    row_weight: float,
) -> tuple[StackWeights, np.ndarray]:
    """Also returns the out-of-fold probability of each row."""
    base_rate, rows = float(labels.mean()), np.arange(len(labels))
    opinions, regressions = {}, {}
    for name, term in TERMS.items():
        inputs = _inputs(name, features)
        if term.ridge is None:
            opinions[name] = _opinion(None, inputs, base_rate)
            continue
        weights = row_weight * 0.5 ** (age_cycles / term.half_life_cycles)
        out_of_fold = np.zeros(len(labels))
        for train, held in [(rows, None), *inner]:
            train = train[(weights[train] > _FORGOTTEN * row_weight) & np.isfinite(inputs[train]).any(axis=1)]
            if len(np.unique(labels[train])) < 2:
                continue
            fitted = fit_logistic(
                inputs[train], labels[train], weights[train], term.ridge, non_negative=name == "consensus"
            )
            if held is None:
                regressions[name] = fitted
            else:
                out_of_fold[held] = _opinion(fitted, inputs[held], base_rate)
        if name in regressions:
            opinions[name] = out_of_fold

    intercept, slopes = solve(
        np.column_stack(list(opinions.values())),
        labels,
        row_weight * 0.5 ** (age_cycles / _HALF_LIFE_CYCLES),
        logit(base_rate),
        ridge=_RIDGE,
        lasso=_LASSO,
        intercept_ridge=_INTERCEPT_RIDGE,
        non_negative=True,
    )
    earned = {name: slope for name, slope in zip(opinions, slopes, strict=True) if slope > 0}
    stack = StackWeights(
        base_rate=base_rate,
        intercept=intercept if earned else 0.0,
        weights=earned,
        regressions={name: fitted for name, fitted in regressions.items() if name in earned},
    )
    return stack, stack._combine([weight * opinions[name] for name, weight in earned.items()], len(rows))


def _inputs(name: str, features: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.hstack([features[key] for key in TERMS[name].inputs])


def _opinion(regression: Logistic | None, inputs: np.ndarray, base_rate: float) -> np.ndarray:
    """A term's log odds less those of climatology: bounded, and zero where it has nothing to go on."""
    log_odds = logit(inputs[:, 0].clip(0, 1)) if regression is None else regression.log_odds(inputs)
    bounded = log_odds.clip(logit(base_rate * _LEAST_OF_BASE_RATE), logit(MAX_PROBABILITY))
    return np.where(np.isfinite(inputs).any(axis=1), bounded - logit(base_rate), 0.0)
