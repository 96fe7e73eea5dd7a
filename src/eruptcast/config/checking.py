"""Turn plain values into settings, or say which key is wrong."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from eruptcast.config.base import Settings
from eruptcast.errors import UserError

Schema = TypeVar("Schema", bound=Settings)


def check_config(schema: type[Schema], values: dict[str, Any]) -> Schema:
    """Turn nested values into settings, or say which key is wrong."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise UserError("\n".join(dict.fromkeys(_explain(schema, one) for one in error.errors()))) from None


def with_values(config: Schema, changes: dict[str, Any]) -> Schema:
    """A copy of the settings with some dotted keys changed."""
    values = config.model_dump(mode="json")
    for key, value in changes.items():
        *sections, last = key.split(".")
        node = values
        for section in sections:
            node[section] = node.get(section) or {}
            node = node[section]
        node[last] = value
    return check_config(type(config), values)


def _known_keys(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from _known_keys(value, f"{prefix}{name}.")


def _explain(schema: type[Settings], error: Any) -> str:
    key = ".".join(str(part) for part in error["loc"] if "[" not in str(part))
    if error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(key, list(_known_keys(schema().model_dump())), n=1, cutoff=0.5)
        return f"Unknown key {key}. " + (f"Did you mean {close[0]}? " if close else "") + "--cfg lists the keys."
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}"
    return f"{key}={error['input']!r}: {error['msg'].lower()}"
