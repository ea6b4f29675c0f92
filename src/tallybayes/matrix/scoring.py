"""Kernels that add up a term for each cell of a row. Their lanes are classes, so tables are laid out by column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tallybayes.core.jit import inline, kernel
from tallybayes.core.lanes import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    load,
    load_some,
    padded,
    scratch,
    splat,
    store,
    store_some,
)
from tallybayes.core.machine import index, prefetch
from tallybayes.core.types import Floats
from tallybayes.matrix.cells import (
    STRIPE,
    Block,
    Reading,
    SparseBlock,
    distance_ahead,
    findings,
    nothing_seen,
    read_lanes,
    seeing,
    taken,
)
from tallybayes.matrix.rows import Kernels

ADD_TO_OUT = np.empty(0)
"""In place of the scores to start from: keep those that `out` already holds."""

_TILE_ROWS = 4
_TILE = _TILE_ROWS * STRIPE
_FEW_CLASSES = 4 * LANES
_ENTRIES_AHEAD = 8


class Table:
    """Zeros for each column and class, padded so that lanes can be loaded from any column."""

    __slots__ = ("cells", "stride", "values")

    def __init__(self, columns: int, classes: int) -> None:
        self.stride = padded(classes) if classes > 2 else 2
        self.cells = aligned_zeros(columns * self.stride)
        self.values = self.cells[:-LANES].reshape(columns, self.stride)[:, :classes]

    @classmethod
    def of(cls, by_class: Floats) -> "Table":
        table = cls(by_class.shape[1], by_class.shape[0])
        table.values[:] = by_class.T
        return table


def dense_scoring(add_term: Callable[[Lanes, float, Any, int], Lanes]) -> Callable[..., int]:
    """A kernel that writes `start` plus each row's terms to `out`. `add_term(total, x, tables, position)` adds one."""

    @kernel
    def score_dense(block: Block, reading: Reading, tables: Any, stride: int, start: Floats, out: Floats) -> int:
        seen, ahead, tile = nothing_seen(), distance_ahead(block), scratch(_TILE)
        classes = out.shape[1]
        for left in range(0, block.columns, STRIPE):
            width = min(STRIPE, block.columns - left)
            for top in range(0, block.rows, _TILE_ROWS):
                height = min(_TILE_ROWS, block.rows - top)
                for row in range(_TILE_ROWS):
                    for column in range(0, width, LANES):
                        x = read_lanes(block, top + min(row, height - 1), left + column, ahead)
                        seen = seeing(seen, x)
                        store(tile, row * STRIPE + column, taken(x, reading))
                for place in range(0, classes, LANES):
                    # Four rows share each load from the tables, and hide the wait for each other's sums.
                    a = b = c = d = splat(0.0)
                    at = left * stride + place
                    for column in range(width):
                        a = add_term(a, tile[index(column)], tables, at)
                        b = add_term(b, tile[index(column + STRIPE)], tables, at)
                        c = add_term(c, tile[index(column + 2 * STRIPE)], tables, at)
                        d = add_term(d, tile[index(column + 3 * STRIPE)], tables, at)
                        at += stride
                    for row in range(height):
                        _deliver(a, out, block.first + top + row, place, start, left == 0)
                        a, b, c = b, c, d
        return findings(seen, reading)

    return score_dense


@inline
def _deliver(total: Lanes, out: Floats, row: int, place: int, start: Floats, is_first: bool) -> None:
    at, count = row * out.shape[1] + place, out.shape[1] - place
    before = load_some(start, place, count) if is_first and len(start) else load_some(out, at, count)
    store_some(out, at, count, before + total)


@inline
def _add_product(total: Lanes, x: float, table: Floats, position: int) -> Lanes:
    return fma(x, load(table, position), total)


@kernel
def _score_sparse(block: SparseBlock, reading: Reading, table: Floats, stride: int, start: Floats, out: Floats) -> None:
    values, columns, bounds, first = block
    classes, last = out.shape[1], len(columns) - 1
    for row in range(len(bounds) - 1):
        low, high = np.int64(bounds[row] - bounds[0]), np.int64(bounds[row + 1] - bounds[0])
        if classes <= _FEW_CLASSES:
            for place in range(0, classes, LANES):
                total = splat(0.0)
                for entry in range(low, high):
                    if stride > 2:
                        prefetch(table, columns[index(min(entry + high - low, last))] * stride + place)
                    x = taken(np.float64(values[index(entry)]), reading)
                    total = _add_product(total, x, table, columns[index(entry)] * stride + place)
                _deliver(total, out, first + row, place, start, True)
            continue
        for place in range(0, classes, LANES):
            _deliver(splat(0.0), out, first + row, place, start, True)
        for entry in range(low, high):
            x, at = taken(np.float64(values[index(entry)]), reading), columns[index(entry)] * stride
            ahead = columns[index(min(entry + _ENTRIES_AHEAD, last))] * stride
            for place in range(0, classes, LANES):
                prefetch(table, ahead + place)
                _deliver(x * load(table, at + place), out, first + row, place, start, False)


PRODUCTS = Kernels(dense_scoring(_add_product), _score_sparse)
"""Each cell times its column of a table. They take `table.cells`, `table.stride`, `start` and `out`."""
