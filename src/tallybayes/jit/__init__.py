"""Numba's options, the kernel cache, threads and SIMD: all use of Numba's and CPython's internals."""

from collections.abc import Callable

on_compile: list[Callable[[str], None]] = []
"""Each is called with a kernel's `module:name` when the cache does not hold it, before it is compiled."""
