"""A column's distinct values and each row's place among them, for any type of value and column."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Ints
from tallybayes.errors import InputError
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index, scramble

_DTYPES: dict[type, Any] = {int: np.int64, float: np.float64}
_SHORT_LABEL = 64
_ROWS_WORTH_NUMPY = 64
_ROWS_WORTH_A_KERNEL = 30_000  # Fewer rows would not repay loading it.
_NARROW_RANGE = 1 << 16


def factorize(column: Any) -> tuple[Array, Codes]:
    """The values of a list, a flat array or a chunked Arrow array, in any order, and each row's place among them."""
    if isinstance(column, list):
        many = len(column) >= _ROWS_WORTH_A_KERNEL
        values, codes = _by_memory(np.fromiter(column, object, len(column))) if many else _by_equality(column)
        return label_array(values), codes
    if not isinstance(column, np.ndarray):
        return _by_arrow(column)
    if column.dtype.kind in "iub" and len(column) > _ROWS_WORTH_NUMPY:
        column = np.ascontiguousarray(column)
        low, high = int(column.min()), int(column.max())
        if high - low < min(_NARROW_RANGE, 16 * len(column)) and abs(high) < 1 << 30:
            offsets = column.astype(np.int32)
            used, codes = _without_gaps(offsets - low if low else offsets, high - low + 1)
            return (used + low).astype(column.dtype), codes
    many = len(column) >= _ROWS_WORTH_A_KERNEL and column.dtype.kind in "biufmMOSU" and column.itemsize
    values, codes = _by_memory(column) if many else _by_equality(as_list(column))
    return np.fromiter(values, dtype=column.dtype, count=len(values)), codes


def count_codes(codes: Codes, size: int) -> Ints:
    """How many rows have each code below `size`."""
    if len(codes) < _ROWS_WORTH_A_KERNEL:
        return np.bincount(codes, minlength=size)
    counts = np.zeros((size, 4), np.int64)
    _count_codes(codes, counts)
    total: Ints = counts.sum(axis=1)
    return total


def label_array(labels: list[Any]) -> Array:
    """Labels as an array that keeps their type: NumPy's own where they share one, and otherwise objects."""
    kinds = set(map(type, labels))
    if len(kinds) == 1:
        kind = kinds.pop()
        if kind is bool or issubclass(kind, np.generic) or (kind is str and all(map(_fits_fixed_width, labels))):
            return np.array(labels)
        if kind in _DTYPES and (kind is not int or max(map(abs, labels)) < 2**63):
            return np.array(labels, dtype=_DTYPES[kind])
    return np.fromiter(labels, dtype=object, count=len(labels))


def as_list(values: Array) -> list[Any]:
    """Labels as hashable Python values. `tolist` alone would turn nanosecond times into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def _fits_fixed_width(label: str) -> bool:
    return len(label) <= _SHORT_LABEL and not label.endswith("\0")


def _by_equality(column: list[Any]) -> tuple[list[Any], Codes]:
    try:
        places = {value: place for place, value in enumerate(dict.fromkeys(column))}
    except TypeError as error:
        raise InputError(f"Each row takes one label, such as a string or a number ({error}).") from None
    return list(places), np.fromiter(map(places.__getitem__, column), dtype=np.int32, count=len(column))


def _by_memory(column: Array) -> tuple[list[Any], Codes]:
    """Group the rows whose bytes are the same, which for objects is their address, and then compare the groups."""
    word = np.dtype(f"u{np.gcd(column.itemsize, 8)}")
    memory = (
        np.frombuffer(column.tobytes(), word) if column.dtype == object else np.ascontiguousarray(column).view(word)
    )
    memory.setflags(write=False)
    codes, firsts, row = np.empty(len(column), np.int32), np.empty(0, np.int64), 0
    while row < len(column):
        if column.dtype == object and len(firsts) > max(1000, row // 2):
            return _by_equality(column.tolist())
        known, room = len(firsts), max(256, 8 * len(firsts))
        firsts = np.concatenate([firsts, np.empty(room - known, np.int64)])
        row, known = _group(memory, codes, firsts, np.full(4 * room, -1, np.int32), row, known)
        firsts = firsts[:known]
    values, places = _by_equality(as_list(column[firsts]))
    return values, codes if len(values) == len(firsts) else places.take(codes)


def _by_arrow(column: Any) -> tuple[Array, Codes]:
    import pyarrow as pa

    if pa.types.is_nested(column.type) or pa.types.is_null(column.type) or not len(column):
        return factorize(column.to_pylist())
    if (pa.types.is_integer(column.type) or pa.types.is_float64(column.type)) and not column.null_count:
        values, codes = factorize(np.from_dlpack(column.combine_chunks()))
        return label_array(values.tolist()), codes
    encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
    declared, indices = [*encoded.dictionary.to_pylist(), None], encoded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(declared) - 1)
    # A categorical column may declare values that no row has.
    used, codes = _without_gaps(np.from_dlpack(indices).astype(np.int32), len(declared))
    kept, places = _by_equality([declared[place] for place in used.tolist()])
    return label_array(kept), codes if len(kept) == len(used) else places.take(codes)


def _without_gaps(codes: Codes, size: int) -> tuple[Ints, Codes]:
    """The codes that occur, and each row's place among them."""
    counts = count_codes(codes, size)
    used = counts.nonzero()[0]
    return used, codes if len(used) == size else (np.cumsum(counts > 0, dtype=np.int32) - 1).take(codes)


@kernel
def _count_codes(codes: Codes, counts: Ints) -> None:
    # Four counters a code, so that a run of one code does not wait on a single one.
    for row in range(len(codes)):
        counts[index(codes[index(row)]), index(row & 3)] += 1


@kernel
def _group(memory: Array, codes: Codes, firsts: Ints, slots: Codes, start: int, known: int) -> tuple[int, int]:
    """Code the rows from `start` until `firsts`, the first row of each group, is full. Returns how far both got."""
    words, mask = len(memory) // len(codes), len(slots) - 1
    for turn in range(start - known, len(codes)):
        row = turn if turn >= start else firsts[start - 1 - turn]
        hashed = 0
        for word in range(words):
            hashed = scramble(hashed + np.int64(memory[index(row * words + word)]))
        slot = hashed & mask
        while slots[index(slot)] >= 0:
            first, differs = firsts[index(slots[index(slot)])], False
            for word in range(words):
                differs |= memory[index(row * words + word)] != memory[index(first * words + word)]
            if not differs:
                break
            slot = (slot + 1) & mask
        if turn < start:
            slots[slot] = start - 1 - turn
        elif slots[index(slot)] < 0:
            if known == len(firsts):
                return row, known
            slots[slot], firsts[known] = known, row
            known += 1
        codes[index(row)] = slots[index(slot)]
    return len(codes), known
