"""A column's cells as numbers, categories or text.

A column is a chunked Arrow array, or a list where there are so few rows that Arrow would only cost time.
"""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array, Floats
from tallybayes.errors import InputError, quoted
from tallybayes.schema import arrow
from tallybayes.schema.dates import seconds
from tallybayes.schema.kinds import kind_setting
from tallybayes.schema.matching import cell_text
from tallybayes.schema.missing import is_missing

Column: TypeAlias = Any

_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def numbers(column: Column, name: Any, is_date: bool = False) -> Floats:
    """A column whose text has been read as numbers, or as dates in seconds, with NaN where they are missing."""
    if isinstance(column, list):
        return np.array(
            [cell if type(cell) is float and not is_date else _number(cell, name, is_date) for cell in column],
            np.float64,
        )
    kind = column.type
    if is_date and pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        ticks = arrow.to_numpy(column.cast(pa.int32() if kind.bit_width == 32 else pa.int64()), np.float64)
        return ticks * 86_400 if kind == pa.date32() else ticks / _TICKS_A_SECOND[getattr(kind, "unit", "ms")]
    if not is_date and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return arrow.to_numpy(column, np.float64)
    values, places = distinct(column)
    return numbers(values, name, is_date)[places]


def distinct(column: Column) -> tuple[list[Any], Array]:
    """Python values, and each row's place among them. Some may be repeated or unused."""
    if isinstance(column, list) or pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return column if isinstance(column, list) else column.to_pylist(), np.arange(len(column))
    array = arrow.whole(column)
    if pa.types.is_dictionary(array.type) and len(array.dictionary) > len(array):
        used = array.indices.dictionary_encode(null_encoding="encode")
        return plain(array.dictionary).take(used.dictionary).to_pylist(), arrow.to_numpy(used.indices, np.int32)
    encoded = array.dictionary_encode()
    values, indices = encoded.dictionary.to_pylist(), encoded.indices
    return [*values, None] if indices.null_count else values, arrow.to_numpy(indices, np.int32, len(values))


def distinct_texts(column: Column) -> tuple[list[str | None], Array]:
    """`distinct`, with each value as its `cell_text`."""
    values, places = distinct(column)
    if not isinstance(column, list) and arrow.is_string(column.type):  # Far faster, where the values are many.
        return [text if text and text.strip() else None for text in values], places
    return list(map(cell_text, values)), places


def texts(column: Column) -> Column:
    """A column as the text model takes it."""
    if not isinstance(column, list) and arrow.is_string(column.type):
        return column
    values, places = distinct_texts(column)
    return [values[place] for place in places.tolist()]


def strings(column: Column) -> pa.Array:
    """A column as one Arrow array of each cell's `cell_text`."""
    if not isinstance(column, list) and arrow.is_string(column.type):
        return arrow.whole(column.cast(pa.string()))
    values, places = distinct_texts(column)
    return arrow.strings(values).take(arrow.from_numpy(places))


def as_arrow(cells: Any) -> Column:
    """A list, an array or a pandas column in Arrow's form. Cells of mixed types become their text."""
    try:
        array = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        array = pa.array(list(map(cell_text, cells)), pa.large_string())
    if isinstance(array.type, pa.BaseExtensionType):  # Arrow's own functions do not take these.
        return as_arrow(list(map(cell_text, array.to_pylist())))
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def plain(column: Column) -> Column:
    """An Arrow column in a type from which Arrow can take rows."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column.cast(pa.large_binary()) if pa.types.is_binary_view(column.type) else column


def _number(cell: Any, name: Any, is_date: bool) -> float:
    try:
        return np.nan if type(cell) is not int and is_missing(cell) else seconds(cell) if is_date else float(cell)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"Column {quoted(name)} has {quoted(cell)}, which is not a {'date or a time' if is_date else 'number'}. "
            f"Mend that value or make it missing, or train with {kind_setting(name, 'category')}."
        ) from None
