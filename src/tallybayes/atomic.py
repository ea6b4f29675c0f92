"""Writing a file so that a reader, or a crash, finds either the old one or the whole new one."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path`, with its owner and mode, if the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():  # A device or a pipe is written to, never replaced.
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    prefix = f".{target.name[:40]}."
    _remove_abandoned_drafts(target.parent, prefix)
    draft = target.with_name(f"{prefix}{os.urandom(6).hex()}.part")
    try:
        with ExitStack() as until_replaced:
            with _new_draft(draft, target, until_replaced) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        if draft.exists():
            draft.unlink()


def lock_path(path: str | os.PathLike[str]) -> Path:
    """The file to lock while changing `path`, which cannot hold the lock itself, as saving replaces it.

    It is given the owner and mode of `path`, so that whoever may change that may also lock it, even after root has.
    """
    target = Path(path).resolve()
    lock = target.with_name(f".{target.name[:200]}.lock")
    if sys.platform != "win32":
        with suppress(OSError), _opened(lock, os.O_CREAT) as descriptor:
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and not status.st_size:  # Not someone's link.
                _copy_access(target, descriptor, also=stat.S_IWUSR)
    return lock


def _new_draft(draft: Path, target: Path, until_replaced: ExitStack) -> BinaryIO:
    """Create a draft, locked so that other saves can tell it from one whose process was killed."""
    if sys.platform == "win32":  # There, an open file cannot be removed.
        return draft.open("xb")
    while True:
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if target.exists() else 0o666
        descriptor = os.open(draft, flags, mode)
        until_replaced.callback(os.close, descriptor)
        with suppress(OSError):  # Where files cannot be locked, no draft is ever taken for abandoned.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if draft.exists():  # Unless another save removed it just before it was locked.
            with suppress(FileNotFoundError):
                _copy_access(target, descriptor)
            return os.fdopen(descriptor, "wb", closefd=False)


def _remove_abandoned_drafts(folder: Path, prefix: str) -> None:
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208
            if name.startswith(prefix) and re.fullmatch(r"[0-9a-f]{12}\.part", name[len(prefix) :]):
                with suppress(OSError), ExitStack() as stack:
                    if sys.platform != "win32":
                        fcntl.flock(stack.enter_context(_opened(folder / name)), fcntl.LOCK_SH | fcntl.LOCK_NB)
                    (folder / name).unlink()


def _copy_access(source: Path, descriptor: int, also: int = 0) -> None:
    """Give an open file the group, owner and mode of another, as far as this user and this file system may."""
    status = source.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    with suppress(PermissionError):
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode) | also)


@contextmanager
def _opened(path: Path, flags: int = 0) -> Iterator[int]:
    """A descriptor for a file that others may have made: no link is followed, and no pipe is waited for."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
