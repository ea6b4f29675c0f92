"""Whether two files give a column of numbers on the same scale."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.core.errors import InputError, quoted
from tallybayes.sources.spelling import Spelling

ROWS_JUDGED = 1000
_BARE = ""
_LARGEST_SHARE = 2  # Bare numbers that are mostly smaller may be percentages as fractions, as in a workbook.


def units_of(values: pa.RecordBatch, spellings: Mapping[str, Spelling]) -> dict[str, str]:
    """The unit of each column of numbers that has one, and an empty one where the numbers are no fractions."""
    units = {column: spelling.unit for column, spelling in spellings.items() if spelling.unit}
    for column in spellings.keys() - units.keys():
        cells = values[column][:ROWS_JUDGED].drop_null()
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            sizes = pc.abs(cells.cast(pa.float64(), safe=False))
            if 2 * pc.greater(sizes, _LARGEST_SHARE).true_count > len(cells):
                units[column] = _BARE
    return dict(sorted(units.items()))


def check_units(where: str, units: Mapping[str, str], other: str, other_units: Mapping[str, str]) -> None:
    """Bare numbers are taken to be in the other file's unit, unless that is a percentage."""
    for column, unit in units.items():
        both = {name.casefold().removesuffix("s") for name in (unit, other_units.get(column, unit))}
        if len(both) > 1 and (_BARE not in both or "%" in both):
            raise InputError(
                f"{where} has the column {quoted(column)} in {_named(unit)}, but {other} has it in "
                f"{_named(other_units[column])}. Write both in one unit."
            )


def _named(unit: str) -> str:
    return "plain numbers" if unit == _BARE else "percent, where 50% is 0.5" if unit == "%" else quoted(unit)
