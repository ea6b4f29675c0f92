"""Guessing, from a sample of its cells, how each column of a known kind is spelt."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, quoted
from tallybayes.schema import arrow
from tallybayes.schema.dates import is_date, parse_span, shown_order
from tallybayes.schema.numbers import readings, shown_decimal
from tallybayes.schema.record import Conventions
from tallybayes.schema.spelling import Spelling
from tallybayes.schema.units import MAYBE_FRACTIONS, PERCENT, Units

_ROWS_JUDGED = 1000
_LEAST_FRACTIONS = 5


def guess_spellings(
    where: str,
    sample: Mapping[Any, pa.Array],
    kinds: Mapping[Any, str],
    conventions: Conventions,
    units: Units,
    usual_decimal: str | None = None,
) -> dict[Any, Spelling]:
    """How the data named `where` spells these columns. Their units must fit `units`, which takes note of them.

    What a column shows comes first, then what its neighbours show, then what is likely. `usual_decimal` is the mark
    that a file's format suggests. Raises `InputError` where cells could be read in two ways.
    """
    spellings = {column: Spelling(kind, tuple(conventions.missing)) for column, kind in kinds.items()}

    def written(kind: str) -> dict[Any, pa.Array]:
        columns = [column for column in kinds if kinds[column] == kind and pa.types.is_string(sample[column].type)]
        return {column: spellings[column].present(sample[column]).drop_null() for column in columns}

    numbers = {column: _telling_numbers(cells) for column, cells in written("number").items()}
    marks = {column: shown_decimal(cells) for column, cells in numbers.items()}
    nearby = _only(marks.values()) or (conventions.likely_decimal if usual_decimal != "." else None)
    for column in (column for column, kind in kinds.items() if kind == "number"):
        read = {cell: readings(cell) for cell in sorted(numbers.get(column, ()))}
        mark = conventions.decimal or marks.get(column) or nearby
        mark = mark or _usual_decimal(read, usual_decimal, conventions.likely_decimal, where, column)
        shown = Counter(unit for _, unit in read.values() if unit)
        unit = max(shown, key=shown.__getitem__, default="")
        spelling = replace(spellings[column], decimal=mark if read else conventions.decimal or nearby, unit=unit)
        declared = conventions.units.get(column)
        if unit == PERCENT and not declared and _has_fractions_too(read):
            units.meet(where, column, PERCENT)
            units.meet(where, column, MAYBE_FRACTIONS)
        if usual := unit if 2 * shown[unit] > len(read) else declared:
            units.meet(where, column, usual, declared)
        else:
            values = spelling.read(sample[column][:_ROWS_JUDGED])[0]
            if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
                units.meet_bare(where, column, arrow.to_numpy(values.cast(pa.float64()), np.float64))
        if not unit or units.factor(column, unit) is None:
            spelling = replace(spelling, unit=units.by_column.get(column, ""))
        factors = units.factor(column, declared) or 1.0, units.factor(column, spelling.unit) or 1.0
        spellings[column] = replace(spelling, factors=factors)

    dates = {column: _telling_dates(cells) for column, cells in written("date").items()}
    orders = {column: shown_order(cells) for column, cells in dates.items()}
    nearby = _only(order for order, _ in orders.values()) or conventions.likely_dates
    for column, (proven, unclear) in orders.items():
        if (order := conventions.dates or proven or nearby) is None and unclear:
            raise InputError(
                f"{where}, column {quoted(column)}: the date {quoted(unclear)} may have its day or its month first. "
                "Say which with --dates dmy or --dates mdy, or in Python convert the column to dates."
            )
        times = sum(parse_span(cell) is not None for cell in dates[column])
        spans = times > 0 and times > sum(map(is_date, dates[column]))
        order = order if proven or unclear else conventions.dates
        spellings[column] = replace(spellings[column], dates=order, spans=spans)
    return spellings


def shown_by(spellings: Iterable[Spelling]) -> tuple[str | None, str | None]:
    """The decimal mark, if it is a comma, and the order of dates that these columns pass on to later data."""
    spellings = list(spellings)
    decimal = "," if any(spelling.decimal == "," for spelling in spellings) else None
    return decimal, next((spelling.dates for spelling in spellings if spelling.dates), None)


def _has_fractions_too(read: Mapping[str, tuple[dict[str, float], str]]) -> bool:
    """Whether cells such as `95%` stand beside several bare numbers that are all far smaller, such as `0.95`."""
    sizes = [(min(map(abs, values.values())), unit) for values, unit in read.values() if values]
    bare, marked = ([size for size, unit in sizes if unit == wanted] for wanted in ("", PERCENT))
    return len(bare) >= _LEAST_FRACTIONS and max(bare) <= 1 and float(np.median(marked or [0])) > 10


def _usual_decimal(
    read: Mapping[str, tuple[dict[str, float], str]], usual: str | None, likely: str | None, where: str, column: Any
) -> str | None:
    if likely == ",":  # But the format suggests a point.
        for cell in (cell for cell in read if len(set(read[cell][0].values())) > 1):
            raise InputError(
                f"{where}, column {quoted(column)}: {quoted(cell)} may have decimals or thousands, as earlier data had "
                'decimal commas. Say which with --decimal "," or --decimal ".", or in Python convert it to a number.'
            )
    unclear = next((cell for cell in read if "," in cell and len(set(read[cell][0].values())) > 1), None)
    if unclear and usual is None:
        raise InputError(
            f"{where}, column {quoted(column)}: the comma in {quoted(unclear)} may mark decimals or thousands. "
            'Say which with --decimal "," or --decimal ".".'
        )
    return usual if unclear or usual == "." else None


def _telling_numbers(cells: pa.Array) -> set[str]:
    """Some cells that may show a column's decimal mark and unit."""
    if Spelling("number").cast(cells) is not None:
        cells = cells if ord(".") in arrow.bytes_of(cells) else cells[:1]
        shows_a_point = pc.match_substring_regex(cells, r"\.([0-9]{1,2}|[0-9]{4,})$|^-?0\.")
        return set((cells.filter(shows_a_point) if shows_a_point.true_count else cells)[:1].to_pylist())
    cells = cells.unique()
    return {*arrow.evenly(cells, 100), *arrow.evenly(cells.filter(pc.match_substring(cells, ",")), 100)}


def _telling_dates(cells: pa.Array) -> list[str]:
    """Some cells that may show the order of day and month. None do in ISO form."""
    return [] if Spelling("date").cast(cells) is not None else arrow.evenly(cells.unique(), 2000)


def _only(choices: Iterable[str | None]) -> str | None:
    made = set(choices) - {None}
    return made.pop() if len(made) == 1 else None
