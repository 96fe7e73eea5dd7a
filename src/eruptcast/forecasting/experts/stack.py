"""The hybrid: several small forecasts, each of which moves the log odds of climatology by a learnt weight.

The weights are non-negative, penalised, and learnt from out-of-fold forecasts, with recent cycles counting most.
So an expert that has not earned a place gets none, and with no expert the forecast is climatology.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from eruptcast.config.base import Settings
from eruptcast.forecasting.consensus.forest import Split
from eruptcast.forecasting.logistic import Logistic, fit_logistic, solve


@dataclass(frozen=True)
class Expert:
    words: str
    inputs: tuple[str, ...]
    ridge: float | None = None
    """None for an expert whose one input is already a probability."""
    half_life_cycles: float = np.inf
    uses_onsets: bool = True


EXPERTS = {
    "consensus": Expert("signal texture (the consensus forest)", ("votes", "vote_odds"), 0.3, uses_onsets=False),
    "renewal": Expert("time since the last eruption, against recent reposes", ("renewal",)),
    "accumulation": Expert("activity accumulated in this cycle, against recent cycles", ("accumulation",)),
    "cycle": Expert(
        "stream levels within the cycle",
        ("log_elapsed", "overdue", "level", "above_onsets", "rise", "fall"),
        1.5,
        8,
    ),
    "recovery": Expert(
        "recovery towards the levels at recent onsets",
        ("overdue", "above_onsets", "above_last_onset", "rise_recovered", "fall_recovered"),
        1.0,
        8,
    ),
    "level": Expert("stream levels and their trend", ("level", "anomaly", "trend"), 1.0, 20, uses_onsets=False),
}
# Penalties are in eruptions: rows are weighted so that one eruption's pre-eruptive rows sum to one.
_RIDGE, _LASSO, _INTERCEPT_RIDGE, _HALF_LIFE_CYCLES = 3.0, 0.2, 1.0, 12
_LEAST_OF_BASE_RATE, _SUREST = 0.02, 0.98
_FORGOTTEN = 1e-3


class Hybrid(Settings):
    base_rate: float
    intercept: float = 0.0
    weights: dict[str, float]
    """Only the experts that earned a weight."""
    regressions: dict[str, Logistic]

    def contributions(self, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What each expert adds to the log odds."""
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
        return chance.clip(self.base_rate * _LEAST_OF_BASE_RATE / 4, max(_SUREST, self.base_rate))


def vote_features(consensus: np.ndarray) -> dict[str, np.ndarray]:
    """The consensus expert's inputs."""
    return {"votes": consensus[:, None], "vote_odds": logit(consensus.clip(0.02, 0.98))[:, None]}


def fit_hybrid(
    features: Mapping[str, np.ndarray],
    labels: np.ndarray,
    rows: np.ndarray,
    inner: Sequence[Split],
    age_cycles: np.ndarray,
    row_weight: float,
) -> tuple[Hybrid, np.ndarray]:
    """Fit on ``rows``. Also returns the out-of-fold probability of those rows."""
    base_rate = float(labels[rows].mean())
    opinions, regressions = {}, {}
    for name, expert in EXPERTS.items():
        inputs = _inputs(name, features)
        if expert.ridge is None:
            opinions[name] = _opinion(None, inputs[rows], base_rate)
            continue
        weights = row_weight * 0.5 ** (age_cycles / expert.half_life_cycles)
        out_of_fold = np.zeros(len(labels))
        for train, held in [(rows, None), *inner]:
            train = train[(weights[train] > _FORGOTTEN * row_weight) & np.isfinite(inputs[train]).any(axis=1)]
            if len(np.unique(labels[train])) < 2:
                continue
            fitted = fit_logistic(
                inputs[train], labels[train], weights[train], expert.ridge, rising=name == "consensus"
            )
            if held is None:
                regressions[name] = fitted
            else:
                out_of_fold[held] = _opinion(fitted, inputs[held], base_rate)
        if name in regressions:
            opinions[name] = out_of_fold[rows]

    intercept, slopes = solve(
        np.column_stack(list(opinions.values())),
        labels[rows],
        row_weight * 0.5 ** (age_cycles[rows] / _HALF_LIFE_CYCLES),
        logit(base_rate),
        ridge=_RIDGE,
        lasso=_LASSO,
        intercept_ridge=_INTERCEPT_RIDGE,
        rising=True,
    )
    earned = {name: slope for name, slope in zip(opinions, slopes, strict=True) if slope > 0}
    hybrid = Hybrid(
        base_rate=base_rate,
        intercept=intercept if earned else 0.0,
        weights=earned,
        regressions={name: fitted for name, fitted in regressions.items() if name in earned},
    )
    return hybrid, hybrid._combine([weight * opinions[name] for name, weight in earned.items()], len(rows))


def _inputs(name: str, features: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.hstack([features[key] for key in EXPERTS[name].inputs])


def _opinion(regression: Logistic | None, inputs: np.ndarray, base_rate: float) -> np.ndarray:
    """An expert's log odds less those of climatology: bounded, and zero where it has nothing to go on."""
    log_odds = logit(inputs[:, 0].clip(0, 1)) if regression is None else regression.log_odds(inputs)
    bounded = log_odds.clip(logit(base_rate * _LEAST_OF_BASE_RATE), logit(_SUREST))
    return np.where(np.isfinite(inputs).any(axis=1), bounded - logit(base_rate), 0.0)
