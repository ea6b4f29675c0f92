"""Joining and escaping whole columns of text. Arrow would take a pass for each character, and four times as long."""

from collections.abc import Mapping
from functools import reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.arrays import Bools, Bytes, Codes, Ints
from tallybayes.errors import InputError
from tallybayes.jit.cpython import copy_bytes
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import byte_at, index, store_word
from tallybayes.schema.arrow import bytes_of, empty_bytes, from_offsets, offsets_of

Piece: TypeAlias = pa.Array | str
"""Some text for each row, or the same for all."""

_SIZE_BIT, _MARKED = 56, 1 << 62
_MOST_BYTES = (1 << 31) - 1


def joined(*pieces: Piece) -> pa.Array:
    """Each row's pieces end to end, or null if one of them is."""
    merged: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    columns = [piece for piece in merged if not isinstance(piece, str)]
    if not (rows := len(columns[0])):
        return columns[0]
    contents = [np.frombuffer(p.encode(), np.uint8) if isinstance(p, str) else bytes_of(p) for p in merged]
    repeats = np.array([isinstance(piece, str) for piece in merged])
    addresses, sizes = np.array([(content.ctypes.data, len(content)) for content in contents], np.int64).T.copy()
    text, ends = _room(int(sizes @ np.where(repeats, rows, 1))), np.zeros(rows + 1, np.int32)
    _join(addresses, np.where(repeats, sizes, -1), np.stack([*map(offsets_of, columns)]), text, ends)
    valid = [column.is_valid() for column in columns if column.null_count]
    return from_offsets(text, ends, reduce(pc.and_, valid) if valid else None)


class Escaper:
    """Replaces some ASCII characters, each by up to seven bytes, and notes which texts hold any `marked` byte."""

    def __init__(self, replacements: Mapping[str, str], marked: bytes) -> None:
        spelt = [
            replacements[chr(byte)].encode() if chr(byte) in replacements else bytes([byte]) for byte in range(256)
        ]
        self._table = np.array([int.from_bytes(each, "little") | len(each) << _SIZE_BIT for each in spelt], np.int64)
        self._table[list(marked)] |= _MARKED
        self._growth = max(map(len, spelt))
        self._special = bytes({*marked, *map(ord, replacements)})

    def __call__(self, texts: pa.Array) -> tuple[pa.Array, Bools]:
        data, marks = bytes_of(texts), np.zeros(len(texts), bool)
        if not len(data) or not self._may_change(data):
            return texts, marks
        data.flags.writeable = False
        text, ends = _room(self._growth * len(data)), np.zeros(len(texts) + 1, np.int32)
        _escape(data, offsets_of(texts) - offsets_of(texts)[0], self._table, text, ends, marks)
        return from_offsets(text[: ends[-1]], ends, texts.is_valid() if texts.null_count else None), marks

    def _may_change(self, data: Bytes) -> bool:
        """Most columns hold none of the bytes, and searching for them is quicker than copying."""
        low, high, whole = data.min(), data.max(), data.tobytes()
        return any(low <= byte <= high and byte in whole for byte in self._special)


def _room(size: int) -> Bytes:
    """Memory for so much text, and for a word to be written at its end."""
    if size > _MOST_BYTES:
        raise InputError("A row is too long to be written: it would take over 2 GB.")
    return empty_bytes(size + 8)


@kernel
def _join(addresses: Ints, sizes: Ints, offsets: Codes, text: Bytes, ends: Codes) -> None:
    """A piece of size -1 is the next column, with the next row of `offsets`. Its address moves on as it is copied."""
    end = 0
    for row in range(len(ends) - 1):
        column = 0
        for piece in range(len(sizes)):
            size, source = sizes[piece], addresses[piece]
            if size < 0:
                size = offsets[index(column), index(row + 1)] - offsets[index(column), index(row)]
                addresses[piece] += size
                column += 1
            copy_bytes(text, end, source, size)
            end += size
        ends[row + 1] = end


@kernel
def _escape(data: Bytes, offsets: Codes, table: Ints, text: Bytes, ends: Codes, marks: Bools) -> None:
    end = 0
    for row in range(len(marks)):
        seen = 0
        for at in range(offsets[row], offsets[row + 1]):
            word = table[index(byte_at(data, at))]
            store_word(text, end, word)
            end += word >> _SIZE_BIT & 7
            seen |= word
        ends[row + 1], marks[row] = end, seen & _MARKED != 0
