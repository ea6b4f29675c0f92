"""Weighted sums of values and of their squares, in extended precision and one pass over the rows."""

from typing import Any

import numpy as np

from tallybayes.core.jit import inline, kernel
from tallybayes.core.labels import Labels
from tallybayes.core.lanes import LANES, aligned_zeros, if_equal, load, padded, store
from tallybayes.core.machine import index
from tallybayes.core.types import Codes, Floats, Ints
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
from tallybayes.matrix.extended import Extended, plus, product, tidied, times
from tallybayes.matrix.parts import in_parts
from tallybayes.matrix.rows import Kernels, Matrix

# A table holds five sets of lanes for each class and eight columns: two for each sum, and a count of non-zero cells.
_SUM, _SQUARES, _NONZERO, _PLANES = 0, 2 * LANES, 4 * LANES, 5
_UNTIDY_ROWS = 8


def power_sums(rows: Matrix, labels: Labels, reading: Reading, n_jobs: int | None) -> list[tuple[Floats, bool]]:
    """Each thread's table, to be read with `powers_at`, and whether it met a missing cell."""
    classes, stride = len(labels.values), padded(rows.columns.count)

    def count(start: int, stop: int, codes: Codes, weights: Floats) -> tuple[Floats, bool]:
        table, turns = aligned_zeros(classes * stride * _PLANES), np.zeros(classes, np.int64)
        return table, rows.scan(_SUMMING, reading, start, stop, codes, weights, table, stride, turns)

    return in_parts(count, rows, labels, classes * stride * _PLANES, n_jobs)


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
def _including(total: Extended, squares: Extended, x: Any, weight: float, tidy: bool) -> tuple[Extended, Extended]:
    weighted = product(x, weight)
    total, squares = plus(total, weighted), plus(squares, times(weighted, x))
    return (tidied(total), tidied(squares)) if tidy else (total, squares)


@kernel
def _sum_dense(
    block: Block, reading: Reading, codes: Codes, weights: Floats, table: Floats, stride: int, turns: Ints
) -> int:
    seen, ahead = nothing_seen(), distance_ahead(block)
    for left in range(0, block.columns, STRIPE):
        right = min(left + STRIPE, block.columns)
        for row in range(block.rows):
            weight = weights[index(block.first + row)] if len(weights) else 1.0
            place = index(codes[index(block.first + row)])
            turns[place] += 1
            tidy, counted = turns[place] & (_UNTIDY_ROWS - 1) == 0, np.float64(weight > 0)
            at = _position(np.int64(place), left, stride)
            for column in range(left, right, LANES):
                x = read_lanes(block, row, column, ahead)
                seen, x = seeing(seen, x), taken(x, reading)
                total = load(table, at + _SUM), load(table, at + _SUM + LANES)
                squares = load(table, at + _SQUARES), load(table, at + _SQUARES + LANES)
                total, squares = _including(total, squares, x, weight, tidy)
                store(table, at + _SUM, total[0])
                store(table, at + _SUM + LANES, total[1])
                store(table, at + _SQUARES, squares[0])
                store(table, at + _SQUARES + LANES, squares[1])
                store(table, at + _NONZERO, load(table, at + _NONZERO) + if_equal(x, 0.0, 0.0, counted))
                at += _PLANES * LANES
    return findings(seen, reading)


@kernel
def _sum_sparse(
    block: SparseBlock, reading: Reading, codes: Codes, weights: Floats, table: Floats, stride: int, turns: Ints
) -> None:
    values, columns, bounds, first = block
    for row in range(len(bounds) - 1):
        weight, place = weights[first + row] if len(weights) else 1.0, np.int64(codes[first + row])
        for entry in range(bounds[row] - bounds[0], bounds[row + 1] - bounds[0]):
            x, column = taken(np.float64(values[entry]), reading), np.int64(columns[entry])
            total, squares, nonzero = powers_at(table, place, column, stride)
            total, squares = _including(total, squares, x, weight, True)
            at = _position(place, column, stride)
            table[at + _SUM], table[at + _SUM + LANES] = total
            table[at + _SQUARES], table[at + _SQUARES + LANES] = squares
            table[at + _NONZERO] = nonzero + (x != 0 and weight > 0)


_SUMMING = Kernels(_sum_dense, _sum_sparse)
