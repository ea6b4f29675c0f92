"""Columns of numbers with a few words among them, such as "unknown". In those alone, any word is a missing value."""

import warnings
from collections.abc import Collection
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.core.errors import listed, quoted
from tallybayes.table.cells import kind_setting, number
from tallybayes.table.columns import Column, as_arrow, distinct, numbers
from tallybayes.table.frames import Frame
from tallybayes.table.kinds import are_amounts, present_spellings
from tallybayes.table.survey import Survey

_MOST_STRAY = 0.1  # Of the distinct values.
_ROWS_TO_GLANCE_AT = 100


def find_strays(survey: Survey, sample: Frame, given: Collection[Any]) -> frozenset[Any]:
    """The names of those columns, of the ones whose kind is not given. Warns of each."""
    found = set()
    for name, forms in survey.forms.items():
        if name in given or "string" not in forms or (words := _stray_words(sample.columns[name])) is None:
            continue
        found.add(name)
        examples = f", such as {listed(words[:3])}," if words else ""
        warnings.warn(
            f"Column {quoted(name)} is read as numbers, and the words among them{examples} count "
            f"as missing. If it holds names or codes, train with {kind_setting(name, 'category')}.",
            stacklevel=2,
        )
    return frozenset(found)


def without_strays(frame: Frame, names: Collection[Any]) -> Frame:
    """The frame with these columns as numbers."""
    if not names:
        return frame
    return Frame(
        {name: _numbers(cells) if name in names else cells for name, cells in frame.columns.items()}, len(frame)
    )


def _stray_words(column: Column) -> list[str] | None:
    """The words of a column that is otherwise amounts. None for any other column."""
    glance = column.take(np.arange(0, len(column), len(column) // _ROWS_TO_GLANCE_AT + 1)).unique().to_pylist()
    if not any(map(_is_numeral, filter(None, glance))):
        return None
    values, _ = present_spellings(column)
    most = max(1, int(_MOST_STRAY * len(values)))
    words = list(islice(filterfalse(_is_numeral, values), most + 1))
    if len(words) > most or len(values) <= 2 * most or not are_amounts(numerals := list(filter(_is_numeral, values))):
        return None
    # "C5363" or "3+" among whole numbers makes a column of names.
    are_names = any(map(str.isdigit, "".join(words))) and all(map(str.isdigit, numerals))
    return None if are_names else words


def _numbers(column: Column) -> Column:
    if not isinstance(column, list) and (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return column
    values, places = distinct(column)
    read = numbers([cell if _is_numeral(cell) else None for cell in values], None)[places]
    return read.tolist() if isinstance(column, list) else as_arrow(read)


def _is_numeral(cell: Any) -> bool:
    try:
        number(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
