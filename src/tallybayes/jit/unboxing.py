"""Convert a Python list of rows into arrays, in one compiled pass over its objects."""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Bytes, Fields, Floats, Ints
from tallybayes.jit.cpython import (
    as_float,
    as_integer,
    as_utf8,
    copy_bytes,
    dict_item,
    dict_size,
    list_item,
    list_size,
    tuple_item,
    tuple_size,
    type_of,
)
from tallybayes.jit.decorators import gil_kernel, inline
from tallybayes.jit.intrinsics import index

NUMBER, TRUTH, TEXT, OTHER = 1, 2, 4, 8
"""The bits for what a column holds. None and NaN set none, and a whole number that no float holds is `OTHER`."""

_KNOWN = np.array(list(map(id, (list, tuple, dict, float, np.float64, int, bool, str, type(None)))))
_LIST, _TUPLE, _DICT, _FLOAT, _NUMPY_FLOAT, _INT, _BOOL, _STR, _NONE = range(len(_KNOWN))
_LARGEST_EXACT = 1 << 53
_UNEVEN = -1
_NO_TEXT = np.empty(0, np.uint8), np.empty(0, np.int64)


class Unboxed(NamedTuple):
    """Cells as rows × columns. Counting row by row, cell `i` has the UTF-8 `text[offsets[i] : offsets[i + 1]]`."""

    numbers: Floats  # NaN where a cell is missing, and 0 where it is no number.
    found: Bytes  # In each column.
    text: Bytes
    offsets: Ints


def unbox_numbers(rows: Any) -> Floats | None:
    """A list of equally long lists or tuples as an array. None if it is anything else, or holds more than numbers."""
    if type(rows) is not list or not rows or type(rows[0]) not in (list, tuple):
        return None
    cells = Unboxed(np.empty((len(rows), len(rows[0]))), np.zeros(len(rows[0]), np.uint8), *_NO_TEXT)
    return cells.numbers if _fill(rows, (), cells) == len(rows) and cells.found.max(initial=0) < TEXT else None


def unbox(rows: list[Any]) -> Unboxed | None:
    """Lists or tuples as long as the first, or dicts with no keys that the first lacks. None for any other rows."""
    shape, keys = (len(rows), len(rows[0])), tuple(rows[0]) if type(rows[0]) is dict else ()
    if not set(map(type, keys)) <= {str, int}:  # Looking up any other key could run Python code.
        return None
    text, offsets = np.empty(8 * shape[0] * shape[1], np.uint8), np.zeros(shape[0] * shape[1] + 1, np.int64)
    cells, done = Unboxed(np.empty(shape, order="F"), np.zeros(shape[1], np.uint8), text, offsets), 0
    while _UNEVEN < (done := _fill(rows, keys, cells, done)) < shape[0]:
        used, text = offsets[done * shape[1]], np.empty(4 * len(text), np.uint8)
        text[:used] = cells.text[:used]
        cells = cells._replace(text=text)
    return None if done == _UNEVEN else cells


def _fill(rows: list[Any], keys: tuple[Any, ...], cells: Unboxed, first: int = 0) -> int:
    numbers, found, text, offsets = cells
    steps = numbers.strides[0] // 8, numbers.strides[1] // 8
    return _unbox(id(rows), id(keys), _KNOWN, first, len(numbers), steps, (numbers.ravel("K"), found, text, offsets))


@gil_kernel
def _unbox(rows: int, keys: int, known: Ints, first: int, last: int, steps: tuple[int, int], cells: Fields) -> int:
    """Read the rows from `first` to `last` of the list at the address `rows` into the arrays of an `Unboxed`.

    Returns the row at which `text` was full, or `last`, or `_UNEVEN`. With no `offsets`, text is not kept.
    """
    (row_step, column_step), (numbers, found, text, offsets) = steps, Unboxed(*cells)
    width, is_keyed = len(found), tuple_size(keys) > 0
    for place in range(first, last):
        if list_size(rows) != last:  # Another thread has changed it.
            return _UNEVEN
        row = list_item(rows, place)
        is_list, is_tuple = type_of(row) == known[_LIST], type_of(row) == known[_TUPLE]
        is_like_the_first = type_of(row) == known[_DICT] if is_keyed else is_list or is_tuple
        if not is_like_the_first:
            return _UNEVEN
        unread = dict_size(row) if is_keyed else list_size(row) if is_list else tuple_size(row)
        if unread != width and not is_keyed:
            return _UNEVEN
        for column in range(width):
            if is_keyed:
                cell = dict_item(row, tuple_item(keys, column))
            else:
                cell = list_item(row, column) if is_list else tuple_item(row, column)
            unread -= cell != 0
            number, holds = _read(cell, known)
            if len(offsets):
                at, size = offsets[index(place * width + column)], 0
                if holds == TEXT:
                    address, size = as_utf8(cell)
                    if at + size > len(text):
                        return place
                    copy_bytes(text, at, address, size)
                    holds = TEXT if address else OTHER
                offsets[index(place * width + column + 1)] = at + size
            numbers[index(place * row_step + column * column_step)] = number
            found[index(column)] |= holds
        if unread:
            return _UNEVEN
    return last


@inline
def _read(cell: int, known: Ints) -> tuple[float, int]:
    """A cell's number, and what it holds. Only exact types are read, so no code of the caller's runs."""
    kind = type_of(cell) if cell else known[_NONE]
    if kind == known[_FLOAT] or kind == known[_NUMPY_FLOAT]:
        number = as_float(cell)
        return number, NUMBER * (number == number)
    if kind == known[_INT] or kind == known[_BOOL]:
        whole, overflow = as_integer(cell)
        is_exact = overflow == 0 and -_LARGEST_EXACT <= whole <= _LARGEST_EXACT
        return float(whole), TRUTH if kind == known[_BOOL] else NUMBER if is_exact else OTHER
    if kind == known[_NONE]:
        return np.nan, 0
    return 0.0, TEXT if kind == known[_STR] else OTHER
