"""CSV that a spreadsheet can open safely. Arrow's writer would quote every text, and leave formulas to run."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.schema.arrow import bytes_of, offsets_of, scalar
from tallybayes.sources.writers.batch import Choices, Column, OutputBatch
from tallybayes.sources.writers.csv_cells import (
    FORMULA,
    FORMULA_STARTS,
    HARMLESS,
    NEEDS_QUOTES,
    QUOTED,
    csv_cell,
    csv_line,
)
from tallybayes.sources.writers.text import filled, joined, plain_text

_STARTS_A_FORMULA = np.isin(np.arange(256), [start.encode()[0] for start in FORMULA_STARTS])


def write(file: BinaryIO, batches: Iterator[OutputBatch]) -> None:
    for number, batch in enumerate(batches):
        if not number:
            file.write(csv_line([*batch.columns()]))
        for rows in batch.slices():
            *cells, last = map(_cells, rows.columns().values())
            file.write(bytes_of(pc.binary_join_element_wise(*cells, joined(last, "\n"), scalar(","))).data)
        file.flush()


def _cells(column: Column) -> pa.Array:
    """What `csv_cell` does, to a whole column."""
    if isinstance(column, Choices):
        return column.spelt(csv_cell)
    text = filled(plain_text(column), "")
    data, offsets = bytes_of(text), offsets_of(text)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or not len(data):
        return text
    if _STARTS_A_FORMULA.take(data.take(offsets[:-1] - offsets[0], mode="clip")).any():
        formula = pc.match_substring_regex(text, FORMULA)
        if formula.true_count:
            formula = pc.replace_with_mask(
                formula, formula, pc.invert(pc.match_substring_regex(text.filter(formula), HARMLESS))
            )
            text = pc.if_else(formula, joined("'", text), text) if formula.true_count else text
    whole = data.tobytes()
    if any(character.encode() in whole for character in QUOTED):
        doubled = pc.replace_substring(text, '"', '""') if b'"' in whole else text
        text = pc.if_else(pc.match_substring_regex(text, NEEDS_QUOTES), joined('"', doubled, '"'), text)
    return text
