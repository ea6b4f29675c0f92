"""Arrow arrays to and from plain memory. `pa.array`, `pa.scalar` and `to_numpy` would import pandas, which is slow."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array, Bytes, Codes


def from_numpy(values: Array, valid: Array | None = None) -> pa.Array:
    """Numbers or booleans, which are null where `valid` is false."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    nulls = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [nulls, pa.py_buffer(data)])


def from_offsets(data: bytes | Bytes, offsets: Array) -> pa.Array:
    """The texts between neighbouring offsets of some UTF-8."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def strings(texts: Sequence[str | None]) -> pa.Array:
    """Texts as an array. Half of a surrogate pair, which UTF-8 cannot hold, becomes `?`."""
    encoded = [text.encode(errors="replace") if text else b"" for text in texts]
    array = from_offsets(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))
    if None not in texts:
        return array
    return array.take(from_numpy(np.arange(len(texts)), np.array([text is not None for text in texts])))


@lru_cache(256)
def string(text: str | None) -> pa.Scalar:
    return strings([text])[0]


def offsets_of(texts: pa.Array) -> Codes:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def bytes_of(texts: pa.Array) -> Bytes:
    """The UTF-8 of all the texts, end to end."""
    if not len(texts):
        return np.empty(0, np.uint8)
    offsets = offsets_of(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
