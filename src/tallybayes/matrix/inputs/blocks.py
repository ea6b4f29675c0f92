"""How kernels read the cells of a matrix: once, in their own type, checking and transforming them on the way."""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.jit.decorators import inline
from tallybayes.jit.intrinsics import prefetch
from tallybayes.jit.simd import LANES, Lanes, if_above, if_equal, lane, load_some, load_transposed, splat, store

LARGEST = 1e100
"""The limit on a value's size. Sums of squares of such values are still far from overflowing."""

STRIPE = 256
"""Kernels take this many columns of all their rows at a time, so that the model's part stays in the cache."""

TILE = STRIPE * LANES
"""The size of the scratch memory that `read_lanes` needs."""

AS_IS, VALUE, SQUARE, PRESENCE, MISSINGNESS = range(5)
"""What a kernel takes from a cell. A missing cell is NaN as it is, 1 for missingness, and otherwise 0."""

FOUND_MISSING, FOUND_REFUSED, FOUND_UNSORTED, FOUND_CORRUPT = 1, 2, 4, 8
"""The bits of what a kernel reports."""

_CELLS_AHEAD = 512


class CellTransform(NamedTuple):
    """How a kernel transforms each cell (`take`), and the range outside which a cell is refused."""

    take: int
    least: float = -LARGEST
    most: float = LARGEST
    threshold: float = 0.0


NUMBERS, COUNTS, MISSING = CellTransform(VALUE), CellTransform(VALUE, least=0.0), CellTransform(MISSINGNESS)


class DenseBlock(NamedTuple):
    """Dense rows. Cell `(row, column)` is `cells[origin + row * row_step + column * column_step]`."""

    cells: Array
    origin: int
    row_step: int
    column_step: int
    rows: int
    columns: int
    first: int  # The place of its first row in the arrays that have an entry for each row.


class SparseBlock(NamedTuple):
    """Checked sparse rows. Row `r` has the entries from `bounds[r] - bounds[0]` to `bounds[r + 1] - bounds[0]`."""

    values: Array
    columns: Array
    bounds: Array
    first: int


@inline
def transformed(x: Any, transform: CellTransform) -> Any:
    """A cell, or a vector of cells, with the transform applied."""
    if transform.take == VALUE:
        return if_equal(x, x, x, 0.0)
    if transform.take == PRESENCE:
        return if_above(x, transform.threshold, 1.0, 0.0)
    if transform.take == MISSINGNESS:
        return if_equal(x, x, 0.0, 1.0)
    if transform.take == SQUARE:
        return if_equal(x, x, x * x, 0.0)
    return x


@inline
def stripe_width(block: DenseBlock) -> int:
    """How many columns to take at a time. The processor fetches ahead in only so many places at once."""
    return STRIPE if block.column_step == 1 else 2 * LANES


@inline
def prefetch_distance(block: DenseBlock) -> int:
    """How far ahead of a cell to fetch from memory: a whole number of rows."""
    rows = 8 * LANES if block.column_step != 1 else _CELLS_AHEAD // min(block.columns, STRIPE) + 1
    return rows * block.row_step


@inline
def read_lanes(block: DenseBlock, row: int, column: int, ahead: int, tile: Floats) -> Lanes:
    """A row's cells from a column on, with zeros past its end. Read a stripe's rows in order, with one `tile`."""
    position = block.origin + row * block.row_step + column * block.column_step
    if block.column_step == 1:
        prefetch(block.cells, position + ahead)
        return load_some(block.cells, position, block.columns - column)
    # Every eighth row brings in the next seven too, and each row fetches ahead for one of the eight columns.
    turn, at = row & (LANES - 1), (column & (STRIPE - 1)) * LANES
    prefetch(block.cells, position + ahead + turn * block.column_step)
    if turn == 0:
        square = load_transposed(block.cells, position, block.rows - row, block.column_step, block.columns - column)
        for line in range(LANES):
            store(tile, at + line * LANES, square[line])
    return load_some(tile, at + turn * LANES, block.columns - column)


@inline
def empty_range() -> tuple[Lanes, Lanes, Lanes]:
    """The start of a running minimum, maximum and sum of cells. The sum becomes NaN if one is missing."""
    return splat(0.0), splat(0.0), splat(0.0)


@inline
def widened_range(seen: tuple[Lanes, Lanes, Lanes], x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The running minimum, maximum and sum, with a vector of cells added."""
    least, most, total = seen
    return if_above(least, x, x, least), if_above(x, most, x, most), total + x


@inline
def range_flags(seen: tuple[Lanes, Lanes, Lanes], transform: CellTransform) -> int:
    """`FOUND_REFUSED` if a running range goes outside the transform's, and `FOUND_MISSING` if it met a NaN."""
    least, most, total = seen
    found = 0
    for place in range(LANES):
        found |= FOUND_REFUSED * ((lane(least, place) < transform.least) | (lane(most, place) > transform.most))
        found |= FOUND_MISSING * np.isnan(lane(total, place))
    return found
