"""What the benchmarks share: the data folder, a stopwatch and a table."""

import gc
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def timed(work):
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_seconds(work, budget=1.0, most=7):
    """The fastest of several rounds, after a call to warm up. Quick calls are repeated within a round.

    A call that alone takes longer than the budget is made twice in all.
    """
    gc.collect()
    first, _ = timed(work)
    best, spent = first, 0.0
    for _ in range(most):
        calls = max(1, int(0.02 / max(best, 1e-7)))
        start = time.perf_counter()
        for _ in range(calls):
            work()
        seconds = time.perf_counter() - start
        best, spent = min(best, seconds / calls), spent + seconds
        if spent > budget:
            break
    return best


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size or unit == "µs":
            return f"{seconds / size:.3g} {unit}"
    return ""


def header(*names):
    """Start a Markdown table."""
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def versus(ours, theirs):
    """Three cells: our time, the peer's, and how many times faster ours is."""
    return duration(ours), duration(theirs), f"{theirs / ours:.1f}×"


def ratio(times):
    return times[1] / times[0] if times[1] else float("inf")


def cell(times, form=None):
    """Our time and, given the peer's, how many times faster it is. The form of input is named if that is under 2."""
    if times is None:
        return ""
    remarks = [f"{ratio(times):.{0 if ratio(times) >= 10 else 1}f}×"] if times[1] else []
    remarks += [form] if form and ratio(times) < 2 else []
    return duration(times[0]) + (f" ({', '.join(remarks)})" if remarks else "")
