"""Columns of numbers with a few words among them, such as "unknown". In those alone, any word is a missing value."""

from collections.abc import Collection
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.inputs.cells import is_numeral
from tallybayes.table.inputs.columns import Column, as_arrow, distinct, glance, numbers, spellings
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.kinds import are_amounts
from tallybayes.table.inputs.survey import Survey

_MOST_STRAY = 0.1
_FEW_NUMERALS, _SOME_NUMERALS = 10, 30
_ROWS_OF_A_CATEGORY = 5


def find_strays(survey: Survey, sample: Sample, given: Collection[Any]) -> dict[Any, list[str]]:
    """The words in each of those columns, of the ones whose kind is not given."""
    judged = [name for name, forms in survey.forms.items() if "string" in forms and name not in given]
    found = {name: _stray_words(sample.rows.columns[name], sample.copies) for name in judged}
    return {name: words for name, words in found.items() if words is not None}


def without_strays(frame: Frame, names: Collection[Any]) -> Frame:
    """The frame with these columns as numbers."""
    if not names:
        return frame
    return Frame(
        {name: _without_words(cells) if name in names else cells for name, cells in frame.columns.items()}, len(frame)
    )


def _stray_words(column: Column, copies: Array) -> list[str] | None:
    """The words of a column that is otherwise amounts. None for any other column."""
    if not any(map(is_numeral, glance(column))):
        return None
    spelt, places = spellings(column)
    rows = {text: count for text, count in zip(spelt, np.bincount(places, copies, len(spelt)), strict=True) if text}
    most = max(1, int(_MOST_STRAY * len(rows)))
    words = list(islice(filterfalse(is_numeral, rows), most + 1))
    if len(words) > most or len(rows) <= 2 * most or not are_amounts(numerals := list(filter(is_numeral, rows))):
        return None
    # "C5363" or "3+" among whole numbers makes a column of names.
    are_names = any(map(str.isdigit, "".join(words))) and all(map(str.isdigit, numerals))
    # So does "electric" beside "1.6" and "2.0": the numerals are few, and repeat.
    in_numerals, in_words = sum(map(rows.__getitem__, numerals)), sum(map(rows.__getitem__, words))
    few = _SOME_NUMERALS if len(words) > 1 and in_words > _MOST_STRAY * in_numerals else _FEW_NUMERALS
    are_choices = len(numerals) <= min(few, in_numerals / _ROWS_OF_A_CATEGORY)
    return None if are_names or are_choices else words


def _without_words(column: Column) -> Column:
    if not isinstance(column, list) and (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return column
    values, places = distinct(column)
    read = numbers([cell if is_numeral(cell) else None for cell in values], None)[places]
    return read.tolist() if isinstance(column, list) else as_arrow(read)
