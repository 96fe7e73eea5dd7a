"""The decorator for every Numba kernel in the package, and the store of their machine code.

Numba's own cache is keyed by a file's path and age, and misses a change in a callee. This one is keyed by
what is compiled, so every copy of the package on a machine shares it and none needs to be writable.
Numba has no public way to replace its cache, so the package's requirements cap its version. Run this module's
tests before raising the cap.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from eruptcast.config.cache import kernel_folder
from eruptcast.files import replacing

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and release the GIL so that threads can share it."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT hands the function back
        dispatcher._cache = _ContentCache(function)
    return cast(Function, dispatcher)


class _ContentCache(NullCache):
    """One file for each kernel and signature, written whole, so that processes need no lock."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                    return CompileResult._rebuild(target_context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.lifted or cres.library.has_dynamic_globals:  # holds addresses of this process
            return
        payload = serialize.dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with suppress(OSError):
                with replacing(path) as temporary:
                    temporary.write_bytes(hashlib.sha256(payload).digest() + payload)
                return

    def _paths(self, sig: Any, codegen: Any) -> Iterator[Path]:
        tools = (sys.version, numba.__version__, np.__version__, vars(numba.config)["BOUNDSCHECK"], _OPTIONS)
        key = repr((tools, codegen.magic_tuple(), str(sig), list(_content(self._function, set()))))
        name = f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.bin"
        yield kernel_folder() / name
        # An account with no writable home. Code is loaded only from a folder that no one else can write to.
        with suppress(OSError, AttributeError):
            spare = Path(tempfile.gettempdir()) / f"eruptcast-kernels-{os.getuid()}"
            if not os.access(next(p for p in (kernel_folder() / name).parents if p.exists()), os.W_OK):
                spare.mkdir(mode=0o700, exist_ok=True)
                if spare.lstat().st_uid == os.getuid() and not spare.lstat().st_mode & 0o077:
                    yield spare / name


def _content(value: Any, seen: set[int]) -> Iterator[Any]:
    """All that Numba freezes into a kernel: its code, and the constants and kernels that it names."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)
    if isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if id(value) not in seen and not value.__module__.startswith(("numpy", "numba")):
            seen.add(id(value))
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            named = tuple(_named(value))
            yield from _content((value.__code__, value.__defaults__, cells, named), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_argcount
        yield from _content(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value)
        for item in value:
            yield from _content(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    else:
        yield value.__name__ if isinstance(value, ModuleType) else repr(value)


def _named(function: FunctionType) -> Iterator[Any]:
    """The globals that a function reads, with those that it reaches as ``module.name``."""
    names = _names(function.__code__)
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType) and not value.__name__.startswith(("numpy", "numba")):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _names(code: CodeType) -> list[str]:
    inner = [name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const)]
    return [*code.co_names, *inner]
