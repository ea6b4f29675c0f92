"""How kernels are compiled: the one place for Numba's options.

Kernels release the GIL, and run without Numba's runtime: they cannot allocate or return arrays, so callers pass in all
memory. In return, handing arrays to helpers costs no reference counting, and kernels compile and load faster. There
are no bounds checks unless `NUMBA_BOUNDSCHECK=1` is set: validate whatever indexes an array before a kernel sees it.
"""

import gc
import os
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import ffi
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from tallybayes.jit.cache import KernelCache, closed_over, digest
from tallybayes.jit.compiler import HelperCompiler, KernelCompiler

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# `fastmath=True` would also delete the checks for NaN and infinity.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: F) -> F:
    """Compile, on first use, a function that Python calls. Float arithmetic stays exactly as written."""
    return _dispatcher(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """A `kernel` whose float arithmetic may be reordered and fused, so that its sums use vector instructions."""
    return _dispatcher(function, fastmath=_REORDER)


def gil_kernel(function: F) -> F:
    """A `kernel` that keeps the GIL, and so may call the interpreter's own functions."""
    return _dispatcher(function, fastmath=False, nogil=False)


def inline(function: F) -> F:
    """Let kernels call a function, and compile it into them. Called from Python, it stays plain Python."""
    register = register_jitable(**_OPTIONS, pipeline_class=HelperCompiler, forceinline=True, fastmath=False)
    return cast(F, register(_named_apart(function)))


def _dispatcher(function: F, fastmath: object, nogil: bool = True) -> F:
    jit = numba.jit(**_OPTIONS, pipeline_class=KernelCompiler, nogil=nogil, fastmath=fastmath)
    dispatcher = jit(_named_apart(function))
    dispatcher._cache = KernelCache(function)
    dispatcher.compile = _without_collecting(dispatcher.compile)
    return cast(F, dispatcher)


def _without_collecting(compile_: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Compiling makes millions of objects that stay alive. Searching them for garbage takes a tenth of its time."""

    def compile_paused(signature: Any) -> Any:
        with global_compiler_lock:  # So that no child is forked while collecting is off.
            was_collecting = gc.isenabled()
            gc.disable()
            try:
                return compile_(signature)
            finally:
                if was_collecting:
                    gc.enable()

    return compile_paused


def _named_apart(function: F) -> F:
    """Give each closure a symbol of its own, or cached code from two processes could be linked to the wrong twin."""
    if isinstance(function, FunctionType) and function.__closure__:
        function.__qualname__ += "_" + digest(closed_over(function))
    return function


def _hold_compiler() -> None:
    """A fork waits for other threads to finish compiling, or the child would inherit locks that nobody releases."""
    global_compiler_lock.acquire()
    ffi.lib._lock.__enter__()


def _release_compiler() -> None:
    ffi.lib._lock.__exit__(None, None, None)
    global_compiler_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_compiler, after_in_parent=_release_compiler, after_in_child=_release_compiler)
