"""Counting rows on several threads, each into a table of its own."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tallybayes.core.labels import Labels
from tallybayes.core.threads import even_bounds, spread, thread_count
from tallybayes.core.types import Codes, Floats
from tallybayes.matrix.rows import Matrix

T = TypeVar("T")

_UNWEIGHTED = np.empty(0)
_CELLS_A_TABLE_CELL = 4


def in_parts(
    count: Callable[[int, int, Codes, Floats], T], rows: Matrix, labels: Labels, table: int, n_jobs: int | None
) -> list[T]:
    """`count(start, stop, codes, weights)` for each thread's span. `weights` is empty where all are 1.

    A thread gets a table only if it has several times as many cells to read, which bounds the memory.
    """

    def work(start: int, stop: int) -> T:
        weights = _UNWEIGHTED if labels.weights is None else labels.weights[start:stop]
        return count(start, stop, labels.codes[start:stop], weights)

    threads = min(thread_count(n_jobs, rows.size), rows.size // (_CELLS_A_TABLE_CELL * table + 1))
    return [work(0, len(rows))] if threads <= 1 else spread(work, even_bounds(len(rows), threads))
