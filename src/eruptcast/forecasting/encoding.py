"""Write a model's state as JSON and plain arrays. No pickle: other libraries' objects go through skops."""

import pkgutil
import warnings
from dataclasses import fields, is_dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from eruptcast.data.grid import nanoseconds, time_index
from eruptcast.errors import UserError
from eruptcast.forecasting.consensus.forest import Forest
from eruptcast.forecasting.consensus.members import Estimator, Member, Tree
from eruptcast.forecasting.expert import Expert

ARRAYS, OBJECTS = "arrays.npz", "objects.skops"
_TYPE = "__type__"
_TREE_PARTS = ("split_on", "threshold", "vote")
_PLAIN = (bool, int, float, str, type(None))


class Encoder:
    """Turns a state into JSON, and gathers what goes beside it in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.classes: set[Any] = set()
        """Those of every expert and foreign object, whose modules a deployment needs."""
        self._arrays: dict[str, np.ndarray] = {}
        self._objects: list[Any] = []
        self._forests: dict[int, str] = {}

    def encode(self, value: Any) -> Any:
        """What JSON can hold of a value, with references to the rest."""
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item()
        if type(value) in _PLAIN:
            return value
        if type(value) is list:
            return [self.encode(item) for item in value]
        if type(value) is dict and all(isinstance(key, str) for key in value) and _TYPE not in value:
            return {key: self.encode(item) for key, item in value.items()}
        kind, content = self._typed(value)
        return {_TYPE: kind, "value": content}

    def finish(self) -> None:
        """Write the arrays and the foreign objects."""
        if self._arrays:
            np.savez_compressed(self.folder / ARRAYS, allow_pickle=False, **self._arrays)
        if self._objects:
            _dump_objects(self._objects, self.folder / OBJECTS)

    def _typed(self, value: Any) -> tuple[str, Any]:
        if type(value) is tuple:
            return "tuple", self.encode(list(value))
        if isinstance(value, timedelta):
            return "seconds", value.total_seconds()
        if isinstance(value, datetime):
            return "time", value.isoformat()
        if isinstance(value, np.ndarray) and value.dtype != object:
            self._arrays[name := f"a{len(self._arrays)}"] = value
            return "array", name
        if isinstance(value, pd.DatetimeIndex) and str(value.tz) == "UTC":
            return "times", self.encode(nanoseconds(value))
        if isinstance(value, pd.DataFrame) and isinstance(value.index, pd.DatetimeIndex):
            return "streams", self.encode([value.to_numpy(), value.index, list(value.columns)])
        if isinstance(value, Forest):
            if id(value) not in self._forests:
                self._forests[id(value)] = f"forest{len(self._forests) or ''}"
                save_forest(value, self.folder, self._forests[id(value)])
                self.classes |= {type(one.pipeline[-1]) for one in value.members if isinstance(one, Estimator)}
            return "forest", self._forests[id(value)]
        path = f"{type(value).__module__}:{type(value).__qualname__}"
        if isinstance(value, Expert):
            self.classes.add(type(value))
            parts = {"parameters": value.get_params(deep=False), "state": value.get_state()}
            return "expert", {"class": path, **self.encode(parts)}
        if path.startswith("eruptcast.") and (isinstance(value, BaseModel) or is_dataclass(value)):
            names = type(value).model_fields if isinstance(value, BaseModel) else [one.name for one in fields(value)]
            return "fields", {"class": path, "fields": self.encode({name: getattr(value, name) for name in names})}
        inner = value.get_params().values() if hasattr(value, "get_params") else ()
        self.classes |= {one if callable(one) and hasattr(one, "__name__") else type(one) for one in (value, *inner)}
        self._objects.append(value)
        return "object", len(self._objects) - 1


class Decoder:
    """Reads back what an `Encoder` wrote to a folder."""

    def __init__(self, folder: Path, parts: list[str]) -> None:
        self.folder = folder
        self._arrays = load_arrays(folder / ARRAYS) if ARRAYS in parts else {}
        self._objects = _load_objects(folder / OBJECTS) if OBJECTS in parts else []
        self._forests: dict[str, Forest] = {}

    def decode(self, value: Any) -> Any:
        """The value that was encoded as this."""
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _TYPE not in value:
            return {key: self.decode(item) for key, item in value.items()}
        content = self.decode(value["value"])
        match value[_TYPE]:
            case "tuple":
                return tuple(content)
            case "seconds":
                return timedelta(seconds=content)
            case "time":
                return datetime.fromisoformat(content)
            case "array":
                return self._arrays[content]
            case "times":
                return time_index(content).rename(None)
            case "streams":
                return pd.DataFrame(content[0], content[1].rename("time"), content[2])
            case "forest":
                if content not in self._forests:
                    self._forests[content] = load_forest(self.folder, content)
                return self._forests[content]
            case "expert":
                expert = pkgutil.resolve_name(content["class"])(**content["parameters"])
                expert.set_state(content["state"])
                return expert
            case "fields":
                return pkgutil.resolve_name(content["class"])(**content["fields"])
        return self._objects[content]


def save_forest(forest: Forest, folder: Path, name: str) -> None:
    """As ``name.npz``, and ``name.skops`` for members that are not the built-in trees."""
    arrays = {
        "columns": np.array(forest.columns, dtype=str),
        "selected": np.array(list(forest.selected), dtype=str),
        "selected_counts": np.array(list(forest.selected.values())),
    }
    if trees := [member for member in forest.members if isinstance(member, Tree)]:
        arrays["tree_sizes"] = np.array([len(tree.vote) for tree in trees])
        arrays |= {part: np.concatenate([getattr(tree, part) for tree in trees]) for part in _TREE_PARTS}
    else:
        _dump_objects([vars(member) for member in forest.members], folder / f"{name}.skops")
    np.savez_compressed(folder / f"{name}.npz", allow_pickle=False, **arrays)


def load_forest(folder: Path, name: str = "forest", members_name: str | None = None) -> Forest:
    """The forest that `save_forest` wrote."""
    arrays = load_arrays(folder / f"{name}.npz")
    members: list[Member]
    if "tree_sizes" in arrays:
        cuts = arrays["tree_sizes"].cumsum()[:-1]
        members = [Tree(*parts) for parts in zip(*(np.split(arrays[part], cuts) for part in _TREE_PARTS), strict=True)]
    else:
        members = [Estimator(**parts) for parts in _load_objects(folder / f"{members_name or name}.skops")]
    selected = dict(zip(arrays["selected"].tolist(), arrays["selected_counts"].tolist(), strict=True))
    return Forest(tuple(arrays["columns"].tolist()), tuple(members), selected)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an .npz file, by name. Pickled objects are refused."""
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def _dump_objects(objects: list[Any], path: Path) -> None:
    import skops.io

    try:
        skops.io.dump(objects, path)
    except Exception as error:
        raise UserError(
            f"The model holds something that cannot be stored without pickle ({error}). Keep what it learns in "
            "numbers, arrays and scikit-learn estimators, or write its get_state and set_state."
        ) from error


def _load_objects(path: Path) -> list[Any]:
    import skops.io
    from packaging.version import Version
    from sklearn.exceptions import InconsistentVersionWarning

    with warnings.catch_warnings(record=True, action="always", category=InconsistentVersionWarning) as raised:
        # A stored model carries code that runs on loading, so its types deserve the same trust.
        objects = list(skops.io.load(path, skops.io.get_untrusted_types(file=path)))
    for warning in (each.message for each in raised):
        if isinstance(warning, InconsistentVersionWarning):
            stored, installed = warning.original_sklearn_version, warning.current_sklearn_version
            if Version(stored).release[:2] > Version(installed).release[:2]:
                raise UserError(
                    f"The model was fitted with scikit-learn {stored}, and {installed} is installed. "
                    f"Install scikit-learn=={stored}."
                )
        warnings.warn(warning, stacklevel=2)
    return objects
