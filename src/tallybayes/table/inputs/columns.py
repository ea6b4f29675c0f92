"""A column's cells as numbers, categories or text.

A column is a chunked Arrow array, or a list where there are so few rows that Arrow would only cost time.
"""

from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array, Floats
from tallybayes.errors import InputError, quoted
from tallybayes.table.inputs.cells import kind_setting, number, seconds, spelling

Column: TypeAlias = Any

_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def numbers(column: Column, name: Any, is_date: bool = False) -> Floats:
    """A column as numbers, or dates as seconds, with NaN where they are missing."""
    if isinstance(column, list):
        try:
            return np.array(list(map(seconds if is_date else number, column)), np.float64)
        except (TypeError, ValueError, OverflowError):
            raise _unreadable(column, name, is_date) from None
    kind = column.type
    if is_date and pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        ticks = _floats(column.cast(pa.int32() if kind.bit_width == 32 else pa.int64()))
        return ticks * 86_400 if kind == pa.date32() else ticks / _TICKS_A_SECOND[getattr(kind, "unit", "ms")]
    if not is_date and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return _floats(column)
    if is_string(kind):
        with suppress(pa.ArrowInvalid):  # Arrow reads the plain spellings far faster.
            return numbers(column.cast(pa.timestamp("us") if is_date else pa.float64()), name, is_date)
    values, places = distinct(column)
    return numbers(values, name, is_date)[places]


def distinct(column: Column) -> tuple[list[Any], Array]:
    """Python values, and each row's place among them. Some may be repeated or unused."""
    if isinstance(column, list) or pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return column if isinstance(column, list) else column.to_pylist(), np.arange(len(column))
    array = _whole(column)
    if pa.types.is_dictionary(array.type) and len(array.dictionary) > len(array):
        values, places = distinct(pa.chunked_array([array.indices]))
        return plain(array.dictionary).take(pa.array(values, pa.int64())).to_pylist(), places
    encoded = array.dictionary_encode()
    values, indices = encoded.dictionary.to_pylist(), encoded.indices
    return [*values, None] if indices.null_count else values, _unpacked(indices, np.int32, len(values))


def spellings(column: Column) -> tuple[list[str | None], Array]:
    """`distinct`, with each value as its `spelling`."""
    values, places = distinct(column)
    if not isinstance(column, list) and is_string(column.type):  # Far faster, where the values are many.
        return [text if text and text.strip(" ") else None for text in values], places
    return list(map(spelling, values)), places


def glance(column: Column) -> list[Any]:
    """The distinct values, not missing, of about a hundred rows from all through an Arrow column."""
    return list(filter(None, column.take(np.arange(0, len(column), len(column) // 100 + 1)).unique().to_pylist()))


def texts(column: Column) -> Column:
    """A column as the text model takes it."""
    if not isinstance(column, list) and is_string(column.type):
        return column
    spelt, places = spellings(column)
    return [spelt[place] for place in places.tolist()]


def as_arrow(cells: Any) -> Column:
    """A list, an array or a pandas column in Arrow's form. Cells of mixed types become their spellings."""
    try:
        array = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        array = pa.array(list(map(spelling, cells)), pa.large_string())
    if isinstance(array.type, pa.BaseExtensionType):  # Arrow's own functions do not take these.
        return as_arrow(list(map(spelling, array.to_pylist())))
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def is_string(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def plain(column: Column) -> Column:
    """An Arrow column in a type from which Arrow can take rows."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column.cast(pa.large_binary()) if pa.types.is_binary_view(column.type) else column


def _floats(column: Column) -> Floats:
    return _unpacked(_whole(column), np.float64, np.nan)


def _whole(column: Column) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _unpacked(array: Any, dtype: Any, missing: float) -> Array:
    """An Arrow array of numbers as NumPy's. Arrow's own `to_numpy` would import pandas, which takes long."""
    kind, end = array.type, array.offset + len(array)
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    valid, data = array.buffers()
    values = np.frombuffer(data or b"", f"{letter}{kind.byte_width}", end * bool(len(array)))[array.offset :]
    if not array.null_count:
        return values.astype(dtype, copy=False)
    present = np.unpackbits(np.frombuffer(valid, np.uint8), count=end, bitorder="little")[array.offset :]
    return np.where(present, values.astype(dtype, copy=False), dtype(missing))


def _unreadable(cells: list[Any], name: Any, is_date: bool) -> InputError:
    for cell in cells:
        try:
            (seconds if is_date else number)(cell)
        except (TypeError, ValueError, OverflowError):
            break
    wanted = "a date or a time in ISO form, such as 2024-01-31" if is_date else "a number"
    return InputError(
        f"Column {quoted(name)} has {quoted(cell)}, which is not {wanted}. Mend that value or make it missing, "
        f"or train with {kind_setting(name, 'category')}. For a file's own spellings, open it with tallybayes.read."
    )
