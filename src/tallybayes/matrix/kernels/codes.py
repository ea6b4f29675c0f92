"""Kernels for columns of codes. Column `j` has `sizes[j]` places in a table, from `starts[j]` on."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints
from tallybayes.core.inputs.labels import Labels
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.jit.simd import LANES, load, load_some, store_some
from tallybayes.matrix.inputs.blocks import (
    FOUND_MISSING,
    LARGEST,
    NUMBERS,
    CellTransform,
    DenseBlock,
    prefetch_distance,
)
from tallybayes.matrix.inputs.category_rows import CODES
from tallybayes.matrix.inputs.dense import Matrix, ScanKernels
from tallybayes.matrix.kernels.parallel import count_in_threads

_HEAD_ROWS = 256
_NO_CODES = CODES + 1


def tally_codes(rows: Matrix, labels: Labels, n_jobs: int | None) -> tuple[Floats, Ints]:
    """The weight of each class and code, and each column's number of places: -1 if it holds more than codes."""
    classes, sizes = len(labels.values), np.zeros(rows.columns.count, np.int64)

    def count(start: int, stop: int, codes: Codes, weights: Floats) -> tuple[Floats, Ints]:
        ends = sizes.cumsum()
        table, needed = np.zeros((classes, ends[-1])), sizes.copy()
        rows.scan(_COUNTING, NUMBERS, start, stop, codes, weights, ends - sizes, sizes.astype(np.uint32), table, needed)
        return table, needed

    # With no places, the first rows only show how many are needed. A later, larger code costs a second pass.
    needed = count(0, min(len(rows), _HEAD_ROWS), labels.codes, np.empty(0))[1]
    if len(rows) > _HEAD_ROWS:
        needed = np.where(needed == _NO_CODES, needed, np.minimum(needed + needed // 4 + 2, CODES))
    while True:
        is_coded = needed < _NO_CODES
        sizes = needed * is_coded
        (table, most), *others = count_in_threads(count, rows, labels, classes * int(sizes.sum()), n_jobs)
        for part, part_needed in others:
            table += part
            most = np.maximum(most, part_needed)
        if not (most > sizes)[is_coded].any():
            return table, np.where(is_coded, sizes, -1)
        needed = np.maximum(most, needed)


@inline
def _fetch_ahead(block: DenseBlock, row: int, ahead: int) -> int:
    """The offset of a row's first cell. Also prefetches a later row."""
    at = block.origin + row * block.row_step
    skew = 0 if block.column_step == 1 else row & (LANES - 1)
    for column in range(skew, min(block.columns, 1024), LANES):
        prefetch(block.cells, at + ahead + column * block.column_step)
    return at


@kernel
def _count(
    block: DenseBlock,
    _: CellTransform,
    codes: Codes,
    weights: Floats,
    starts: Ints,
    sizes: Array,
    table: Floats,
    needed: Ints,
) -> int:
    ahead = prefetch_distance(block)
    for row in range(block.rows):
        weight = weights[index(block.first + row)] if len(weights) else 1.0
        counts, at = table[index(codes[index(block.first + row)])], _fetch_ahead(block, row, ahead)
        for column in range(block.columns):
            value = block.cells[index(at + column * block.column_step)]
            if 0 <= value < sizes[index(column)] and np.int64(value) == value:
                counts[index(starts[index(column)] + np.int64(value))] += weight
            elif value == value:
                is_code = 0 <= value < CODES and np.int64(value) == value
                needed[column] = max(needed[column], np.int64(value) + 1 if is_code else _NO_CODES)
    return 0


@kernel
def _score(
    block: DenseBlock, _: CellTransform, starts: Ints, sizes: Ints, table: Array, stride: int, start: Any, out: Any
) -> int:
    """Add up each row's entries in the table of log chances. Returns `FOUND_` flags for values that have no entry."""
    ahead, classes, is_suspect = prefetch_distance(block), out.shape[1], False
    for row in range(block.rows):
        at = _fetch_ahead(block, row, ahead)
        for place in range(0, classes, 2 * LANES):
            second = LANES if place + LANES < classes else 0
            low, high = (
                load_some(start, place, classes - place),
                load_some(start, place + second, classes - place - second),
            )
            for column in range(block.columns):
                value = block.cells[index(at + column * block.column_step)]
                if 0 <= value < sizes[index(column)] and np.int64(value) == value:
                    position = (starts[index(column)] + np.int64(value)) * stride + place
                    low, high = low + load(table, position), high + load(table, position + second)
                else:
                    is_suspect |= (value <= -1) | (value > LARGEST)
            target = (block.first + row) * classes + place
            store_some(out, target + second, classes - place - second, high)
            store_some(out, target, classes - place, low)
    return FOUND_MISSING * is_suspect


_COUNTING, LOOKING_UP = ScanKernels(_count), ScanKernels(_score)
