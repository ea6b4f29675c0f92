"""Counting rows on several threads, each span into a table of its own."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tallybayes.arrays import Codes, Floats
from tallybayes.core.inputs.labels import Labels
from tallybayes.jit.memory import check_room
from tallybayes.jit.threads import even_bounds, share, thread_count
from tallybayes.matrix.inputs.dense import Matrix

T = TypeVar("T")

_UNWEIGHTED = np.empty(0)
_CELLS_A_TABLE_CELL = 4
_CELLS_A_SPAN = 1 << 21


def check_table(cells: int) -> None:
    check_room(8 * cells, "The model's table of classes by columns", "Use fewer classes or fewer columns.")


def count_in_threads(
    count: Callable[[int, int, Codes, Floats], T], rows: Matrix, labels: Labels, table: int, n_jobs: int | None
) -> list[T]:
    """`count(start, stop, codes, weights)` for each span of rows. `weights` is empty where all are 1.

    A thread gets a table only if it has several times as many cells to read, which bounds the memory.
    """

    def work(start: int, stop: int) -> T:
        weights = _UNWEIGHTED if labels.weights is None else labels.weights[start:stop]
        return count(start, stop, labels.codes[start:stop], weights)

    check_table(table)
    threads = min(thread_count(n_jobs, rows.size), rows.size // (_CELLS_A_TABLE_CELL * table + 1))
    if threads <= 1:
        return [work(0, len(rows))]
    # The spans are fixed and their tables are added in order, so the sums do not depend on which thread was faster.
    spans = min(rows.size // max(_CELLS_A_SPAN, 256 * table), 8 * threads)
    return share(work, even_bounds(len(rows), max(spans, threads)), threads)
