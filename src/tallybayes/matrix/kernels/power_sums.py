"""Weighted sums of values and of their squares, in extended precision and one pass over the rows."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.inputs.labels import Labels
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index
from tallybayes.jit.simd import LANES, aligned_zeros, if_equal, load, padded, scratch, store
from tallybayes.matrix.inputs.blocks import (
    LARGEST,
    NUMBERS,
    TILE,
    CellTransform,
    DenseBlock,
    SparseBlock,
    empty_range,
    prefetch_distance,
    range_flags,
    read_lanes,
    stripe_width,
    transformed,
    widened_range,
)
from tallybayes.matrix.inputs.dense import DenseMatrix, Matrix, ScanKernels
from tallybayes.matrix.kernels.double_double import Extended, plus, plus_square, product, renormalised, times
from tallybayes.matrix.kernels.parallel import count_in_threads

# A table holds five sets of lanes for each class and eight columns: two for each sum, and a count of non-zero cells.
_SUM, _SQUARES, _NONZERO, _PLANES = 0, 2 * LANES, 4 * LANES, 5
_UNTIDY_ROWS = 16
_CELLS_WORTH_A_TRY = 1 << 19


def power_sums(rows: Matrix, labels: Labels, transform: CellTransform, n_jobs: int | None) -> list[tuple[Floats, bool]]:
    """Each span's table, to be read with `powers_at`, and whether it met a missing cell."""
    classes, stride = len(labels.values), padded(rows.columns.count)

    def count(start: int, stop: int, codes: Codes, weights: Floats) -> tuple[Floats, bool]:
        table, turns = aligned_zeros(classes * stride * _PLANES), np.zeros(classes, np.int64)
        if (
            transform is NUMBERS
            and not len(weights)
            and isinstance(rows, DenseMatrix)
            and rows.size > _CELLS_WORTH_A_TRY
        ):
            # A cell that needs care shows in the sums afterwards. The first rows mostly tell whether there is one.
            for top, end in pairwise((start, start + (stop - start) // 64, stop)):
                rows.scan(_PLAIN_SUMMING, transform, top, end, codes[top - start :], weights, table, stride, turns)
                if not table.max() < LARGEST:
                    break
            else:
                return table, False
            table[:] = 0
        return table, rows.scan(_SUMMING, transform, start, stop, codes, weights, table, stride, turns)

    return count_in_threads(count, rows, labels, classes * stride * _PLANES, n_jobs)


@inline
def _position(place: Any, column: Any, stride: int) -> int:
    position: int = (place * stride + (column & -LANES)) * _PLANES + (column & (LANES - 1))
    return position


@inline
def powers_at(table: Floats, place: Any, column: Any, stride: int) -> tuple[Extended, Extended, float]:
    """The sum, the sum of squares and the number of non-zero cells of one class and column."""
    at = _position(place, column, stride)
    total = table[index(at + _SUM)], table[index(at + _SUM + LANES)]
    return total, (table[index(at + _SQUARES)], table[index(at + _SQUARES + LANES)]), table[index(at + _NONZERO)]


@inline
def _including(total: Extended, squares: Extended, x: Any, weight: float) -> tuple[Extended, Extended]:
    weighted = product(x, weight)
    return plus(total, weighted), plus(squares, times(weighted, x))


def _dense_summing(is_plain: bool) -> Callable[..., int]:
    """A kernel for any rows, or one twice as fast that takes no weights and looks for no missing or refused cells."""

    @kernel
    def sum_powers(
        block: DenseBlock,
        transform: CellTransform,
        codes: Codes,
        weights: Floats,
        table: Floats,
        stride: int,
        turns: Ints,
    ) -> int:
        seen, ahead, tile = empty_range(), prefetch_distance(block), scratch(TILE)
        for left in range(0, block.columns, stripe_width(block)):
            right = min(left + stripe_width(block), block.columns)
            for row in range(block.rows):
                weight = 1.0 if is_plain or not len(weights) else weights[index(block.first + row)]
                place = index(codes[index(block.first + row)])
                turns[place] += 1
                tidy, counted = turns[place] & (_UNTIDY_ROWS - 1) == 0, np.float64(weight > 0)
                at = _position(np.int64(place), left, stride)
                for column in range(left, right, LANES):
                    x = read_lanes(block, row, column, ahead, tile)
                    total = load(table, at + _SUM), load(table, at + _SUM + LANES)
                    squares = load(table, at + _SQUARES), load(table, at + _SQUARES + LANES)
                    if is_plain:
                        total, squares = plus(total, (x, -0.0)), plus_square(squares, x)
                    else:
                        seen, x = widened_range(seen, x), transformed(x, transform)
                        total, squares = _including(total, squares, x, weight)
                    if tidy:
                        total, squares = renormalised(total), renormalised(squares)
                    nonzero = load(table, at + _NONZERO)
                    store(table, at + _SUM, total[0])
                    store(table, at + _SUM + LANES, total[1])
                    store(table, at + _SQUARES, squares[0])
                    store(table, at + _SQUARES + LANES, squares[1])
                    store(table, at + _NONZERO, if_equal(x, 0.0, nonzero, nonzero + counted))
                    at += _PLANES * LANES
        return range_flags(seen, transform)

    return sum_powers


@kernel
def _sum_sparse(
    block: SparseBlock, transform: CellTransform, codes: Codes, weights: Floats, table: Floats, stride: int, turns: Ints
) -> None:
    values, columns, bounds, first = block
    for row in range(len(bounds) - 1):
        weight, place = weights[first + row] if len(weights) else 1.0, np.int64(codes[first + row])
        for entry in range(bounds[row] - bounds[0], bounds[row + 1] - bounds[0]):
            x, column = transformed(np.float64(values[entry]), transform), np.int64(columns[entry])
            total, squares, nonzero = powers_at(table, place, column, stride)
            total, squares = _including(total, squares, x, weight)
            at = _position(place, column, stride)
            table[at + _SUM], table[at + _SUM + LANES] = renormalised(total)
            table[at + _SQUARES], table[at + _SQUARES + LANES] = renormalised(squares)
            table[at + _NONZERO] = nonzero + (x != 0 and weight > 0)


_SUMMING, _PLAIN_SUMMING = ScanKernels(_dense_summing(False), _sum_sparse), ScanKernels(_dense_summing(True))
