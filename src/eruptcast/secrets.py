"""Keep passwords and tokens out of all that is printed or logged."""

import logging
import re
import traceback
from collections.abc import Mapping
from typing import Any

MASK = "***"
_NAME = r"(?:password|passwd|pwd|secret|token|credentials?|(?:api|access|secret|private)[_-]?key)"
_PORT = r"\d+(?:[/?#\s),.;]|$)"
# A setting whose value is a URL ends with its line, so a password in it may hold spaces.
_URL_SETTING = r"""(?m:^) *(?:[+~]*[\w.]+(?:=|: ))?['"]?[\w+]+://"""
# In each pattern, the secret is what follows the first group.
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""({_URL_SETTING}\S*?{_NAME}=)[^&\n]*[^&\n'"]""",
        rf"({_URL_SETTING}[^/:\s\[]*:)\d+[^/\n]* .*(?=@)",
        rf"""((?:{_NAME}|[?&][\w-]*sig(?:nature)?|[?&]key)(?:=|%3D))(?:'[^']*'|"[^"]*"|[^&\s]+)""",
        rf"(://[^/:\s\[]*:)(?!{_PORT})[^\n]*(?=@)",  # up to the line's last @, as a password may hold anything
        r"((?<!http)(?<!https)://[^/:\s\[]*:)\S*(?=@)",  # a password that starts like a port
        r"""((?:^|(?<=[\s='"]))[\w.-]+:)(?!/)\S+(?=@\w)""",  # a URL that lacks its scheme
        r"(https?://)[^/:@\s]+(?=@)",  # a token in the user's place
        r"(\bBearer )[\w.~+/=-]{8,}",
    )
]
_ESCAPE = re.compile(r"\\(?=[:= ])")
"""Hydra puts one before each of these characters when it spells out the runs of a multirun."""


def mask_secrets(value: Any) -> Any:
    """Replace each password or token with ``***``, in a text or anywhere in nested mappings and lists.

    >>> mask_secrets("postgresql://me:hunter2@db/runs?sslpassword=hunter3")
    'postgresql://me:***@db/runs?sslpassword=***'
    """
    if isinstance(value, str):
        plain = _ESCAPE.sub("", value)
        masked = plain
        for pattern in _PATTERNS:
            masked = pattern.sub(rf"\1{MASK}", masked)
        return value if masked == plain else masked
    if isinstance(value, Mapping):
        return {key: MASK if _is_secret(key, item) else mask_secrets(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_secrets(item) for item in value]
    return value


class MaskedRecord(logging.LogRecord):
    """For `logging.setLogRecordFactory`, which reaches the libraries that have log handlers of their own too."""

    def getMessage(self) -> str:
        if self.exc_info and self.exc_info[1]:
            self.exc_text = mask_secrets("".join(traceback.format_exception(self.exc_info[1])))
        return str(mask_secrets(super().getMessage()))


def _is_secret(key: object, value: object) -> bool:
    return isinstance(value, str) and bool(re.search(rf"{_NAME}$", str(key), re.IGNORECASE))
