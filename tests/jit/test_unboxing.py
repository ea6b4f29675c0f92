import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes.jit.unboxing import NUMBER, OTHER, TEXT, TRUTH, unbox, unbox_numbers


class Loud(float):
    def __float__(self):
        raise AssertionError("The caller's code was run.")


CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.floats(),
    st.integers(),
    st.text(max_size=100),
    st.sampled_from([2**53, -(2**53) - 1, 2**64, -1, "\ud800", b"a", [1], np.float64(2), Loud(1)]),
)


def plainly(cell):
    """What a cell holds, its number and its text."""
    if cell is None or (type(cell) is float and math.isnan(cell)):
        return 0, math.nan, b""
    if type(cell) in (bool, float, np.float64) or (type(cell) is int and abs(cell) <= 2**53):
        return TRUTH if type(cell) is bool else NUMBER, float(cell), b""
    return (TEXT, 0, cell.encode()) if type(cell) is str and cell != "\ud800" else (OTHER, None, b"")


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1), st.sampled_from([list, tuple, dict]))
def test_cells_are_read_as_python_would(rows, form):
    cells = unbox([dict(zip("abc", row, strict=True)) if form is dict else form(row) for row in rows])
    found = [0, 0, 0]
    for at, (holds, number, text) in enumerate(plainly(cell) for row in rows for cell in row):
        found[at % 3] |= holds
        assert cells.text[cells.offsets[at] : cells.offsets[at + 1]].tobytes() == text
        if number is not None:
            np.testing.assert_equal(cells.numbers[divmod(at, 3)], number)
    assert cells.found.tolist() == found
    numbers = unbox_numbers(rows)
    assert numbers is None if max(found) >= TEXT else np.array_equal(numbers, cells.numbers, equal_nan=True)


def test_dicts_are_read_by_key_and_may_lack_some():
    np.testing.assert_equal(
        unbox([{"a": 1, "b": 2}, {"b": 4, "a": 3}, {"b": 5}]).numbers, [[1, 2], [3, 4], [np.nan, 5]]
    )


@pytest.mark.parametrize(
    "rows", [[[1], [1, 2]], [[1, 2], (1,)], [[1], {"a": 1}], [{"a": 1}, [1]], [{"a": 1}, {"b": 1}], [[1], 1], [{}, {}]]
)
def test_uneven_rows_are_left_to_the_caller(rows):
    assert unbox(rows) is None
    assert unbox_numbers(rows) is None
