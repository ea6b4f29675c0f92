import numpy as np
import pytest

from tallybayes.jit.decorators import kernel


@kernel
def shuffle_cells(table, flags, start, stop):
    total, row = len(table), -1
    for row in range(start, stop):
        for column in range(table.shape[1] - 1, -1, -2):
            total += table[row, column] ** 2 + table[row][-1]
            table[-1 - row % 3, column] = total % 7
        flags[row] = not flags[np.uint8(2)]
    return total, row


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, lambda table: np.repeat(table, 2, 1)[:, ::2]])
def test_indexing_and_ranges_do_what_python_does(layout):
    for bounds in [(0, 4), (-3, 2), (2, 2), (3, 1)]:
        ours, pythons = ((layout(np.arange(20.0).reshape(4, 5)), np.zeros(4, bool)) for _ in range(2))
        assert shuffle_cells(*ours, *bounds) == shuffle_cells.py_func(*pythons, *bounds)
        assert all(map(np.array_equal, ours, pythons))
