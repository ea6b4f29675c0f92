"""Recognising mail, and splitting an mbox file into its messages."""

import re
from collections.abc import Iterator
from typing import IO

MOST_MESSAGE_BYTES = 1 << 26
"""A message is classified by its start if it is longer than this."""

_CHUNK_BYTES = 1 << 22
_LONGEST_SEPARATOR = 1024
# Some programs do not quote "From " in a body, so a separator must hold a time or come before a header.
_SEPARATOR = re.compile(
    rb"\nFrom (?:[^\n]{0,400} \d\d?:\d\d(?::\d\d)? [^\n]{0,40}\d{4}[^\n]{0,40}\n|[^\n]{0,400}\n(?=[\w-]{1,80}:))"
)
_QUOTED_FROM = re.compile(rb"\n>(>*From )")
_HEADER = re.compile(rb"^([\w-]+):", re.MULTILINE)
_USUAL_HEADERS = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"return-path", b"content-type"}


def is_mail(head: bytes, likely: bool = False) -> bool:
    """Whether a file that starts like this is an mbox or a message."""
    if _SEPARATOR.match(b"\n" + head) or (likely and _HEADER.match(head)):
        return True
    headers = re.split(rb"\r?\n\r?\n", head, maxsplit=1)[0]
    return bool(_HEADER.match(head)) and len(_USUAL_HEADERS.intersection(_HEADER.findall(headers.lower()))) >= 2


def split_messages(stream: IO[bytes]) -> Iterator[bytes]:
    """The messages of an mbox, without their separators and quoting. Any other file is one message."""
    data = stream.read(_CHUNK_BYTES)
    if not data.startswith(b"From "):
        if data.strip():
            yield data + (stream.read(MOST_MESSAGE_BYTES) if len(data) == _CHUNK_BYTES else b"")
        return
    data, searched = data.partition(b"\n")[2], 0
    while True:
        start = 0
        for separator in _SEPARATOR.finditer(data, searched):
            yield _unquoted(data[start : separator.start()])
            start = separator.end()
        data, more = data[start:], stream.read(_CHUNK_BYTES)
        if not more:
            yield _unquoted(data)
            return
        if len(data) > MOST_MESSAGE_BYTES + _LONGEST_SEPARATOR:
            data = data[:MOST_MESSAGE_BYTES] + data[-_LONGEST_SEPARATOR:]
        data, searched = data + more, max(0, len(data) - _LONGEST_SEPARATOR)


def _unquoted(message: bytes) -> bytes:
    return _QUOTED_FROM.sub(rb"\n\1", message) if b">From " in message else message
