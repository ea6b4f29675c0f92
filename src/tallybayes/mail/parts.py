"""A message's headers, bodies and attachments, decoded.

The MIME structure is walked here, so that every step is paid for from one budget. The standard library's parser is ten
times slower and quadratic on some headers, and native ones give up on damaged mail or overflow the stack.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from tallybayes.mail.budget import MOST_DEPTH, MOST_MESSAGE_BYTES, Budget
from tallybayes.mail.charsets import codec_for, decode, guess_codec, is_ascii, meta_codec
from tallybayes.mail.headers import decode_words, find_headers, header_pattern, parameter
from tallybayes.mail.transfer import from_base64, from_quoted_printable

MIME_HEADERS = frozenset({"content-type", "content-transfer-encoding", "content-disposition"})

_MIME_HEADER = header_pattern(MIME_HEADERS)
_START = re.compile(rb"(?:%b)?(?:\s{0,80}From (?![ \t]*:).{0,1000}\n)?" % codecs.BOM_UTF8)
_HEADER_LINE = re.compile(rb"[!-9;-~]{1,200}[ \t]{0,80}:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_NOT_A_HEADER_LINE = re.compile(rb"\n(?![ \t]|%b)" % _HEADER_LINE.pattern)
_AFTER_BOUNDARY = re.compile(rb"(--)|[ \t\r]{0,200}(?:\n|\Z)")
_TYPE = re.compile(rb"[^;\s(]*")
_ATTACHED_MESSAGES = (b"message/rfc822", b"message/global")
_ABSENT = [b""]

_Headers = dict[bytes, list[bytes]]


class Parts(NamedTuple):
    headers: dict[str, str]
    """By name in lower case, with the values of a repeated header joined."""
    plain: list[str]
    html: list[str]
    attachments: list[str]
    """The type and file name of each."""


def read_parts(raw: bytes, wanted: re.Pattern[bytes], budget: Budget) -> Parts:
    """Decode a message. `wanted` is the `header_pattern` of the headers to return, which include `MIME_HEADERS`."""
    budget.broken |= len(raw) > MOST_MESSAGE_BYTES
    raw = raw[:MOST_MESSAGE_BYTES]
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\n")
    start = _START.match(raw)
    walk = _Walk(budget)
    headers, body = walk.split(_Span(raw, start.end() if start else 0, len(raw)), wanted)
    walk.read(headers, body, _Place())
    texts = walk.header_texts(list(map(b" ".join, headers.values())))
    attachments = [
        f"{kind.decode('latin-1')} {decode(name, codec, budget) if codec else walk.header_texts([name])[0]}"
        for kind, name, codec in walk.attachments
    ]
    parts = Parts(dict(zip(map(bytes.decode, headers), texts, strict=True)), [], [], attachments)
    # The message's own text comes first, and then that of the messages attached to it.
    for each in sorted(walk.bodies, key=attrgetter("forwards")):
        (parts.html if each.is_html else parts.plain).append(each.text)
    return parts


class _Span(NamedTuple):
    """Bytes that are not copied until they are needed: most of a large message is attachments, which never are."""

    data: bytes
    start: int
    stop: int


class _Place(NamedTuple):
    """Where a part lies in the message."""

    depth: int = 0
    forwards: int = 0
    """How many attached messages hold it."""
    default_type: bytes = b"text/plain"


class _Body(NamedTuple):
    text: str
    is_html: bool
    forwards: int


class _Walk:
    """One pass over a message. What cannot be taken apart, for damage or for a limit, is read as plain text."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.bodies: list[_Body] = []
        self.attachments: list[tuple[bytes, bytes, str | None]] = []
        self.codec: str | None = None
        """That of the first body that has one."""

    def split(self, part: _Span, wanted: re.Pattern[bytes] = _MIME_HEADER) -> tuple[_Headers, _Span]:
        """A part's headers and its body."""
        data, start, stop = part
        if data.startswith((b"\n", b"\r\n"), start, stop):
            return {}, _Span(data, data.index(b"\n", start) + 1, stop)
        limit = min(stop, start + self.budget.header_bytes)
        end = _BLANK_LINE.search(data, start, limit)
        size = self.budget.take("header_bytes", (end.start() if end else stop) - start)
        block = b"\n" + data[start : start + size]
        if end and (_HEADER_LINE.match(block, 1) or wanted.search(block)):
            return find_headers(block, wanted), _Span(data, end.end(), stop)
        if text := _NOT_A_HEADER_LINE.search(block):
            block = block[: text.start()] if _HEADER_LINE.match(block, 1) else b""
        return find_headers(block, wanted), _Span(data, min(stop, start + len(block)), stop)

    def read(self, headers: _Headers, body: _Span, place: _Place) -> None:
        """Collect the bodies and attachments of a part."""
        content_type = headers.get(b"content-type", _ABSENT)[0]
        disposition = headers.get(b"content-disposition", _ABSENT)[0]
        encoding = _keyword(headers.get(b"content-transfer-encoding", _ABSENT)[0])
        kind = _keyword(content_type) or place.default_type
        if kind.startswith(b"multipart/"):
            if place.depth < MOST_DEPTH and self._read_multipart(kind, content_type, body, place):
                return
            self.budget.broken = True
        elif kind not in (b"text/plain", b"text/html") or _keyword(disposition) == b"attachment":
            if not place.forwards:
                name, codec = parameter(disposition, b"filename")
                self.attachments.append((kind, name, codec) if name else (kind, *parameter(content_type, b"name")))
            if kind not in _ATTACHED_MESSAGES:
                return
            if place.depth < MOST_DEPTH:
                if encoding in (b"base64", b"quoted-printable"):
                    content = self._content(body, encoding, "encoded_message_bytes")
                    body = _Span(content, 0, len(content))
                self.read(*self.split(body), _Place(place.depth + 1, place.forwards + 1))
                return
            self.budget.broken = True
        self._read_text(body, encoding, parameter(content_type, b"charset")[0], kind == b"text/html", place)

    def header_texts(self, values: list[bytes]) -> list[str]:
        """Decode headers. Bytes outside encoded words should be UTF-8, but are often in the charset of the body."""
        if is_ascii(b"".join(values)):
            texts = list(map(bytes.decode, values))
        else:
            raw = b"\n".join([value for value in values if not is_ascii(value)])
            declared = (self.codec,) if b"\x1b" in raw else ("utf_8", self.codec)
            codec = next((each for each in declared if each and _fits(raw, each)), None)
            codec = codec or guess_codec(raw, self.budget)
            texts = [value.decode("ascii" if is_ascii(value) else codec, "replace") for value in values]
        return [decode_words(text, self.budget) if "=?" in text else text for text in texts]

    def _read_multipart(self, kind: bytes, content_type: bytes, body: _Span, place: _Place) -> bool:
        """Read each part, and return whether there was any."""
        default_type = b"message/rfc822" if kind == b"multipart/digest" else b"text/plain"
        inner, found = _Place(place.depth + 1, place.forwards, default_type), False
        for part in self._between(parameter(content_type, b"boundary")[0], body):
            self.read(*self.split(part), inner)
            found = True
        return found

    def _between(self, boundary: bytes, body: _Span) -> Iterator[_Span]:
        """The parts of a multipart. When the budget is spent, the last one holds all that is left."""
        data, at, stop = body
        searched = at + self.budget.take("multipart_bytes", stop - at)
        delimiter, start, at = b"\n--" + boundary[:200], None, max(0, at - 1)
        while boundary and (at := data.find(delimiter, at, searched)) >= 0 and self.budget.take("parts", 1):
            end, at = at, at + 3 + len(boundary)
            if after := _AFTER_BOUNDARY.match(data, at, stop):
                if start is not None:
                    yield _Span(data, start, max(start, end - (data[end - 1] == ord("\r"))))
                if after[1]:
                    return
                start = after.end()
        if start is not None and start < stop:
            yield _Span(data, start, stop)

    def _read_text(self, body: _Span, encoding: bytes, charset: bytes, is_html: bool, place: _Place) -> None:
        content = self._content(body, encoding, "html_bytes" if is_html else "plain_bytes")
        codec = codec_for(charset.decode("latin-1")) or (is_html and meta_codec(content)) or None
        if not codec and not is_ascii(content):
            codec = guess_codec(content, self.budget)
        self.codec = self.codec or codec
        self.bodies.append(_Body(decode(content, codec or "ascii", self.budget), is_html, place.forwards))

    def _content(self, body: _Span, encoding: bytes, account: str) -> bytes:
        data = body.data[body.start : body.start + self.budget.take(account, body.stop - body.start)]
        if encoding == b"base64":
            return from_base64(data, self.budget)
        return from_quoted_printable(data) if encoding == b"quoted-printable" else data


def _keyword(value: bytes) -> bytes:
    """The start of a header, before any parameter or comment."""
    found = value and _TYPE.match(value.lstrip())
    return found[0].lower() if found else b""


def _fits(data: bytes, codec: str) -> bool:
    with suppress(UnicodeError):
        return "a".encode(codec) == b"a" and codec != "utf_7" and bool(data.decode(codec))
    return False
