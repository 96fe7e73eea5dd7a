"""The decorator for every Numba kernel in the package."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and release the GIL so that threads can share it."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
