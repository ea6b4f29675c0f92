"""Transposing a sparse matrix that is stored by columns into one stored by rows, in bands that stay in the cache."""

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.jit.threads import even_bounds, share, thread_count
from tallybayes.matrix.inputs.blocks import SparseBlock

_ENTRIES_A_BAND = 1 << 15
_ENTRIES_WORTH_A_SEARCH = 24
_NANOSECONDS_AN_ENTRY = 5


def csc_to_csr(by_columns: SparseBlock, rows: int, n_jobs: int | None) -> tuple[Array, Array, Array]:
    """The three arrays of CSR from those of CSC, which are checked and have each column's rows in order."""
    values, places, starts, _ = by_columns
    entries, columns = len(values), len(starts) - 1
    result = np.empty(entries, values.dtype), np.empty(entries, places.dtype), np.zeros(rows + 1, starts.dtype)

    def transpose(top: int, bottom: int) -> None:
        _transpose(by_columns, top, bottom, np.empty(columns, np.int64), result)

    threads = thread_count(n_jobs, _NANOSECONDS_AN_ENTRY * entries)
    bands = entries // max(_ENTRIES_A_BAND, _ENTRIES_WORTH_A_SEARCH * columns)
    share(transpose, even_bounds(rows, max(bands, threads)), threads)
    return result


@kernel
def _transpose(by_columns: SparseBlock, top: int, bottom: int, firsts: Ints, csr: tuple[Array, Array, Array]) -> None:
    """Write the rows from `top` to `bottom`. A row's end in `bounds` is first its size, then its next free place."""
    values, rows, starts, _ = by_columns
    new_values, new_columns, bounds = csr
    end = 0
    for column in range(len(firsts)):
        start, stop = starts[column] - starts[0], starts[column + 1] - starts[0]
        entry = firsts[column] = _lower_bound(rows, start, stop, top)
        end += entry - start
        while entry < stop and rows[index(entry)] < bottom:
            bounds[index(rows[index(entry)] + 1)] += 1
            entry += 1
    for row in range(top + 1, bottom + 1):
        bounds[row], end = end, end + bounds[row]
    for column in range(len(firsts)):
        prefetch(rows, firsts[min(column + 4, len(firsts) - 1)])
        prefetch(values, firsts[min(column + 4, len(firsts) - 1)])
        entry, stop = firsts[column], starts[column + 1] - starts[0]
        while entry < stop and rows[index(entry)] < bottom:
            row = index(rows[index(entry)] + 1)
            new_values[index(bounds[row])], new_columns[index(bounds[row])] = values[index(entry)], column
            bounds[row] += 1
            entry += 1


@inline
def _lower_bound(rows: Array, low: int, high: int, row: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rows[index(middle)] < row else (low, middle)
    return low
