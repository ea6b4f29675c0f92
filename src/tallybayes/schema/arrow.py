"""Arrow arrays from and to Python's and NumPy's values.

`pa.array`, `pa.scalar`, `to_numpy`, and any Arrow function that is handed a Python or NumPy value, import pandas if it
is installed. That takes a third of a short command's time, so code that the commands reach uses these.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array, Bytes, Codes


def strings(texts: Iterable[str | None]) -> pa.Array:
    """A string array. A lone surrogate, which Arrow cannot hold, becomes a question mark."""
    texts = list(texts)
    encoded = [text.encode(errors="replace") if text else b"" for text in texts]
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(texts)), out=offsets[1:])
    valid = _bits(np.array([text is not None for text in texts])) if None in texts else None
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def from_offsets(data: bytes | Bytes, offsets: Array, valid: pa.Array | None = None) -> pa.Array:
    """The texts between neighbouring offsets of some UTF-8, with nulls where `valid` is false."""
    buffers = [pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    bits = None if valid is None else pa.concat_arrays([valid]).buffers()[1]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [bits, *buffers])


def empty_bytes(size: int) -> Bytes:
    """Memory from Arrow's pool, which uses it again. NumPy would have the system clear a large array each time."""
    return np.frombuffer(pa.allocate_buffer(size), np.uint8)


def offsets_of(texts: pa.Array) -> Codes:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def bytes_of(texts: pa.Array) -> Bytes:
    """The UTF-8 of all the texts, end to end."""
    if not len(texts):
        return np.empty(0, np.uint8)
    offsets = offsets_of(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def from_numpy(values: Array, missing: Array | None = None) -> pa.Array:
    """An array of NumPy's numbers, booleans or times, with nulls where `missing` is true."""
    values = np.ascontiguousarray(values)
    data = _bits(values) if values.dtype == bool else pa.py_buffer(values.view(np.uint8))
    valid = None if missing is None or not missing.any() else _bits(~missing)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


@lru_cache(256, typed=True)
def scalar(value: str | float | None) -> pa.Scalar:
    """A string or a number as the argument of an Arrow function. None is a null string."""
    return (strings([value]) if value is None or isinstance(value, str) else from_numpy(np.array([value])))[0]


def to_numpy(array: Any, dtype: Any, missing: float = np.nan) -> Array:
    """Arrow's numbers as NumPy's, with `missing` for a null. There is no copy where none is needed."""
    array = whole(array)
    kind, end = array.type, array.offset + len(array)
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    valid, data = array.buffers()
    values = np.frombuffer(data or b"", f"{letter}{kind.byte_width}", end * bool(len(array)))[array.offset :]
    if not array.null_count:
        return values.astype(dtype, copy=False)
    present = np.unpackbits(np.frombuffer(valid, np.uint8), count=end, bitorder="little")[array.offset :]
    return np.where(present, values.astype(dtype, copy=False), dtype(missing))


def whole(column: Any) -> pa.Array:
    """An array, or the chunks of a chunked array as one."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if not column.num_chunks:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_string(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def map_distinct(cells: pa.Array, convert: Callable[[list[Any]], pa.Array]) -> pa.Array:
    """Convert each distinct value once. `convert` makes an array from a list of them, and nulls stay null."""
    encoded = cells.dictionary_encode()
    return convert(encoded.dictionary.to_pylist()).take(encoded.indices)


def evenly(cells: Any, most: int) -> list[Any]:
    """At most so many cells, from all through a column."""
    if len(cells) > most:
        cells = cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells  # Arrow cannot take those.
        cells = cells.take(from_numpy(np.arange(most) * (len(cells) - 1) // (most - 1)))
    return list(cells.to_pylist())


def _bits(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
