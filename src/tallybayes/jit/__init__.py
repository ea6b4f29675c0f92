"""Numba's options, the kernel cache, threads and SIMD: all use of Numba's and CPython's internals."""
