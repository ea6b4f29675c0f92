"""Stopping with advice before a tally outgrows the machine, where the system would kill the process without any."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from tallybayes.errors import InputError

_ALWAYS_FITS = 1 << 26


def check_room(size: int, what: str, way_out: str) -> None:
    """Refuse something of `size` bytes that would take over half of the memory."""
    if size > _ALWAYS_FITS and size > memory_limit() / 2:
        raise InputError(
            f"{what} would need {size / 1e9:.1f} GB, which is over half of the {memory_limit() / 1e9:.1f} GB of "
            f"memory that this process may use. {way_out}"
        )


@cache
def memory_limit() -> float:
    """The least of the machine's memory, the container's limit and the process's own, in bytes."""
    limits = [float("inf")]
    with suppress(AttributeError, ImportError, ValueError):  # Not on Windows.
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)
