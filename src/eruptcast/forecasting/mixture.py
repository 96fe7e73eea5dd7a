"""A weighted mean of experts, in which the weights follow their track records."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from eruptcast.errors import UserError
from eruptcast.forecasting.expert import Driver, Expert, Prediction, predict_with
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs
from eruptcast.forecasting.track_record import Schedule, losses_so_far, row_losses

LEARNING_RATE = 0.6
HALF_LIFE_CYCLES, LONGEST_HALF_LIFE_CYCLES = 10, 60
"""Between these, a loss halves over an eighth of the training cycles."""
_HALF_LIFE_HORIZONS = 40
"""And over no less than this, as cycles shorter than a few horizons each say little."""
LIVE_CYCLES = 10
"""How many of the cycles since its fit move a mixture's weights."""
PROBABILITY = "probability"
_HALF_LIVES_KEPT = 6
_LEAST_WEIGHT_SHOWN, _LEAST_CURVE_SHARE = 0.02, 1e-4


class Mixture(Expert):
    """The weighted mean of some experts. A weight is its prior times ``exp(-0.6 * loss)``.

    The loss is the expert's own earlier log loss, which fades as cycles pass. An expert that lacks an input sits
    out, and the others share its weight.

    Parameters
    ----------
    experts : dict of Expert, by name
    """

    title = "a mixture of experts"
    required = Needs(levels=False, onsets=0)
    shares_fits = True

    def __init__(self, experts: dict[str, Any] | None = None) -> None:
        self.experts = experts

    def members(self, inputs: Inputs) -> dict[str, tuple[Expert, float]]:
        """Each expert to try at this site, with its prior."""
        return {name: (expert, 1.0) for name, expert in (self.experts or {}).items()}

    @property
    def needs(self) -> Needs:
        if not hasattr(self, "experts_"):
            return Needs(features=True)
        return Needs.of_all((expert.needs for expert in self.experts_.values()), LIVE_CYCLES + 1)

    @property
    def facts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for expert in self.experts_.values() for name in expert.facts))

    @property
    def voters(self) -> list[Any]:
        return [voter for expert in self.experts_.values() for voter in expert.voters]

    @property
    def forest_weight(self) -> float:
        weights = softmax(np.log(self.priors_) - LEARNING_RATE * self.losses_)
        return float(weights @ [expert.forest_weight for expert in self.experts_.values()])

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        history, members = inputs.history, self.members(inputs)
        cycle = history.cycle[inputs.rows]
        count, horizons = cycle[-1] - cycle[0], len(inputs) * (inputs.scales.step / inputs.scales.horizon)
        share = max(1 / 8, _HALF_LIFE_HORIZONS / horizons)
        half_life = float(np.clip(count * share, HALF_LIFE_CYCLES, LONGEST_HALF_LIFE_CYCLES))
        first = int(np.searchsorted(cycle, cycle[-1] - _HALF_LIVES_KEPT * half_life))
        schedule = Schedule.of(inputs, labels, first)
        walked = {name: schedule.walk_forward(expert) for name, (expert, _) in members.items()}
        self.experts_ = {name: expert for name, (expert, _) in walked.items() if expert is not None}
        if not self.experts_:
            raise UserError("No expert of the mixture has anything to learn from.")
        self.priors_ = np.array([members[name][1] for name in self.experts_])
        self.decay_, self.last_time_ = 0.5 ** (1 / half_life), int(history.times[inputs.rows[-1]])
        rows, forecasts = inputs.rows[first:], np.column_stack([walked[name][1] for name in self.experts_])
        losses = row_losses(history, rows, forecasts, self.priors_)
        self.losses_ = (losses * (self.decay_ ** (cycle[-1] - cycle[first:]))[:, None]).sum(axis=0)
        so_far = losses_so_far(history, rows, losses, self.decay_, 4 * HALF_LIFE_CYCLES)
        self.held_out = np.r_[np.full(first, np.nan), _mean(forecasts, self._weights(so_far, forecasts))]
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        return self.predict(inputs, None).probability

    def predict(self, inputs: Inputs, leads: np.ndarray | None) -> Prediction:
        # A curve is large, so an expert that can give it separately is asked only once the weights are known.
        predictions = [predict_with(one, inputs, None if _has_curve(one) else leads) for one in self.experts_.values()]
        forecasts = np.column_stack([prediction.probability for prediction in predictions])
        weights = self._weights(self._losses(inputs, forecasts), forecasts)
        details = {f"expert/{name}": column for name, column in zip(self.experts_, forecasts.T, strict=True)}
        details |= {f"weight/{name}": column for name, column in zip(self.experts_, weights.T, strict=True)}
        curve = None if leads is None else self._curve(inputs, leads, predictions, weights)
        return Prediction(_mean(forecasts, weights), curve, details=details)

    def explain(self, inputs: Inputs, base_rate: float) -> list[Driver]:
        """What each expert adds to the base rate, and then the features that a forest among them votes on."""
        details = self.predict(inputs, None).details
        drivers: list[Driver] = []
        features: dict[str, Driver] = {}
        for name, expert in self.experts_.items():
            weight, forecast = details[f"weight/{name}"][0], details[f"expert/{name}"][0]
            if weight >= _LEAST_WEIGHT_SHOWN:
                drivers.append(Driver(expert.title, float(weight * (forecast - base_rate)), PROBABILITY))
                features |= {one.driver: one for voter in expert.voters for one in voter.drivers(inputs)}
        return [*sorted(drivers, key=lambda one: -abs(one.effect)), *features.values()]

    def _curve(
        self, inputs: Inputs, leads: np.ndarray, predictions: list[Prediction], weights: np.ndarray
    ) -> np.ndarray | None:
        """The weighted mean of the survival curves, over the experts that give one."""
        experts = list(self.experts_.values())
        gives = [_has_curve(one) or made.survival is not None for one, made in zip(experts, predictions, strict=True)]
        if not any(gives):
            return None
        counts = weights * gives > _LEAST_CURVE_SHARE * (weights * gives).max(axis=1, keepdims=True)
        checked = replace(inputs, checks=None)  # an expert with a weight has passed them
        total, mass = np.zeros((len(inputs), len(leads))), np.zeros(len(inputs))
        for place in np.flatnonzero(counts.any(axis=0)):
            rows, given = np.flatnonzero(counts[:, place]), predictions[place].survival
            curve = predict_with(experts[place], checked[rows], leads).survival if given is None else given[rows]
            if curve is not None:
                whole = np.isfinite(curve).all(axis=1)
                total[rows[whole]] += weights[rows[whole], place, None] * curve[whole]
                mass[rows[whole]] += weights[rows[whole], place]
        return total / np.where(mass > 0, mass, np.nan)[:, None]

    def _losses(self, inputs: Inputs, forecasts: np.ndarray) -> np.ndarray:
        """Those of training, faded, and those that have become known since."""
        history, rows = inputs.history, inputs.rows
        after_training = np.searchsorted(history.times, self.last_time_, side="right")
        first = max(after_training, np.searchsorted(history.cycle, history.cycle[rows[0]] - LIVE_CYCLES))
        every = np.arange(min(first, rows[0]), rows[-1] + 1)
        made, places = np.full((len(every), len(self.experts_)), np.nan), rows - every[0]
        made[places] = forecasts
        if len(others := np.setdiff1d(every[every >= first], rows)):
            earlier = Inputs(history, others, inputs.checks)
            made[others - every[0]] = np.column_stack(
                [predict_with(one, earlier).probability for one in self.experts_.values()]
            )
        losses = row_losses(history, every, made, self.priors_) * (every >= after_training)[:, None]
        # Fading stops at the onsets that a forecast is stated to need, as any before those may not be given.
        cycles_since = (history.cycle[rows] - history.cycles.at(np.array(self.last_time_))).clip(0, self.needs.onsets)
        faded = self.losses_ * (self.decay_**cycles_since)[:, None]
        return faded + losses_so_far(history, every, losses, self.decay_, LIVE_CYCLES)[places]

    def _weights(self, losses: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        awake = np.isfinite(forecasts)
        return softmax(np.where(awake, np.log(self.priors_) - LEARNING_RATE * losses, -1e300), axis=1) * awake


def _has_curve(expert: Expert) -> bool:
    return type(expert).survival is not Expert.survival


def _mean(forecasts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.where(weights.any(axis=1), np.nansum(forecasts * weights, axis=1).clip(0, 1), np.nan)
