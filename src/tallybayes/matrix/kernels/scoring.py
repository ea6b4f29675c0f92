"""Kernels that add up a term for each cell of a row. Tables are laid out by column, with its classes adjacent."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.jit.simd import (
    HALF,
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    joined,
    load,
    load_half,
    load_some,
    padded,
    scratch,
    splat,
    splat_half,
    store,
    store_some,
)
from tallybayes.matrix.inputs.blocks import (
    STRIPE,
    TILE,
    CellTransform,
    DenseBlock,
    SparseBlock,
    empty_range,
    prefetch_distance,
    range_flags,
    read_lanes,
    transformed,
    widened_range,
)
from tallybayes.matrix.inputs.dense import ScanKernels

ADD_TO_OUT = np.empty(0)
"""In place of the scores to start from: keep those that `out` already holds."""

_TILE_ROWS = 32
_TILE = _TILE_ROWS * STRIPE
_FEW_CLASSES = 4 * LANES


class ScoreTable:
    """A float for each column and class, initially zero, padded so that a vector can be loaded from any column."""

    __slots__ = ("cells", "stride", "values")

    def __init__(self, columns: int, classes: int) -> None:
        self.stride = padded(classes) if classes > 2 else 2
        self.cells = aligned_zeros(columns * self.stride)
        self.values = self.cells[:-LANES].reshape(columns, self.stride)[:, :classes]

    @classmethod
    def of(cls, by_class: Floats) -> "ScoreTable":
        table = cls(by_class.shape[1], by_class.shape[0])
        table.values[:] = by_class.T
        return table


class _DenseScoring(NamedTuple):
    """Kernels that score so many classes at a time. Calling it calls the best for the number of classes."""

    four: Callable[..., int]
    eight: Callable[..., int]
    twelve: Callable[..., int]

    def __call__(self, *arguments: Any) -> int:
        classes = arguments[-1].shape[1]
        best = self.four if classes <= 4 else self.eight if classes <= 8 or 12 < classes <= 16 else self.twelve
        return best(*arguments)


def dense_scoring(add_term: Callable[[Lanes, float, Any, int], Lanes]) -> Callable[..., int]:
    """A kernel that writes `start` plus each row's terms to `out`.

    `add_term(total, x, tables, position)` adds one cell's to half lanes, which are four classes.
    """
    return cast(Callable[..., int], _DenseScoring(*(_dense_kernel(add_term, groups) for groups in (1, 2, 3))))


def _dense_kernel(add_term: Callable[[Lanes, float, Any, int], Lanes], groups: int) -> Callable[..., int]:
    """Make a scoring kernel that holds the sums of four rows in registers, so that they share each load."""

    @inline
    def add_terms(totals: Any, tile: Floats, column: int, tables: Any, position: int) -> Any:
        return (
            add_term(totals[0], tile[index(column)], tables, position),
            add_term(totals[1], tile[index(column + STRIPE)], tables, position),
            add_term(totals[2], tile[index(column + 2 * STRIPE)], tables, position),
            add_term(totals[3], tile[index(column + 3 * STRIPE)], tables, position),
        )

    @inline
    def four_rows(tile: Floats, at: int, width: int, tables: Any, position: int, stride: int) -> Any:
        zero = splat_half(0.0)
        a = b = c = zero, zero, zero, zero
        for column in range(at, at + width):
            a = add_terms(a, tile, column, tables, position)
            if groups > 1:
                b = add_terms(b, tile, column, tables, position + HALF)
            if groups > 2:
                c = add_terms(c, tile, column, tables, position + LANES)
            position += stride
        return a, b, c

    @kernel
    def score_dense(
        block: DenseBlock, transform: CellTransform, tables: Any, stride: int, start: Floats, out: Floats
    ) -> int:
        seen, ahead, squares, tile = empty_range(), prefetch_distance(block), scratch(TILE), scratch(_TILE)
        # Short tiles let reading and arithmetic overlap. Tall ones read a large table less often.
        classes, tile_rows = out.shape[1], 4 if out.shape[1] <= _FEW_CLASSES else _TILE_ROWS
        for left in range(0, block.columns, STRIPE):
            width = min(STRIPE, block.columns - left)
            for top in range(0, block.rows, tile_rows):
                height = min(tile_rows, block.rows - top)
                for row in range((height + 3) & -4):
                    for column in range(0, width, LANES):
                        x = read_lanes(block, top + min(row, height - 1), left + column, ahead, squares)
                        seen = widened_range(seen, x)
                        store(tile, row * STRIPE + column, transformed(x, transform))
                for place in range(0, classes, groups * HALF):
                    for first in range(0, height, 4):
                        a, b, c = four_rows(tile, first * STRIPE, width, tables, left * stride + place, stride)
                        for row in range(4):
                            if first + row < height:
                                target = block.first + top + first + row
                                _write_scores(joined(a[row], b[row]), out, target, place, LANES, start, left == 0)
                                if groups > 2 and place + LANES < classes:
                                    _write_scores(
                                        joined(c[row], c[row]), out, target, place + LANES, HALF, start, left == 0
                                    )
        return range_flags(seen, transform)

    return score_dense


@inline
def _write_scores(total: Lanes, out: Floats, row: int, place: int, most: int, start: Floats, is_first: bool) -> None:
    at, count = row * out.shape[1] + place, min(out.shape[1] - place, most)
    before = load_some(start, place, count) if is_first and len(start) else load_some(out, at, count)
    store_some(out, at, count, before + total)


@inline
def _add_product(total: Lanes, x: float, table: Floats, position: int) -> Lanes:
    return fma(x, load_half(table, position), total)


@kernel
def _score_sparse(
    block: SparseBlock, transform: CellTransform, table: Floats, stride: int, start: Floats, out: Floats
) -> None:
    values, columns, bounds, first = block
    classes, last = out.shape[1], len(columns) - 1
    for row in range(len(bounds) - 1):
        low, high = np.int64(bounds[row] - bounds[0]), np.int64(bounds[row + 1] - bounds[0])
        for place in range(0, classes, LANES):
            total = splat(0.0)
            for entry in range(low, high):
                if stride > 2:  # Fetch for an entry of the next row, unless the table is small enough to be at hand.
                    prefetch(table, columns[index(min(entry + high - low, last))] * stride + place)
                x = transformed(np.float64(values[index(entry)]), transform)
                total = fma(x, load(table, columns[index(entry)] * stride + place), total)
            _write_scores(total, out, first + row, place, LANES, start, True)


PRODUCTS = ScanKernels(dense_scoring(_add_product), _score_sparse)
"""Each cell times its column of a table. They take `table.cells`, `table.stride`, `start` and `out`."""
