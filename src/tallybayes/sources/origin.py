"""Where bytes come from: a file, a folder or a pipe, compressed or not, readable more than once."""

import bz2
import gzip
import io
import lzma
import re
import select
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from tallybayes.errors import InputError, did_you_mean, quoted

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY&SY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SPOOL_IN_MEMORY = 1 << 24
# A program that waits for answers sends a little at a time. One that sends a file gets longer to go on.
_A_LITTLE, _SECONDS_OF_A_PAUSE = 4096, 0.05


class Origin:
    """One input. What is read from a pipe is kept in a temporary file, until `stop_keeping` says there is no need."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.name = "standard input" if path == "-" else quoted(path, 200)[1:-1]
        self.position = 0
        self.partition: dict[str, str | int | None] = {}
        """The value of each column that a folder above it gives, as `year=2023` does."""
        self._pipe: IO[bytes] | None = None
        self._keeping, self._received = True, 0
        self.is_live = False
        """Whether it is a pipe whose lines are passed on as they arrive."""
        if path == "-":
            self._pipe = sys.stdin.buffer
        elif not path or not self.path.exists():
            others = self.path.parent.iterdir() if self.path.parent.is_dir() else ()
            raise InputError(
                f"There is no file {quoted(path, 200)}.{did_you_mean(self.path.name, (other.name for other in others))}"
            )
        elif not (self.path.is_file() or self.path.is_dir()):
            self._pipe = self.path.open("rb")
            weakref.finalize(self, self._pipe.close)
        if self._pipe:
            self._spool = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY)  # noqa: SIM115
            weakref.finalize(self, self._spool.close)
        self.is_folder = not self._pipe and self.path.is_dir()
        self.size = None if self._pipe or self.is_folder else self.path.stat().st_size

    @property
    def suffix(self) -> str:
        """The extension that names the format: `.csv` for `A.CSV.gz`."""
        return Path(re.sub(r"\.(gz|bz2|xz)$", "", self.path.name.lower())).suffix

    @property
    def is_whole(self) -> bool:
        """Whether it can be read again from the start."""
        return self._keeping or not self._pipe

    def stop_keeping(self) -> None:
        self._keeping = False

    def go_live(self) -> None:
        """From now on, if this is a pipe, let `read_arrived` stop where its writer pauses."""
        if self._pipe and sys.platform != "win32":
            with suppress(OSError):
                self.is_live = self._pipe.fileno() >= 0

    def read_arrived(self, stream: Any, size: int) -> tuple[bytes, bool]:
        """Up to `size` bytes of the stream from `open`, and whether it ends there."""
        if not (self.is_live and self._pipe):
            return stream.read(size), not stream.peek(1)
        data, is_first = bytearray(), stream.tell() == 0
        while len(data) < size:
            if not (more := stream.read1(size - len(data))):
                return bytes(data), True
            data += more
            if more.endswith(b"\n") and stream.tell() == self._received:
                seconds = _SECONDS_OF_A_PAUSE if is_first or len(data) >= _A_LITTLE else 0
                if not select.select([self._pipe], [], [], seconds)[0]:
                    break
        return bytes(data), False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes, from the start."""
        with ExitStack() as stack:
            file = None if self._pipe else stack.enter_context(self.path.open("rb"))
            stream = io.BufferedReader(_Reader(self, file))
            start = stream.peek(16)
            decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if re.match(magic, start)), None)
            self.is_live &= not decompress
            try:
                yield stack.enter_context(decompress(stream)) if decompress else stream
            except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
                if not decompress or getattr(error, "errno", None):
                    raise
                raise InputError(f"{self.name} is compressed, but is cut short or damaged: {error}.") from None

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes as a real file, for formats whose index is at the end."""
        with self.open() as stream:
            in_place = not self._pipe and isinstance(stream, io.BufferedReader)
            with self.path.open("rb") if in_place else tempfile.TemporaryFile() as file:
                if not in_place:
                    shutil.copyfileobj(stream, file)
                    file.seek(0)
                yield file

    def read_pipe(self, offset: int, size: int) -> bytes:
        assert self._pipe
        self._spool.seek(offset)
        if kept := self._spool.read(size):
            return kept
        data: bytes = self._pipe.read1(size) if self.is_live else self._pipe.read(size)  # type: ignore[attr-defined]
        self._received += len(data)
        if self._keeping:
            self._spool.write(data)
        return data


class _Reader(io.RawIOBase):
    """One pass over an origin, which notes how far it has come."""

    def __init__(self, origin: Origin, file: io.BufferedReader | None) -> None:
        self._origin, self._file, self._offset = origin, file, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset

    def readinto(self, buffer: Any) -> int:
        if self._file:
            size = self._file.readinto(buffer)
        else:
            data = self._origin.read_pipe(self._offset, len(buffer))
            size = len(data)
            buffer[:size] = data
        self._origin.position = self._offset = self._offset + size
        return size
