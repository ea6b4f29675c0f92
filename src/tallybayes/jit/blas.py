"""Keeping BLAS to one thread. Ours are small products, and its threads spin while they wait: for seconds, if busy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

_lock = Lock()
_holders: list[Any] = []
"""An entry for each caller that is inside. The first can restore the limit that was there."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, until the last of any callers has left."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":  # As the commands have it.
        yield
        return
    with _lock:
        _holders.append(None if _holders else _libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if limit := _holders.pop():
                limit.restore_original_limits()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
