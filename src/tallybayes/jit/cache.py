"""Compiled kernels and derived tables, kept on disk between runs.

Numba's own cache fails where no folder is writable, races on its index file, and misses changes to helpers in other
files. Here each entry is one file, named by a digest of all that it depends on and renamed into place.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import compiler, entrypoints, serialize
from numba.core.caching import NullCache
from numba.misc.appdirs import user_cache_dir

from tallybayes.atomic import replacing
from tallybayes.jit import on_compile

T = TypeVar("T")

_COMPILER = ("decorators.py", "compiler.py", "lowering.py")


def folder() -> Path:
    if chosen := os.environ.get("TALLYBAYES_CACHE"):
        return Path(chosen)
    return Path(numba.config.CACHE_DIR, "tallybayes") if numba.config.CACHE_DIR else Path(user_cache_dir("tallybayes"))


def cached(build: Callable[[], T], *depends_on: object) -> T:
    """What `build()` returns, from the cache if neither its code nor `depends_on` has changed."""
    path = _entry(build, depends_on)
    value: T | None = _read(path)
    if value is None:
        value = build()
        _write(path, pickle.dumps(value))
    return value


class KernelCache(NullCache):
    """The cache of one Numba dispatcher."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Kernels use no Numba runtime, so this skips `context.refresh()`, which takes a third of a second.
        path = self._path(signature, context.codegen())
        if (reduced := _read(path)) is None:
            for listener in on_compile:
                listener(f"{self._function.__module__}:{self._function.__name__}")
            reduced = _read(path)  # A listener may have waited for another process to compile it.
        return reduced and compiler.CompileResult._rebuild(context, *reduced)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            _write(self._path(signature, result.codegen), serialize.dumps(result._reduce()))

    def _path(self, signature: Any, codegen: Any) -> Path:
        # A named tuple's type is spelt without its fields, whose order may change in another file.
        fields = [kind.fields for kind in signature if hasattr(kind, "fields")]
        return _entry(self._function, (str(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK, *fields))


def skip_extensions() -> None:
    """Keep Numba from importing what no kernel uses. Not for a user's program, whose own Numba code may use it.

    That is every installed package's plug-ins and, before the first compile, SciPy's linear algebra.
    """
    entrypoints._already_initialized = True
    on_compile.append(lambda _: setattr(import_module("numba.np.linalg"), "ensure_blas", lambda: None))


def closed_over(function: Any) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def digest(value: object) -> str:
    """A fingerprint of a function's source and of every function and constant that it reaches."""
    return hashlib.sha256(repr(list(_ingredients(value, set()))).encode()).hexdigest()[:24]


def _entry(function: Callable[..., Any], depends_on: tuple[object, ...]) -> Path:
    versions = (sys.implementation.cache_tag, numba.__version__, np.__version__)
    options = [_source(str(Path(__file__).with_name(name))) for name in _COMPILER]
    return folder() / f"{function.__name__}-{digest((function, repr(depends_on), versions, options))}"


def _ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    value = getattr(value, "py_func", None) or getattr(value, "_defn", None) or value  # A kernel, or an intrinsic.
    if isinstance(value, tuple | list):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, type) and issubclass(value, tuple):
        yield value, getattr(value, "_fields", ())
    elif isinstance(value, int | float | str | bytes | np.generic | np.dtype | type):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, FunctionType) and value.__module__.startswith("tallybayes") and id(value) not in seen:
        seen.add(id(value))
        yield value.__qualname__, _source(value.__code__.co_filename)
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        yield from _ingredients(named + closed_over(value), seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _source(filename: str) -> str:
    return hashlib.sha256(Path(filename).read_bytes()).hexdigest()


def _read(path: Path) -> Any:
    """An entry's value, or None if it is absent, damaged, or from a version that kept the code in another module."""
    try:
        content = path.read_bytes()
        return pickle.loads(content[32:]) if hashlib.sha256(content[32:]).digest() == content[:32] else None
    except (OSError, ImportError):
        return None


def is_writable() -> bool:
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder().is_dir() and os.access(folder(), os.W_OK)


def _write(path: Path, payload: bytes) -> None:
    with suppress(OSError):  # With no writable folder, every process compiles for itself.
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(path) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
