"""Keys and values in the form that MLflow accepts."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from eruptcast.secrets import mask_secrets

LONGEST_VALUE = 5000


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with keys such as ``scales.window``."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def safe_key(key: str) -> str:
    """A key that MLflow accepts. One that had to change ends in a digest, so that two keys never merge."""
    safe = "/".join(part.strip(".") or "_" for part in re.sub(r"[^\w\-. :/]", "_", key).split("/"))
    if safe == key and len(key) <= 250:
        return key
    head, slash, last = safe.rpartition("/")
    mark = hashlib.sha256(key.rpartition("/")[0].encode() if slash else key.encode()).hexdigest()[:4]
    return f"{head[:150]}-{mark}/{last[:90]}" if slash else f"{last[:240]}-{mark}"


def as_tags(values: Mapping[str, Any]) -> dict[str, str]:
    """The values as text with no secret in it, less those that are None."""
    return {
        key: (json.dumps(value) if isinstance(value, bool) else mask_secrets(str(value)))[:LONGEST_VALUE]
        for key, value in values.items()
        if value is not None
    }
