"""The one thread pool, and the locks that let callers' threads share a model."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from threading import RLock
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_NANOSECONDS_WORTH_A_THREAD = 150_000
_NANOSECONDS_WORTH_AN_IMPORT = 1e9


class _ProcessState:
    """The thread pool and the locks. A forked child makes new ones: it has no threads, and a lock may be held."""

    def __init__(self) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.pool = ThreadPoolExecutor(max(self.cores, 8), thread_name_prefix="tallybayes")
        self.locks = [RLock() for _ in range(61)]
        self.nanoseconds_spread = 0.0
        self.knows_quota = False


def _reset_process_state() -> None:
    global _shared
    _shared = _ProcessState()


_shared = _ProcessState()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_process_state)


def lock_for(owner: object) -> RLock:
    """The lock of an object, kept outside it so that it can still be pickled. Never hold two at once."""
    return _shared.locks[id(owner) % 61]


def thread_count(n_jobs: int | None, nanoseconds: float) -> int:
    """How many threads suit a job of about this length. `n_jobs` None or -1 allows every core, -2 all but one."""
    if nanoseconds < 2 * _NANOSECONDS_WORTH_A_THREAD:
        return 1
    allowed = n_jobs if n_jobs and n_jobs > 0 else _cores(nanoseconds) + 1 + (n_jobs or -1)
    return max(1, min(allowed, int(nanoseconds / _NANOSECONDS_WORTH_A_THREAD)))


def _cores(nanoseconds: float) -> int:
    """The cores that a job may use, within the container's quota.

    joblib reads the quota, but importing it would slow a short command by more than too many threads can. So it is
    asked once it is loaded anyway, as it is with scikit-learn, or once there has been a second's work.
    """
    shared = _shared
    if not shared.knows_quota:
        shared.nanoseconds_spread += nanoseconds
        if "joblib" in sys.modules or shared.nanoseconds_spread > _NANOSECONDS_WORTH_AN_IMPORT:
            from joblib import cpu_count  # type: ignore[import-untyped]

            shared.cores, shared.knows_quota = cpu_count(), True
    return shared.cores


def even_bounds(items: int, parts: int) -> list[int]:
    """Where to cut `range(items)` into at most `parts` equal spans: at least one, which may be empty."""
    parts = max(1, min(parts, items))
    return [items * part // parts for part in range(parts + 1)]


def spread(work: Callable[[int, int], T], bounds: Sequence[int]) -> list[T]:
    """`work(start, stop)` for each span between neighbouring bounds, each on its own thread, in order."""
    first, *others = pairwise(bounds)
    if not others:
        return [work(*first)]
    futures = [_shared.pool.submit(work, *span) for span in others]
    try:
        results = [work(*first)]
        # A span that no thread has taken yet runs here, so a busy pool never leaves a caller waiting.
        return results + [work(*s) if f.cancel() else f.result() for s, f in zip(others, futures, strict=True)]
    finally:
        wait([future for future in futures if not future.cancel()])


def both(first: Callable[[], T], second: Callable[[], U], threads: int) -> tuple[T, U]:
    """The results of two tasks, which run side by side if there is more than one thread."""
    tasks: Any = first, second
    one, other = spread(lambda at, _: tasks[at](), range(3)) if threads > 1 else (first(), second())
    return one, other


def share(work: Callable[[int, int], T], bounds: Sequence[int], threads: int) -> list[T]:
    """`spread` on only so many threads. Each takes the next span as it finishes one, so none waits on a slow one."""
    results: dict[int, T] = {}
    waiting = iter(range(len(bounds) - 1))

    def drain(*_: int) -> None:
        try:
            for span in waiting:
                results[span] = work(bounds[span], bounds[span + 1])
        finally:
            list(waiting)  # After an error, leave the other threads nothing more to do.

    spread(drain, range(threads + 1))
    return [results[span] for span in range(len(bounds) - 1)]


def run_behind(work: Callable[[T], object], batches: Iterable[T]) -> None:
    """`work` on each batch in turn, on another thread while the next batch is made."""
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(object)
        for batch in batches:
            running.result()
            running = worker.submit(work, batch)
        running.result()


def read_ahead(batches: Iterator[T], more: Callable[[T], int] = lambda _: 0) -> Iterator[T]:
    """The same batches, read on another thread. While one is in use the next is read, and `more(batch)` after that."""
    reader = ThreadPoolExecutor(1)
    try:
        coming = deque([reader.submit(next, batches, None)])
        while (batch := coming.popleft().result()) is not None:
            while len(coming) <= more(batch):
                coming.append(reader.submit(next, batches, None))
            yield batch
    finally:
        reader.shutdown(wait=False, cancel_futures=True)
