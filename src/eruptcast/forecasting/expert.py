"""The one protocol of anything that forecasts."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator

from eruptcast.errors import UserError
from eruptcast.forecasting.inputs import Inputs
from eruptcast.forecasting.needs import Needs

LOG_ODDS = "log odds"


class Driver(NamedTuple):
    """One cause of a forecast, in words, and how far it moves the forecast."""

    driver: str
    effect: float
    unit: str = LOG_ODDS


@dataclass(frozen=True, eq=False)
class Prediction:
    """All that an expert says of some issue times."""

    probability: np.ndarray
    survival: np.ndarray | None = None
    score: np.ndarray | None = None
    """What ranks the times, if that is not the probability."""
    details: dict[str, np.ndarray] = field(default_factory=dict)
    """More columns for a backtest's table."""


class Expert(BaseEstimator):
    """Anything that forecasts. Subclass it, write `fit` and `forecast`, and say what you read in `needs`.

    It follows scikit-learn's conventions: ``__init__`` only stores its parameters, and what `fit` learns goes in
    attributes whose names end in ``_``. Those are saved with the model, without pickle.

    Examples
    --------
    >>> import numpy as np
    >>> class Overdue(Expert):
    ...     needs = Needs(levels=False, onsets=1)
    ...
    ...     def fit(self, inputs, labels):
    ...         self.usual_ = np.median(inputs.elapsed_hours[labels == 1])
    ...         late = inputs.elapsed_hours > self.usual_
    ...         self.rates_ = [labels[~late].mean(), labels[late].mean()]
    ...         return self
    ...
    ...     def forecast(self, inputs):
    ...         return np.where(inputs.elapsed_hours > self.usual_, self.rates_[1], self.rates_[0])
    """

    held_out: np.ndarray | None = None
    """`fit` may leave out-of-fold probabilities of its rows here. The alert threshold is then set on those."""
    online = False
    """True if `fit` learns nothing from the labels, so that its forecasts of training times are out of sample."""
    costly = False
    """True if a mixture should refit it only when the eruptions have grown by a good share."""
    shares_fits = False
    """True if a fit on much data does, in parallel, most of the work of the fits on less. A backtest runs it first."""

    @property
    def needs(self) -> Needs:
        """What it reads and how far back. Set it as a class attribute, or as a property if `fit` changes it."""
        return Needs()

    @property
    def title(self) -> str:
        """What it reads, in the words that a report or a status page shows."""
        return type(self).__name__

    def fit(self, inputs: Inputs, labels: np.ndarray) -> Self:
        """Learn from training times. A label is 1 where an onset came within the horizon, and 0 elsewhere."""
        return self

    def forecast(self, inputs: Inputs) -> np.ndarray:
        """The probability of an onset within the horizon, for each time from its own row. NaN sits a time out."""
        raise UserError(f"{type(self).__name__} needs a method forecast(self, inputs) that returns probabilities.")

    def survival(self, inputs: Inputs, leads: np.ndarray) -> np.ndarray | None:
        """Times by leads: the chance of no onset within each lead, in hours. Optional; None borrows a curve."""
        return None

    def explain(self, inputs: Inputs, base_rate: float) -> list[Driver]:
        """What drives the forecast of the one time in ``inputs``. By default, its log odds against the base rate."""
        probability = predict_with(self, inputs).probability[0]
        return [Driver(self.title, float(logit(np.clip(probability, 1e-6, 1 - 1e-6)) - logit(base_rate)))]

    def predict(self, inputs: Inputs, leads: np.ndarray | None) -> Prediction:
        """`forecast`, and `survival` if there are ``leads``. Override it only where those two share their work."""
        return Prediction(self.forecast(inputs), None if leads is None else self.survival(inputs, leads))

    def get_state(self) -> dict[str, Any]:
        """What `fit` learnt: numbers, text, arrays, lists and dicts of them, experts, and scikit-learn estimators."""
        return {name: value for name, value in vars(self).items() if name.endswith("_") and not name.startswith("_")}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take back what `get_state` gave."""
        for name, value in state.items():
            setattr(self, name, value)

    @property
    def required(self) -> Needs:
        """What it cannot forecast without. That is all of `needs`, unless it copes with missing inputs itself."""
        return self.needs

    @property
    def facts(self) -> tuple[str, ...]:
        """The catalogue's columns that it reads through `Inputs.previous`, and that a deployment should send."""
        return self.needs.facts

    @property
    def voters(self) -> list[Any]:
        """The `Voter` of each consensus forest that it holds, for the reports on features."""
        return []

    @property
    def forest_weight(self) -> float:
        """The share of its forecast that rests on those forests."""
        return float(bool(self.voters))


def fit_with(expert: Expert, inputs: Inputs, labels: np.ndarray) -> np.ndarray:
    """Fit an expert on the times that have what it needs. Returns which those are."""
    if absent := set(expert.needs.facts) - set(inputs.history.cycles.facts):
        given = ", ".join(inputs.history.cycles.facts) or "only onsets"
        raise UserError(
            f"{type(expert).__name__} reads each eruption's {absent.pop()}, and the catalogue gives {given}."
        )
    usable = inputs.faults.allow(expert.required)
    if not labels[usable].any():
        raise UserError("No training eruption has data before it. See `eruptcast inspect`, or start the test later.")
    expert.fit(replace(inputs[usable], declared=expert.needs), labels[usable])
    return usable


def predict_with(expert: Expert, inputs: Inputs, leads: np.ndarray | None = None) -> Prediction:
    """An expert's prediction, checked, with NaN at the times that lack what it needs."""
    usable = inputs.faults.allow(expert.required)
    if not usable.any():
        return Prediction(np.full(len(inputs), np.nan))
    found = expert.predict(replace(inputs[usable], declared=expert.needs), leads)
    probability, count = np.asarray(found.probability, float), int(usable.sum())
    if probability.shape != (count,) or ((probability < 0) | (probability > 1)).any():
        raise UserError(
            f"{type(expert).__name__}.forecast must return one probability, from 0 to 1, for each of {count} times. "
            f"It gave the shape {probability.shape}, from {np.nanmin(probability):g} to {np.nanmax(probability):g}."
        )

    def spread(values: Any) -> Any:
        if values is None or count == len(inputs):
            return values
        every = np.full((len(inputs), *np.shape(values)[1:]), np.nan)
        every[usable] = values
        return every

    details = {name: spread(values) for name, values in found.details.items()}
    return Prediction(spread(probability), spread(found.survival), spread(found.score), details)
