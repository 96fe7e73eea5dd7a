"""Carry the modules that a user wrote inside a stored model, and name the packages that it needs."""

import ast
import importlib
import importlib.metadata
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from eruptcast.errors import UserError

CODE = "code"
_OWN = {"eruptcast", "numpy", "pandas", "scipy", "sklearn"}
"""What every stored model brings or requires anyway."""


def module_of(thing: Any) -> str:
    """The module that a deployment must import to find a class or function."""
    module = getattr(thing, "__module__", None) or "builtins"
    if module == "__main__" or "<" in getattr(thing, "__qualname__", ""):
        raise UserError(
            f"{thing.__qualname__} cannot be stored, as a deployment could not import it. Define it at the top level "
            "of a module (a .py file), and import it from there."
        )
    return str(module)


def bundle(modules: Iterable[str], folder: Path, carried: Mapping[str, bytes]) -> list[str]:
    """Copy the user's modules, and theirs that those import, into the folder. Returns what pip must install.

    ``carried`` holds the copies that a model came with, which win over any version that is imported now.
    """
    requirements: set[str] = set()
    waiting, seen = list(modules), set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top in _OWN or top in sys.stdlib_module_names:
            continue
        seen.add(name)
        source = _source(name)
        if source is None or _is_installed(source):
            requirements |= {f"{one}=={importlib.metadata.version(one)}" for one in _distributions().get(top, ())}
            continue
        is_package = source.name == "__init__.py"
        target = (folder / CODE).joinpath(*name.split("."), *["__init__"] * is_package).with_suffix(".py")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text := carried.get(name) or _text(name, source))
        package = name if is_package else name.rpartition(".")[0]
        waiting += [*_imports(text, package), *filter(None, [name.rpartition(".")[0]])]
    return sorted(requirements)


@contextmanager
def carried_modules(folder: Path, parts: list[str]) -> Iterator[dict[str, bytes]]:
    """Import a model's own copies while the block runs, even if other versions of them are imported already."""
    root = folder / CODE
    files = {".".join(Path(part).with_suffix("").parts[1:]): folder / part for part in parts if part.endswith(".py")}
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}
    texts = {name: path.read_bytes() for name, path in files.items()}
    if all(_is_imported_as(name, text) for name, text in texts.items()):
        yield texts
        return
    tops = {name.partition(".")[0] for name in files}
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}
    sys.path.insert(0, str(root))
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.invalidate_caches()
        for name, text in texts.items():
            vars(importlib.import_module(name))["__carried_source__"] = text
        yield texts
    finally:
        sys.dont_write_bytecode = writes_bytecode
        sys.path.remove(str(root))
        sys.modules.update(hidden)


def _is_imported_as(name: str, text: bytes) -> bool:
    source = _source(name) if name in sys.modules else None
    return source is not None and _text(name, source) == text


def _text(name: str, source: Path) -> bytes:
    """A carried module's file may be gone, as a model is often opened from a temporary folder."""
    return bytes(getattr(sys.modules.get(name), "__carried_source__", None) or source.read_bytes())


def _source(name: str) -> Path | None:
    module: ModuleType | None = sys.modules.get(name)
    try:
        origin = (
            getattr(module, "__file__", None) if module else getattr(importlib.util.find_spec(name), "origin", None)
        )
    except (ImportError, ValueError):
        return None
    return Path(origin) if origin and origin.endswith(".py") else None


def _is_installed(source: Path) -> bool:
    libraries = {Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")}
    return bool(libraries.intersection(source.parents)) or bool({"site-packages", "dist-packages"} & set(source.parts))


@cache
def _distributions() -> Any:
    return importlib.metadata.packages_distributions()


def _imports(text: bytes, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(name for alias in node.names if (name := f"{module}.{alias.name}") in sys.modules))
