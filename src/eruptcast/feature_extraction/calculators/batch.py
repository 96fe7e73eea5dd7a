"""A batch of windows with the results that calculators share, and the register of calculators."""

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from eruptcast.compiled import kernel
from eruptcast.feature_extraction.calculators.tiles import tiled

Array = np.ndarray
Function = TypeVar("Function", bound=Callable[..., Any])


class Batch:
    """Finite windows of one length, one to a row of a C-ordered array."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.count, self.length = values.shape
        self._shared: dict[tuple[Any, ...], Any] = {}

    def share(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """``function(self, *arguments)``, computed once."""
        key = (function, *arguments)
        if key not in self._shared:
            self._shared[key] = function(self, *arguments)
        return self._shared[key]

    def filled(self, value: float, columns: int = 1) -> Array:
        """One value for every window."""
        return np.full((self.count, columns), value, dtype=np.float64)

    def tiles(self, name: str) -> Array:
        """One of the batch's arrays, such as ``values``, with its windows side by side."""
        return self.share(_tiles, name)

    def untiled(self, result: Array) -> Array:
        """Windows by features, from a kernel's features by lanes."""
        return result[:, : self.count].T

    @property
    def mean(self) -> Array:
        """Each window's mean, as a column."""
        return self.share(_mean)

    @property
    def centred(self) -> Array:
        """The values less their window's mean."""
        return self.share(_centred)

    @property
    def variance(self) -> Array:
        """Each window's variance, as a column."""
        return self.share(_variance)

    @property
    def deviation(self) -> Array:
        """Each window's standard deviation, as a column."""
        return np.sqrt(self.variance)

    @property
    def sorted(self) -> Array:
        """Each window's values in rising order."""
        return self.share(_sorted)

    @property
    def changes(self) -> Array:
        """The steps from each sample to the next."""
        return self.share(_changes)


def total(values: Array) -> Array:
    """Each row's sum, as a column. In C order NumPy adds a row exactly as it adds a window alone."""
    return np.add.reduce(np.ascontiguousarray(values), axis=1, keepdims=True)


def average(values: Array) -> Array:
    """Each row's mean, as a column."""
    return total(values) / values.shape[1]


def pick(table: Array, columns: Array) -> Array:
    """The given columns, NaN for those past the table's end."""
    last = table.shape[1] - 1
    picked = table.T[np.minimum(columns, last)]
    picked[columns > last] = np.nan
    return picked.T


@kernel
def quantiles(ordered: Array, shares: Array) -> Array:
    """``np.quantile`` of sorted rows, rounded as it rounds, since samples are compared with the result."""
    result = np.empty((len(ordered), len(shares)))
    for column in range(len(shares)):
        position = shares[column] * (ordered.shape[1] - 1)
        low, high, weight = int(position), min(int(position) + 1, ordered.shape[1] - 1), position - int(position)
        for row in range(len(ordered)):
            below, above = ordered[row, low], ordered[row, high]
            result[row, column] = (
                below + (above - below) * weight if weight < 0.5 else above - (above - below) * (1 - weight)
            )
    return result


def _tiles(batch: Batch, name: str) -> Array:
    return tiled(getattr(batch, name))


def _mean(batch: Batch) -> Array:
    return average(batch.values)


def _centred(batch: Batch) -> Array:
    return batch.values - batch.mean


def _variance(batch: Batch) -> Array:
    return average(batch.centred * batch.centred)


def _sorted(batch: Batch) -> Array:
    return np.sort(batch.values, axis=1)


def _changes(batch: Batch) -> Array:
    return batch.values[:, 1:] - batch.values[:, :-1]


@dataclass(frozen=True)
class Between:
    """The real numbers that a parameter may take."""

    low: float = -np.inf
    high: float = np.inf

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high


REAL, SHARE = Between(), Between(0, 1)
INDEX, COUNT = range(2**31), range(1, 2**31)
FLAG = (False, True)


@dataclass(frozen=True)
class Calculator:
    """A batch version of one of tsfresh's calculators.

    The function takes a `Batch` and returns a column for each feature. A positional parameter arrives as an
    array with an entry for each feature, a choice as its place in the tuple of choices. A keyword-only
    parameter arrives as it is, with one call for each of its values.
    """

    function: Callable[..., Array]
    domains: dict[str, Container[Any]]
    fixed: tuple[str, ...]

    def accepts(self, parameters: dict[str, Any]) -> bool:
        """Whether this version takes these parameters."""
        return parameters.keys() == self.domains.keys() and all(
            (isinstance(value, int) or not isinstance(self.domains[key], range)) and value in self.domains[key]
            for key, value in parameters.items()
        )

    def arguments(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        """The keyword arguments for features that agree in their keyword-only parameters."""
        arguments = {key: features[0][key] for key in self.fixed}
        for key, domain in self.domains.items():
            if key not in self.fixed:
                values = [domain.index(f[key]) if isinstance(domain, tuple) else f[key] for f in features]
                arguments[key] = np.array(values, np.float64 if isinstance(domain, Between) else np.int64)
        return arguments


CALCULATORS: dict[str, Calculator] = {}


def calculator(**domains: Container[Any]) -> Callable[[Function], Function]:
    """Register a function under its name. Parameters outside their domains are left to tsfresh."""

    def register(function: Function) -> Function:
        fixed = tuple(inspect.getfullargspec(function).kwonlyargs)
        CALCULATORS[function.__name__] = Calculator(function, domains, fixed)
        return function

    return register
