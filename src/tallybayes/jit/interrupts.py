"""Holding back Ctrl-C while a tally changes in place, so that it never leaves a model half changed."""

import _signal  # type: ignore[import-not-found]  # `signal` adds wrappers that cost a tenth of learning one row.
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class _DeferredSigint:
    """A SIGINT handler that records the signal, to be passed to the real handler later."""

    __slots__ = ("handler", "interrupted", "is_holding")
    handler: Callable[..., Any]
    interrupted: bool
    is_holding: bool

    def __call__(self, *signal: Any) -> None:
        if self.is_holding:
            self.interrupted = True
        else:
            self.handler(*signal)


def defer_sigint(change: Callable[[], None]) -> None:
    """Run a change with Ctrl-C held back, and raise it afterwards if one came."""
    held = _DeferredSigint()
    held.handler, held.interrupted, held.is_holding = _signal.getsignal(_signal.SIGINT), False, True
    if not callable(held.handler) or not _is_main_thread():
        change()
        return
    _signal.signal(_signal.SIGINT, held)
    try:
        change()
    finally:
        _signal.signal(_signal.SIGINT, held.handler)
        if held.interrupted:
            held.handler(_signal.SIGINT, None)


def allow_sigint(work: Callable[[], T]) -> T:
    """Within `defer_sigint`, do long work that comes before any change, and that Ctrl-C may therefore stop."""
    held = _signal.getsignal(_signal.SIGINT)
    if not isinstance(held, _DeferredSigint) or not _is_main_thread():
        return work()
    held.is_holding = False
    try:
        return work()
    finally:
        held.is_holding = True


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident
