"""Feature names, spelled as tsfresh spells them, and the calculator and parameters behind each."""

import ast
import pkgutil
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np

from eruptcast.errors import UserError
from eruptcast.feature_extraction.sets import COMPREHENSIVE, SETS

_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_GIVEN: dict[str, Callable[..., Any]] = {}
"""The functions that this process was given as keys of a mapping, by name."""


def feature_names(calculators: str | Mapping[Any, Any] = "comprehensive") -> list[str]:
    """The features of a named set or a tsfresh settings mapping, without a stream's prefix.

    A key of the mapping is a tsfresh calculator's name, a function, or a function's import path. A path
    stays in the feature's name, so that any process can find the function again.
    """
    if isinstance(calculators, str):
        if calculators.lower() not in SETS:
            raise UserError(
                f"features.calculators: there is no set {calculators!r}; choose one of {', '.join(SETS)}, "
                "or give a mapping of calculators to their parameters"
            )
        calculators = SETS[calculators.lower()]
    own = [key.__name__ for key in calculators if callable(key)]
    if repeated := [name for name in own if own.count(name) > 1]:
        raise UserError(
            f"two calculators are named {repeated[0]}, and would make one column; give each its own __name__"
        )
    names = [
        _spell(_calculator_name(key), parameters)
        for key, listed in calculators.items()
        if key != "linear_trend_timewise"  # on a regular grid it repeats linear_trend
        for parameters in listed or [{}]
    ]
    if not names:
        raise UserError("features.calculators gives no feature; name a set or at least one calculator")
    return list(dict.fromkeys(names))


@lru_cache(maxsize=1 << 16)
def split_column(column: str) -> tuple[str, str]:
    """Split ``stream__feature``. It is read from the right, so the stream's name may hold ``__``."""
    pieces = column.rsplit("__")
    for start in range(len(pieces) - 1, 0, -1):
        if pieces[start] in _GIVEN or _parameter(pieces[start]) is None:
            return "__".join(pieces[:start]), "__".join(pieces[start:])
    raise UserError(f"{column!r} is not a feature's column; one looks like rsam__autocorrelation__lag_3")


def parse_feature(feature: str) -> tuple[str, dict[str, Any]]:
    """A feature's calculator and parameters."""
    calculator, *pieces = feature.split("__")
    parameters = [_parameter(piece) for piece in pieces]
    if None in parameters:
        raise UserError(f"{feature!r} is not a feature's name; a parameter is a number, a text, or a list of them")
    return calculator, dict(filter(None, parameters))


def is_standard(feature: str) -> bool:
    """Whether the calculator is one of tsfresh's, not the user's own."""
    return feature.partition("__")[0] in COMPREHENSIVE


def find_calculator(name: str) -> Callable[..., Any]:
    """The function that computes a calculator for one window."""
    if name in _GIVEN:
        return _GIVEN[name]
    if _IMPORT_PATH.fullmatch(name):
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"the calculator {name} cannot be imported ({error}); install it or add it to PYTHONPATH"
            ) from error
    from tsfresh.feature_extraction import feature_calculators

    function = getattr(feature_calculators, name, None)
    if function is None or not hasattr(function, "fctype"):
        close = "".join(f"did you mean {match}? " for match in get_close_matches(name, COMPREHENSIVE, 1))
        raise UserError(
            f"tsfresh has no calculator {name!r}; {close}Name your own by its import path, as module.function"
        )
    return function


def _calculator_name(key: Any) -> str:
    name = key.__name__ if callable(key) else str(key).replace(":", ".")
    if "__" in name or name.startswith("_") or name.endswith("_"):
        raise UserError(f"the calculator {name} needs a name with no '__' and no '_' at either end")
    if callable(key) and not key.__module__.startswith("tsfresh."):
        if name in COMPREHENSIVE:
            raise UserError(f"tsfresh already has a calculator {name}; give your function another name")
        _GIVEN[name] = key
    elif name not in COMPREHENSIVE:
        find_calculator(name)
    return name


def _spell(calculator: str, parameters: Mapping[str, Any]) -> str:
    values = {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in parameters.items()}
    if calculator == "augmented_dickey_fuller":
        values["autolag"] = str(values.get("autolag", "AIC"))
    if calculator == "cwt_coefficients" and "widths" in values:
        values["widths"] = tuple(np.ravel(np.array(values["widths"], dtype=object)))
    spelled = [f'{k}_"{v}"' if isinstance(v, str) else f"{k}_{v}" for k, v in sorted(values.items())]
    return "__".join([calculator, *spelled])


@lru_cache(maxsize=4096)
def _parameter(piece: str) -> tuple[str, Any] | None:
    """Read ``lag_3`` or ``attr_"real"``; None for anything else."""
    match = re.fullmatch(r"""(\w+?)_(".*"|[(\[{].*|[^_]+)""", piece)
    if match is None:
        return None
    try:
        return match[1], float(match[2]) if match[2] in ("nan", "inf", "-inf") else ast.literal_eval(match[2])
    except (ValueError, SyntaxError):
        return None
