"""Reading the text in a frame's columns of numbers and dates, by the same rules as a file's."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import ReadingWarning
from tallybayes.printable import counted
from tallybayes.schema import arrow
from tallybayes.schema.guessing import guess_spellings, shown_by
from tallybayes.schema.kinds import READ_AS
from tallybayes.schema.numbers import is_plain
from tallybayes.schema.record import Conventions, Schema
from tallybayes.schema.spelling import Spelling
from tallybayes.schema.units import PERCENT, Units
from tallybayes.table.inputs.columns import Column, numbers, strings
from tallybayes.table.inputs.frame import Frame

WHERE = "The table"


def parsed(
    frame: Frame, kinds: Mapping[Any, str], schema: Schema, declared: Mapping[Any, str], units: Callable[[], Units]
) -> Frame:
    """The frame with numbers and dates in place of their text, in the model's units, and with no marks for missing."""
    may_differ = not frame.is_scaled and (schema.units or schema.missing or declared)
    todo: dict[Any, str] = {}
    for name, cells in frame.columns.items():
        if (kind := READ_AS.get(kinds[name])) is None:
            todo |= {name: "label"} if may_differ and schema.missing else {}
        elif _has_text(cells, kind == "number" and not schema.decimal) or (
            may_differ
            and kind == "number"
            and (schema.missing or name in declared or schema.units.get(name) == PERCENT)
        ):
            todo[name] = kind
    return read_columns(frame, todo, schema.conventions(declared), units())[0] if todo else frame


def read_columns(
    frame: Frame, kinds: Mapping[Any, str], conventions: Conventions, units: Units, quietly: bool = False
) -> tuple[Frame, tuple[str | None, str | None]]:
    """The frame with some columns read as these kinds of `Spelling`, and the decimal mark and order of dates shown."""
    cells = {name: _as_array(frame.columns[name], name, kind) for name, kind in kinds.items()}
    # Strings follow the training data's decimal commas. Only a list still shows that none of them was a float.
    texts = (frame.columns[name] for name in kinds if kinds[name] == "number" and _has_text(frame.columns[name]))
    has_commas = conventions.likely_decimal == "," and all(
        isinstance(column, list) and not any(isinstance(cell, float) and cell == cell for cell in column)
        for column in texts
    )
    spellings = guess_spellings(WHERE, cells, kinds, conventions, units, None if has_commas else ".")
    read = {name: _read(spellings[name], name, column, quietly) for name, column in cells.items()}
    decimal, dates = shown_by(spellings.values())
    shown = Schema(decimal=decimal, dates=dates, units=units.by_column)
    shown = frame.shown.completed_by(shown) if frame.shown else shown
    return replace(frame, columns=frame.columns | read, is_scaled=True, shown=shown), (decimal, dates)


def _read(spelling: Spelling, name: Any, cells: pa.Array, quietly: bool) -> Column:
    values, unread = spelling.read(cells)
    if unread is not None and unread.true_count and not quietly:
        row = pc.indices_nonzero(unread)[0].as_py()
        what, first = spelling.unread(name, cells[row].as_py(), row)
        warnings.warn(f"{WHERE}: {counted(unread.true_count, 'cell')} {what}.{first}", ReadingWarning, stacklevel=6)
    return pa.chunked_array([values])


def _as_array(cells: Column, name: Any, kind: str) -> pa.Array:
    if kind not in READ_AS or _has_text(cells):
        return strings(cells)
    if kind == "date" or (not isinstance(cells, list) and pa.types.is_floating(cells.type)):
        return strings(cells) if isinstance(cells, list) else arrow.whole(cells)
    values = numbers(cells, name)
    return arrow.from_numpy(values, np.isnan(values))


def _has_text(cells: Column, takes_plain_numbers: bool = False) -> bool:
    if isinstance(cells, list):
        if len(cells) == 1 and type(cells[0]) in (float, int):
            return False
        return any(isinstance(cell, str | bytes) and not (takes_plain_numbers and is_plain(cell)) for cell in cells)
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return arrow.is_string(kind) or kind in (pa.binary(), pa.large_binary(), pa.binary_view())
