"""Recognising mail, and splitting a mailbox file into its messages."""

import codecs
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from tallybayes.mail.budget import MOST_MESSAGE_BYTES

_CHUNK_BYTES = 1 << 18
_LONGEST_SEPARATOR = 1024
# Some programs do not quote "From " in a body, so a separator must hold a time or come before a header.
_SEPARATOR = re.compile(
    rb"\nFrom (?:[^\n]{0,400} \d\d?:\d\d(?::\d\d)? [^\n]{0,40}\d{4}[^\n]{0,40}\n|[^\n]{0,400}\n(?=[\w-]{1,80}:))"
)
_QUOTED_FROM = re.compile(rb"\n>(>*From )")
_HEADER = re.compile(rb"^([\w-]+):", re.MULTILINE)
_USUAL_HEADERS = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"return-path", b"content-type"}
_PADDING = re.compile(rb"(?:%b)?(?:[ \t\r]{0,80}\n){0,80}" % codecs.BOM_UTF8)
_BLANK_LINE = re.compile(rb"\n\r?\n")
# What mail programs write into a message as they store it. They spell these in one way, and put their own first.
_STORAGE_HEADER = re.compile(rb"\n(Content-Length|X-Mozilla-Status2?|X-Status|X-IMAP): *(\w{0,12})")
_HEXADECIMAL = re.compile(rb"[0-9a-fA-F]+")
_DELETED_STATUS = re.compile(rb"[AFT]*D[AFT]*")
_MOZILLA_DELETED = {b"X-Mozilla-Status": 0x0008, b"X-Mozilla-Status2": 0x0020_0000}
_EMLX_LENGTH = re.compile(rb"(\d{1,10}) *\n(?=[\w-]+:|From )")
_EMLX_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_EMLX_DELETED = 2


class StoredMessage(NamedTuple):
    raw: bytes
    deleted: bool = False
    """Deleted or moved elsewhere, but kept in the file until the mailbox is compacted."""


def is_mail(head: bytes, likely: bool = False) -> bool:
    """Whether a file that starts like this is an mbox or a message."""
    head = head if b"\n" in head else head.replace(b"\r", b"\n")
    head = head[_padding(head) :]
    if length := _EMLX_LENGTH.match(head):
        head = head[length.end() :]
    if _SEPARATOR.match(b"\n" + head) or (likely and _HEADER.match(head)):
        return True
    headers = _BLANK_LINE.split(head, maxsplit=1)[0]
    return bool(_HEADER.match(head)) and len(_USUAL_HEADERS.intersection(_HEADER.findall(headers.lower()))) >= 2


def split_messages(stream: IO[bytes]) -> Iterator[StoredMessage]:
    """The messages of an mbox, without their separators and quoting. Any other file is one message."""
    data = stream.read(_CHUNK_BYTES)
    line_end = b"\n" if b"\n" in data or b"\r" not in data else b"\r"  # As Eudora wrote on the classic Mac.
    data = data if line_end == b"\n" else data.replace(line_end, b"\n")
    start = _padding(data)
    if data.startswith(b"From ", start) and not data[start + 5 : start + 80].lstrip(b" \t").startswith(b":"):
        yield from _Mbox(stream, data[start:].partition(b"\n")[2], line_end)
    elif data[start:].strip():
        data += stream.read(MOST_MESSAGE_BYTES).replace(line_end, b"\n") if len(data) == _CHUNK_BYTES else b""
        yield _from_file(data[start:] if start and is_mail(data[: 1 << 16]) else data)


def _padding(head: bytes) -> int:
    """The length of the byte order mark and blank lines that an editor or an export left at the start."""
    found = _PADDING.match(head)
    return found.end() if found else 0


def _from_file(data: bytes) -> StoredMessage:
    """Apple Mail's `.emlx` files put a length before the message, and its flags after it."""
    if not (length := _EMLX_LENGTH.match(data)):
        return StoredMessage(data)
    end = length.end() + int(length[1])
    flags = _EMLX_FLAGS.search(data, end)
    return StoredMessage(data[length.end() : end], bool(flags and int(flags[1]) & _EMLX_DELETED))


class _Mbox:
    """An mbox, after its first separator."""

    def __init__(self, stream: IO[bytes], head: bytes, line_end: bytes) -> None:
        self._stream, self._line_end = stream, line_end
        self._data = bytearray(b"\n" + head)
        """From the line feed before the next message, as far as the file has been read."""

    def __iter__(self) -> Iterator[StoredMessage]:
        data = self._data
        while data:
            end, following = self._next_separator(1)
            blank = _BLANK_LINE.search(data, 0, end + 1)
            headers = dict(reversed(_STORAGE_HEADER.findall(bytes(data[: blank.start() if blank else end]))))
            if blank and (length := headers.get(b"Content-Length", b"")).isdigit():
                stated_end = blank.end() + int(length)
                if end < stated_end - 2 and self._ends_a_message(stated_end):
                    end, following = self._next_separator(stated_end - 1)
            raw = bytes(data[1:end])
            del data[:following]
            # Dovecot and UW IMAP keep their own data in what looks like a first message.
            if not (b"X-IMAP" in headers and b"FOLDER INTERNAL DATA" in raw[:1024]):
                yield StoredMessage(_unquoted(raw), bool(headers) and _is_deleted(headers))

    def _next_separator(self, searched: int) -> tuple[int, int]:
        """Where it starts and where its line feed is, or twice the end of the file."""
        data = self._data
        while not (separator := _SEPARATOR.search(data, searched)):
            del data[MOST_MESSAGE_BYTES + 2 : -_LONGEST_SEPARATOR]
            searched = max(searched, len(data) - _LONGEST_SEPARATOR)
            if not self._read_more():
                return len(data), len(data)
        return separator.start(), separator.end() - 1

    def _ends_a_message(self, at: int) -> bool:
        """Whether a separator or the end of the file comes here. `Content-Length` is believed only then."""
        data = self._data
        while at < MOST_MESSAGE_BYTES and len(data) < at + _LONGEST_SEPARATOR and self._read_more():
            pass
        if at >= MOST_MESSAGE_BYTES or at > len(data):
            return False
        after = data[at : at + 5].lstrip(b"\r\n")
        start = min(len(data), at + 5) - len(after)
        return start == len(data) or bool(_SEPARATOR.match(data, start - 1))

    def _read_more(self) -> bool:
        more = self._stream.read(_CHUNK_BYTES)
        self._data += more if self._line_end == b"\n" else more.replace(self._line_end, b"\n")
        return bool(more)


def _is_deleted(headers: dict[bytes, bytes]) -> bool:
    return bool(_DELETED_STATUS.fullmatch(headers.get(b"X-Status", b""))) or any(
        _HEXADECIMAL.fullmatch(headers.get(name, b"")) and int(headers[name], 16) & flag
        for name, flag in _MOZILLA_DELETED.items()
    )


def _unquoted(message: bytes) -> bytes:
    # A search is faster for what ends in a rare byte, so this one stops short of the space.
    return _QUOTED_FROM.sub(rb"\n\1", message) if b">From" in message else message
