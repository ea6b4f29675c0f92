"""Rewriting JSON objects so that each value is a string, which lets Arrow read it just as it was written.

Left to itself, Arrow rounds long numbers, drops the zeros of `2.50`, and refuses a key whose values differ in type.
"""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bytes, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import byte_at, index, load_word
from tallybayes.schema.arrow import empty_bytes
from tallybayes.sources.decoding import count_bytes

MOST_DEPTH = 500
LIST_MARK = "\uffff"
"""Stands before the text of a list. Unicode sets it aside for such uses."""

_QUOTE, _BACKSLASH, _COLON, _LINE_FEED, _SPACE = b'"\\:\n '
_OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _E = b"-+.09e"
_TRUE, _FALSE, _NAN = (int.from_bytes(word, "little") for word in (b"true", b"false", b"NaN"))
_SLACK = 8


class Quoted(NamedTuple):
    lines: Bytes
    """The objects, each on its own line."""
    spans: Ints
    """Where each one starts and ends in the input, in turn."""
    regular: bool
    """Whether the input was nothing but whole objects, each on its own line, within the limit of depth."""


def with_strings(text: bytes) -> Quoted:
    """The objects in some text. What is not JSON inside one is left for a parser to find."""
    data = empty_bytes(len(text) + _SLACK)
    data[: len(text)], data[len(text) :] = np.frombuffer(text, np.uint8), _LINE_FEED
    # At most, every byte is escaped, and the five bytes of `"":1,` gain two quotes or `:[]` a mark as well.
    lines, spans = empty_bytes(3 * len(data)), np.empty(2 * count_bytes(text, "{"), np.int64)
    size, ends, regular = _quote(data, lines, spans)
    return Quoted(lines[:size], spans[:ends], regular)


@kernel
def _quote(data: Bytes, out: Bytes, spans: Ints) -> tuple[int, int, bool]:
    at = size = ends = 0
    stop, inside, regular, line_has_row = len(data) - _SLACK, False, True, False
    while at < stop:
        byte = byte_at(data, at)
        at += 1
        if not inside:
            if byte != _OPEN:
                line_has_row = line_has_row and byte != _LINE_FEED
                regular = regular and byte <= _SPACE
                continue
            regular, inside, spans[ends] = regular and not line_has_row, True, at - 1
        out[index(size)] = byte
        size += 1
        if byte == _QUOTE:
            while at < stop:
                byte = out[index(size)] = byte_at(data, at)
                at, size = at + 1, size + 1
                if byte == _QUOTE:
                    break
                if byte == _BACKSLASH:
                    out[index(size)] = byte_at(data, at)
                    at, size = at + 1, size + 1
        elif byte == _COLON:
            while at < stop and byte_at(data, at) <= _SPACE and byte_at(data, at) != _LINE_FEED:
                at += 1
            byte = byte_at(data, at)
            end = _end_of_nested(data, at, stop) if byte | 32 == _OPEN else _end_of_scalar(data, at)
            if end < 0:
                return size, ends, False
            if end > at:
                size, at = _put_quoted(data, at, end, out, size), end
        elif byte == _CLOSE:
            out[size], spans[ends + 1] = _LINE_FEED, at
            size, ends, inside, line_has_row = size + 1, ends + 2, False, True
        elif byte == _LINE_FEED:
            regular = False
    return size, ends, regular and not inside


@inline
def _put_quoted(data: Bytes, start: int, end: int, out: Bytes, size: int) -> int:
    out[index(size)] = _QUOTE
    size += 1
    if byte_at(data, start) == _OPEN_LIST:
        out[size], out[size + 1], out[size + 2] = 0xEF, 0xBF, 0xBF  # `LIST_MARK`
        size += 3
    for at in range(start, end):
        byte = byte_at(data, at)
        out[index(size)] = _BACKSLASH
        size += (byte == _QUOTE) | (byte == _BACKSLASH)
        out[index(size)] = max(byte, _SPACE)
        size += 1
    out[index(size)] = _QUOTE
    return size + 1


@inline
def _end_of_nested(data: Bytes, at: int, stop: int) -> int:
    """Where a list or an object ends, or -1 if it is too deep or does not end on its line."""
    depth, in_string = 0, False
    while at < stop and depth < MOST_DEPTH and byte_at(data, at) != _LINE_FEED:
        byte = byte_at(data, at)
        at += 1 + (byte == _BACKSLASH)
        if byte == _QUOTE:
            in_string = not in_string
        elif not in_string:
            depth += (byte | 32 == _OPEN) - (byte | 32 == _CLOSE)  # A square bracket is a brace but for one bit.
            if not depth:
                return int(at)
    return -1


@inline
def _end_of_scalar(data: Bytes, start: int) -> int:
    """Where a number, `true`, `false` or Python's `NaN` ends, or `start` if there is none."""
    word = load_word(data, start)
    if word & 0xFFFFFF == _NAN:
        return start + 3
    if word & 0xFFFFFFFF == _TRUE:
        return start + 4
    if word & 0xFFFFFFFFFF == _FALSE:
        return start + 5
    at = start + (word & 0xFF == _MINUS)
    end = at + 1 if byte_at(data, at) == _ZERO else _end_of_digits(data, at)
    if end > at and byte_at(data, end) == _POINT:
        at = end + 1
        end = _end_of_digits(data, at)
    if end > at and byte_at(data, end) | 32 == _E:
        at = end + 1 + ((byte_at(data, end + 1) == _MINUS) | (byte_at(data, end + 1) == _PLUS))
        end = _end_of_digits(data, at)
    return end if end > at else start


@inline
def _end_of_digits(data: Bytes, at: int) -> int:
    while _ZERO <= byte_at(data, at) <= _NINE:
        at += 1
    return at
