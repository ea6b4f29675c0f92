"""Bytes in any encoding as blocks of whole UTF-8 lines."""

import codecs
import re
import warnings
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tallybayes.errors import InputError, ReadingWarning
from tallybayes.sources.origin import Origin

BLOCK_BYTES = 1 << 23
MOST_ROW_BYTES = 1 << 28
_TELLING_BYTES = 1 << 20
# Far more often, what looks like one of these is a few curly quotes or signs of cp1252.
_RARE = ("mac-latin2", "mac-iceland", "iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "cp862", "hp-roman8")


def detect_encoding(data: bytes) -> str | None:
    """The encoding of some bytes, or None if they are not text."""
    import chardet

    era = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME  # EBCDIC would make other bytes of the line feeds.
    try:
        found = chardet.detect(
            data, encoding_era=era, exclude_encodings=_RARE, prefer_superset=True, compat_names=False
        )
        return found["encoding"]
    except RuntimeError:  # Python's ISO-2022-JP-2 codec raises it on some stray escapes.
        return None


def is_ascii(data: bytes) -> bool:
    """Whether every encoding would read these bytes alike. UTF-16 shows in its NULs."""
    return data.isascii() and data.count(b"\0", 0, 64) < 2


def count_bytes(block: bytes, byte: str) -> int:
    """In pieces that stay in the cache, this is much faster than `bytes.count`."""
    data, step = np.frombuffer(block, np.uint8), 1 << 19
    return sum(int(np.count_nonzero(data[at : at + step] == ord(byte))) for at in range(0, len(data), step))


def too_long(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line:,}: the row is longer than the limit of {MOST_ROW_BYTES >> 20} MB.")


class Lines:
    """The text of an origin. Every line of every block ends in a line feed, whatever ended it in the file.

    The encoding stays undecided until a block holds something other than ASCII.
    """

    def __init__(self, origin: Origin, encoding: str | None) -> None:
        self.origin, self.encoding = origin, encoding and codecs.lookup(encoding).name
        self._decoder: codecs.IncrementalDecoder | None = None
        self.is_waiting = False
        """Whether the writer of the last block may be waiting for its answers."""

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        """Each block, after the number of its first line."""
        line, rest, self._decoder = 1, b"", None
        with self.origin.open() as stream:
            while True:
                data, last = self.origin.read_arrived(stream, max(BLOCK_BYTES, len(rest)))
                self.is_waiting = self.origin.is_live and not last
                data = self._as_utf8(data, last, line)
                end = len(data) if last else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
                if not end and not last:
                    rest += data
                    if len(rest) > MOST_ROW_BYTES:
                        raise too_long(self.origin.name, line)
                    continue
                block, rest = b"".join((rest, memoryview(data)[:end])), data[end:]
                if b"\r" in block:
                    block = _without_returns(block)
                if line == 1:
                    block = block.removeprefix(codecs.BOM_UTF8)
                if block:
                    if self.encoding:
                        self._check(block, line)
                    yield line, block if block.endswith(b"\n") else block + b"\n"
                    line += count_bytes(block, "\n")
                if last:
                    return

    def _as_utf8(self, data: bytes, last: bool, line: int) -> bytes:
        if self.encoding is None and not is_ascii(data):
            telling = _telling_part(data)
            self.encoding = "utf-8" if _is_damaged_utf8(telling) else detect_encoding(telling)
            if self.encoding is None:
                raise InputError(f"{self.origin.name} is not text in any encoding known. Name it with --encoding.")
            if line > 1 and self.encoding != "utf-8":  # The line of assumptions has already said that it is ASCII.
                said = f"{self.origin.name} is read as {self.encoding} after line {line - 1:,}. See --encoding."
                warnings.warn(said, ReadingWarning, stacklevel=2)
        if self.encoding in (None, "utf-8", "utf-8-sig"):
            return data
        self._decoder = self._decoder or codecs.getincrementaldecoder(str(self.encoding))()
        try:
            return self._decoder.decode(data, last).encode()
        except UnicodeError as error:
            raise self._undecodable(line + data.count(b"\n", 0, getattr(error, "start", 0))) from None

    def _check(self, block: bytes, line: int) -> None:
        offsets = pa.py_buffer(np.array([0, len(block)], np.int64))
        try:
            pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(block)]).validate(full=True)
        except pa.ArrowInvalid:
            good = block.decode(errors="surrogateescape")
            raise self._undecodable(line + re.split("[\udc80-\udcff]", good, maxsplit=1)[0].count("\n")) from None

    def _undecodable(self, line: int) -> InputError:
        return InputError(
            f"{self.origin.name}, line {line:,}: the text is not valid {self.encoding}. Name the file's encoding with "
            "--encoding, or save it again as UTF-8."
        )


def _without_returns(block: bytes) -> bytes:
    """CRLF and CR as LF. Replacing a two-byte string would take longer than parsing the block."""
    data = np.frombuffer(block, np.uint8)
    returns = np.flatnonzero(data == ord("\r"))
    alone = returns[data.take(returns + 1, mode="clip") != ord("\n")]
    if len(alone):
        data = data.copy()
        data[alone] = ord("\n")
        block = data.tobytes()
    return block.replace(b"\r", b"")


def _is_damaged_utf8(data: bytes) -> bool:
    """Whether UTF-8 has a few stray bytes. It is then refused, as any other reading would garble the rest."""
    text = data.decode(errors="replace")
    return 0 < 10 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore"))


def _telling_part(data: bytes) -> bytes:
    """The first lines that are not ASCII, as the detector reads only so far and the others would drown them."""
    if b"\0" in data[:64]:
        return data
    start = max(0, int(np.argmax(np.frombuffer(data, np.uint8) > 127)) - 4096)
    return b"".join(line for line in data[start : start + _TELLING_BYTES].splitlines(True) if not line.isascii())
