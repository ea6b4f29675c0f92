"""Stopping with advice before a tally outgrows the machine, where the system would kill the process without any."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from tallybayes.errors import InputError

_ALWAYS_FITS = 1 << 26
_M_MMAP_THRESHOLD = -3
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def return_freed_arrays() -> None:
    """From now on, give each large array back to the system when it is freed.

    glibc starts by doing so, but then keeps such memory for each thread, and a server grows with each model it opens.
    """
    import ctypes

    with suppress(AttributeError, OSError, TypeError):  # Other C libraries have no such call.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 18)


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
    return min(limit for limit in [*limits, *_cgroup_limits(Path("/"))] if limit > 0)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of those above it, under cgroups v1 and v2.

    psutil reports only the host's memory, and the libraries that read these files are as large as Dask.
    """
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if name := _LIMIT_FILES.get(controllers):
                group = Path(path.lstrip("/"))
                for each in (group, *group.parents):
                    with suppress(OSError, ValueError):  # Not mounted in a container, or "max".
                        yield int((root / "sys/fs/cgroup" / controllers / each / name).read_text())
