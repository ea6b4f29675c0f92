"""What a cell means as a number, a date or a category, whatever type it came in.

A column is a chunked Arrow array, or a list where there are so few rows that Arrow would only cost time.
"""

import math
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.core.distinct import is_missing
from tallybayes.core.errors import InputError, quoted
from tallybayes.core.types import Array, Floats

Column: TypeAlias = Any

GAPS = frozenset({"", "?", "-", "na", "n/a", "nan", "nat", "null", "none"})
"""How a missing number or date is spelt."""

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NO_CATEGORY = frozenset({"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS})
"""How files spell a missing category. A model scores these as missing, unless it has learnt them as values."""

TRUTH_WORDS = {"True": "true", "False": "false", "TRUE": "true", "FALSE": "false"}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def spelling(cell: Any) -> str | None:
    """A cell as a category, so that 1, 1.0 and "1" are one value. None if it is missing or blank."""
    if isinstance(cell, str):
        # A lone surrogate is spelt out, since Arrow and databases cannot hold one.
        text = str(cell) if cell.isascii() else cell.encode(errors="backslashreplace").decode()
        return text if text.strip(" ") else None
    if is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating | Decimal):
        return str(int(cell)) if abs(float(cell)) < 1e30 and cell == int(cell) else repr(float(cell))
    if isinstance(cell, bytes):
        return spelling(cell.decode(errors="backslashreplace"))
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def category(text: str) -> str:
    """The one form of a `spelling` that other programs write otherwise: " a" is "a", "1.0" is "1", "True" is "true"."""
    text = text.strip(" ")
    if text[-2:] == ".0" and text.isascii() and text[:-2].removeprefix("-").isdigit():
        return text[:-2]
    return TRUTH_WORDS.get(text, text)


def number(cell: Any) -> float:
    """A cell as a number, or NaN if it is missing. Raises ValueError or TypeError if it is neither."""
    if type(cell) is float or type(cell) is int:
        return float(cell)
    if isinstance(cell, str) and "_" in cell:  # Python would read "1_2" as 12.
        raise ValueError(cell)
    return math.nan if _is_gap(cell) else float(cell)


def seconds(cell: Any) -> float:
    """As `number`, for a moment since 1970, a time of day or a duration. A moment with no zone is taken as UTC."""
    if _is_gap(cell):
        return math.nan
    if isinstance(cell, str):
        cell = (time if cell.strip()[2:3] == ":" else datetime).fromisoformat(cell.strip())
    if isinstance(cell, np.datetime64):
        cell = cell - np.datetime64(0, "s")
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, time):
        cell = datetime.combine(_EPOCH, cell)
    elif isinstance(cell, date) and not isinstance(cell, datetime):
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime):
        cell = (cell if cell.tzinfo else cell.replace(tzinfo=UTC)) - _EPOCH
    return float(cell / timedelta(seconds=1))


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
    # Arrow's own functions take neither of these.
    if isinstance(array.type, pa.BaseExtensionType):
        return as_arrow(list(map(spelling, array.to_pylist())))
    if isinstance(array.type, pa.RunEndEncodedType):
        return as_arrow(array.to_pylist())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def is_string(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def plain(column: Column) -> Column:
    """An Arrow column in a type from which Arrow can take rows."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column.cast(pa.large_binary()) if pa.types.is_binary_view(column.type) else column


def kind_setting(name: Any, kind: str) -> str:
    """How to set a column's kind, for a message."""
    return f'columns={{{quoted(name)}: "{kind}"}} (on the command line, --kind {quoted(f"{name}={kind}")})'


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


def _is_gap(cell: Any) -> bool:
    return cell.strip().lower() in GAPS if isinstance(cell, str) else is_missing(cell)


def _unreadable(cells: list[Any], name: Any, is_date: bool) -> InputError:
    for cell in cells:
        try:
            (seconds if is_date else number)(cell)
        except (TypeError, ValueError, OverflowError):
            break
    wanted = "a date or a time in ISO form, such as 2024-01-31" if is_date else "a number"
    return InputError(
        f"Column {quoted(name)} has {quoted(cell)}, which is not {wanted}. Mend that value or make it missing, "
        f"or train with {kind_setting(name, 'category')}."
    )
