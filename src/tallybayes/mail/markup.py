"""What an HTML part shows its reader, and where it links.

One pass finds the tags as a browser's tokenizer does. No tree is built, because mending one as browsers do takes
quadratic time and memory.
"""

import re
from html import unescape

import numpy as np

from tallybayes.arrays import Bytes
from tallybayes.jit.decorators import inline, kernel

# Any other tag, known or not, may stand inside a word without showing.
WORD_BREAKS = """
    address article aside audio blockquote body br button canvas caption center dd details dialog dir div dl dt embed
    fieldset figcaption figure footer form frame h1 h2 h3 h4 h5 h6 head header hgroup hr iframe img input legend li
    listing main marquee menu nav noframes noscript object ol optgroup option p pre q section select sub summary sup svg
    table tbody td textarea tfoot th thead title tr ul video xmp
""".split()  # noqa: SIM905

_LONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")
_ENTITY_IN_ADDRESS = re.compile(r"&(?:#\w{1,10};?|\w{1,32};)")  # In an address, `&copy=1` is a parameter.
_OPEN, _CLOSE, _SLASH, _EQUALS, _BANG, _QUESTION, _DASH, _SPACE, _QUOTE, _APOSTROPHE, _AMPERSAND, _SEMICOLON = (
    b"<>/=!?- \"'&;"
)
_LONGEST_NAME = 10


def read_html(html: str) -> tuple[str, str]:
    """The text of a page, and the addresses of its links and then of its images."""
    data = np.frombuffer(html.encode(), np.uint8)
    text, links, images = np.empty((3, len(data) + 1), np.uint8)
    shown, linked, pictured = _scan(data, text, links, images)
    addresses = (links[:linked].tobytes() + images[:pictured].tobytes()).decode()
    return _unescaped(text[:shown].tobytes().decode()), _ENTITY_IN_ADDRESS.sub(lambda it: unescape(it[0]), addresses)


def _unescaped(text: str) -> str:
    text = text.replace("&nbsp;", "\xa0")  # By far the commonest, and `unescape` calls Python for each.
    # Python refuses to read a number of thousands of digits.
    return unescape(_LONG_NUMBER.sub(r"&#\1", text) if "&#" in text else text)


def _key(name: str) -> int:
    """What `_read_name` makes of a name."""
    return int(name, 36)


_A, _IMG, _HREF, _SRC, _SCRIPT, _STYLE = map(_key, ["a", "img", "href", "src", "script", "style"])
_BREAK_KEYS = np.array([_key(name) for name in WORD_BREAKS])


@kernel
def _scan(data: Bytes, text: Bytes, links: Bytes, images: Bytes) -> tuple[int, int, int]:
    """Copy the text and the addresses out, and return the length of each. None is longer than the page."""
    at = shown = linked = pictured = 0
    at_link_edge = False
    while at < len(data):
        byte, following = data[at], _peek(data, at + 1)
        closing = following == _SLASH
        if byte == _OPEN and _is_letter(_peek(data, at + 1 + closing)):
            tag, at = _read_name(data, at + 1 + closing, _CLOSE)
            at, start, stop = _read_attributes(data, at, _HREF if tag == _A else _SRC)
            if not closing and tag == _A:
                linked = _append(links, linked, data, start, stop)
            elif not closing and tag == _IMG:
                pictured = _append(images, pictured, data, start, stop)
            elif not closing and (tag == _SCRIPT or tag == _STYLE):  # noqa: SIM109
                at = _find_closing(data, at, tag)
            at_link_edge |= tag == _A
            if _breaks_words(tag):
                text[shown] = _SPACE
                shown += 1
        elif byte == _OPEN and (closing or following == _BANG or following == _QUESTION):  # noqa: SIM109
            at = _skip_comment(data, at)
        else:
            # The edge of a link ends an address that is written out, but not a word.
            if at_link_edge and shown and not (_in_word(text[shown - 1], _SEMICOLON) and _in_word(byte, _AMPERSAND)):
                text[shown] = _SPACE
                shown += 1
            text[shown] = byte
            shown += byte != 0
            at, at_link_edge = at + 1, False
    return shown, linked, pictured


@inline
def _read_name(data: Bytes, at: int, last: int) -> tuple[int, int]:
    """A name's letters and digits as a number in base 36, or -1 for any other name, and where it ends."""
    key, start = 0, at
    while at < len(data) and not (_is_space(data[at]) or data[at] == _SLASH or data[at] == _CLOSE or data[at] == last):
        byte = _peek(data, at)
        digit = (byte | 32) - 87 if _is_letter(byte) else byte - 48 if 48 <= byte <= 57 and at > start else -1
        key = key * 36 + digit if min(key, digit) >= 0 and at - start < _LONGEST_NAME else -1
        at += 1
    return key, at


@inline
def _read_attributes(data: Bytes, at: int, wanted: int) -> tuple[int, int, int]:
    """Where a tag ends, and where the first value of the wanted attribute starts and stops."""
    name = start = stop = 0
    while at < len(data) and data[at] != _CLOSE:
        if _is_space(data[at]) or data[at] == _SLASH:
            at += 1
        elif data[at] != _EQUALS:
            name, at = _read_name(data, at, _EQUALS)
        else:
            at += 1
            while _is_space(_peek(data, at)):
                at += 1
            quote = _peek(data, at)
            quoted = (quote == _QUOTE) | (quote == _APOSTROPHE)
            first = at = at + quoted
            while at < len(data) and (data[at] != quote if quoted else data[at] != _CLOSE and not _is_space(data[at])):
                at += 1
            if name == wanted and not stop:
                start, stop = first, at
            name, at = 0, at + quoted
    return at + 1, start, stop


@inline
def _find_closing(data: Bytes, at: int, tag: int) -> int:
    """Where the closing tag of a script or a style starts."""
    while at < len(data):
        if data[at] == _OPEN and _peek(data, at + 1) == _SLASH and _read_name(data, at + 2, _OPEN)[0] == tag:
            break
        at += 1
    return at


@inline
def _skip_comment(data: Bytes, at: int) -> int:
    """Past `<!-- -->`, or past the next `>` after any other `<!`, `<?` or `</`."""
    dashed = data[at + 1] == _BANG and _peek(data, at + 2) == _DASH and _peek(data, at + 3) == _DASH
    at += 4 if dashed else 2
    while at < len(data):
        if data[at] == _CLOSE:
            end = at - (data[at - 1] == _BANG)
            if not dashed or (data[end - 1] == _DASH and data[end - 2] == _DASH):
                break
        at += 1
    return at + 1


@inline
def _append(addresses: Bytes, size: int, data: Bytes, start: int, stop: int) -> int:
    for at in range(start, stop):
        addresses[size + at - start] = data[at]
    addresses[size + stop - start] = _SPACE
    return size + stop - start + 1


@inline
def _breaks_words(tag: int) -> bool:
    found = False
    for at in range(len(_BREAK_KEYS)):
        found |= _BREAK_KEYS[at] == tag
    return found


@inline
def _peek(data: Bytes, at: int) -> int:
    return np.int64(data[at]) if at < len(data) else 0  # type: ignore[return-value]


@inline
def _is_space(byte: int) -> bool:
    return byte == _SPACE or 9 <= byte <= 13


@inline
def _is_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122


@inline
def _in_word(byte: int, end_of_entity: int) -> bool:
    return byte > 127 or _is_letter(byte) or 48 <= byte <= 57 or byte == end_of_entity
