"""Reading the values of headers: folded lines, encoded words (RFC 2047) and parameters (RFC 2231)."""

import binascii
import re
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import unquote_to_bytes

from tallybayes.mail.budget import MOST_HEADER_BYTES, Budget
from tallybayes.mail.charsets import codec_for, decode
from tallybayes.mail.transfer import from_base64

_FOLD = re.compile(rb"\n[ \t]+")
_ENCODED_WORD = re.compile(r"=\?([^?\s*]{0,40})(?:\*[\w-]{0,20})?\?([bBqQ])\?([^?]*)\?=")
# The closing quote is optional, so that no match is ever tried twice.
_PARAMETER = re.compile(rb';\s*([^\s=;]*)\s*(?:=\s*(?:"([^"\\]*(?:\\.[^"\\]*)*)"?|([^;]*)))?')
_SECTION = re.compile(rb"\*(\d{0,4})(\*?)")
_ESCAPE = re.compile(rb'\\(["\\])')


def header_pattern(names: Iterable[str]) -> re.Pattern[bytes]:
    """Finds the name and value of each of these headers, in an unfolded block that starts with a line feed."""
    return re.compile(rb"\n(%b)[ \t]*+:[ \t]*+([^\n]*+)" % "|".join(sorted(names)).encode(), re.IGNORECASE)


def find_headers(block: bytes, wanted: re.Pattern[bytes]) -> dict[bytes, list[bytes]]:
    """The values of the wanted headers, each on one line, by name in lower case."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").removesuffix(b"\r")
    headers: dict[bytes, list[bytes]] = {}
    for name, value in wanted.findall(_FOLD.sub(b" ", block)):
        headers.setdefault(name.lower(), []).append(value[:MOST_HEADER_BYTES])
    return headers


def decode_words(value: str, budget: Budget) -> str:
    """A header's text. Neighbouring encoded words are decoded together, as one may end inside a character."""
    first, *rest = _ENCODED_WORD.split(value)
    pieces: list[tuple[str | None, bytes]] = []
    for at in range(0, len(rest), 4):
        charset, encoding, word, after = rest[at : at + 4]
        data = from_base64(word.encode(), Budget()) if encoding in "bB" else binascii.a2b_qp(word.encode(), header=True)
        pieces.append((codec_for(charset), data))
        if after.strip(" \t") or at + 4 == len(rest):
            pieces.append(("utf_8", after.encode()))
    runs = groupby(pieces, lambda piece: piece[0])
    return first + "".join([_decode_run([data for _, data in run], codec, budget) for codec, run in runs])


def _decode_run(words: list[bytes], codec: str | None, budget: Budget) -> str:
    if codec in ("utf_7", "utf_16", "utf_32"):  # Each word has its own shift state, or its own byte order mark.
        return "".join([decode(word, codec, budget) for word in words])
    return decode(b"".join(words), codec, budget)


def parameter(value: bytes, name: bytes) -> tuple[bytes, str | None]:
    """A parameter of a header such as `Content-Type`, or nothing, and the codec that it declares for itself."""
    if name not in value.lower():
        return b"", None
    plain, sections = b"", {}
    for key, quoted, bare in _PARAMETER.findall(value):
        if key.lower() == name:
            plain = plain or (_ESCAPE.sub(rb"\1", quoted) if b"\\" in quoted else quoted) or bare.strip()
        elif key.lower().startswith(name) and (section := _SECTION.fullmatch(key, len(name))):
            sections[int(section[1] or 0)] = quoted or bare.strip(), key.endswith(b"*")
    if not sections:
        return plain, None
    pieces: list[bytes] = []
    codec = None
    for _, (piece, is_encoded) in sorted(sections.items()):
        if is_encoded and not pieces and piece.count(b"'") > 1:
            charset, _, piece = piece.split(b"'", 2)
            codec = codec_for(charset.decode("latin-1"))
        pieces.append(unquote_to_bytes(piece) if is_encoded else piece)
    return b"".join(pieces), codec
