"""CSV that a spreadsheet can open safely. Arrow's writer would quote every text, and leave formulas to run."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Bools
from tallybayes.schema.arrow import bytes_of, from_offsets, offsets_of
from tallybayes.sources.writers.batch import Choices, Column, OutputBatch, write_each
from tallybayes.sources.writers.columns import Escaper, joined
from tallybayes.sources.writers.csv_cells import FORMULA, FORMULA_STARTS, HARMLESS, QUOTED, csv_cell, csv_line
from tallybayes.sources.writers.text import filled, matching, plain_text

_QUOTING = Escaper({'"': '""'}, QUOTED.encode())
_STARTS_A_FORMULA = np.isin(np.arange(256), [start.encode()[0] for start in FORMULA_STARTS])


def write(file: BinaryIO, batches: Iterator[OutputBatch]) -> None:
    def write_lines(batch: OutputBatch) -> None:
        for rows in batch.slices():
            pieces = [piece for column in rows.columns().values() for piece in (",", *_cells(column))]
            file.write(bytes_of(joined(*pieces[1:], "\n")).data)

    first = next(batches)
    file.write(csv_line([*first.columns()]))
    write_each(file, chain([first], batches), write_lines)


def _cells(column: Column) -> list[pa.Array]:
    """What `csv_cell` does, to a whole column, as pieces to join."""
    if isinstance(column, Choices):
        return [column.spelt(csv_cell)]
    text = filled(plain_text(column), "")
    data, offsets = bytes_of(text), offsets_of(text)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or not len(data):
        return [text]
    formula = matching(text, FORMULA, _STARTS_A_FORMULA.take(data.take(offsets[:-1] - offsets[0], mode="clip")))
    formula &= ~matching(text, HARMLESS, formula)
    text, needs_quotes = _QUOTING(text)
    quotes = _where(needs_quotes, b'"')
    return [*quotes, *_where(formula, b"'"), text, *quotes]


def _where(rows: Bools, character: bytes) -> list[pa.Array]:
    """The piece that has a character in these rows, if there are any."""
    return [from_offsets(character * len(rows), np.append(0, rows.cumsum()))] if rows.any() else []
