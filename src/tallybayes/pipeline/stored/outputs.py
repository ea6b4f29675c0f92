"""Output files: never one of the inputs, and never half written."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tallybayes.atomic import replacing
from tallybayes.errors import InputError


def check_output(path: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, an output that would destroy an input or cannot be written."""
    if path.is_dir():
        raise InputError(f"The output {path} is a folder. Name a file.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    check_writable(path)
    if path.is_file() and any(_holds(source, path) for source in inputs):
        raise InputError(f"The output {path} is also an input, and would replace it. Choose another name.")


def check_writable(path: Path) -> None:
    """A file is replaced by a draft beside it, which needs the folder's permission and would ignore the file's."""
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")
    if (path.is_file() or not path.exists()) and not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def writing(path: Path | None, inputs: Iterable[str | Path]) -> Iterator[BinaryIO]:
    """The file to write, or standard output if there is none."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    check_output(path, inputs)
    with replacing(path) as file:
        yield file


def _holds(source: str | Path, path: Path) -> bool:
    with suppress(OSError):
        if source == "-":
            return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
        return path.samefile(source) or Path(source).resolve() in path.resolve().parents
    return False
