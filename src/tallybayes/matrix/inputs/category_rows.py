"""Rows of categories: numbers, strings or anything hashable."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from tallybayes.arrays import Codes
from tallybayes.core.inputs.factorize import as_list, factorize
from tallybayes.core.inputs.frames import open_frame, plain_column
from tallybayes.errors import InputError
from tallybayes.matrix.inputs.blocks import COUNTS, LARGEST
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.inputs.reading import frame_columns, frame_matrix, is_sparse, read_matrix
from tallybayes.matrix.inputs.validation import InputTypeError, as_array, as_numbers, check_form
from tallybayes.schema.missing import is_missing

CODES = 1000
"""Whole numbers from 0 up to this are codes: they stand for all the categories below them too."""


class CategoryRows:
    """Rows that can be read a column at a time, and also as a matrix of `numbers` if they hold nothing else."""

    __slots__ = ("_column", "_rows", "columns", "match", "numbers", "owner", "rows")

    def __init__(self, X: Any, owner: str = "the model") -> None:
        self.owner = owner
        self.match: Callable[[int, Any], Any] | None = None  # From a column and a value to the model's own value.
        self._column: Callable[[int], Any]
        self._rows: Callable[[], Any]
        if type(X) is not np.ndarray:
            if is_sparse(X):
                raise InputTypeError(f"Sparse data was passed, but {owner} needs dense data. Use X.toarray().")
            if (frame := open_frame(X)) is not None:
                self.rows, self.columns = frame.rows, frame_columns(frame)
                self._column, self._rows = frame.column, frame.cells
                self.numbers: Matrix | None = frame_matrix(frame, self.columns, owner) if frame.holds_numbers else None
                return
            X = X if isinstance(X, np.ma.MaskedArray) else _typed(X)
        check_form(X.shape, X.dtype)
        self.numbers = read_matrix(X, owner) if X.dtype.kind in "biuf" else None
        self.rows, self.columns = len(X), ColumnNames(X.shape[1])
        self._column = lambda column: plain_column(X[:, column])
        self._rows = lambda: X if X.dtype.kind in "mM" else X.tolist()

    def __len__(self) -> int:
        return self.rows

    def distinct(self, column: int) -> tuple[list[Any], Codes]:
        """A column's values, with None for those that are missing, and each row's place among them."""
        try:
            values, codes = factorize(self._column(column))
        except InputError:
            raise self._not_a_category(column) from None
        return [self._value(value, column, codes, code) for code, value in enumerate(as_list(values))], codes

    def cells(self) -> list[list[Any]]:
        """Every row as a list, with None for a missing value. For few rows."""
        return [
            [self._value(value, column, None, row) for column, value in enumerate(values)]
            for row, values in enumerate(self._rows())
        ]

    def check(self, start: int, stop: int) -> None:
        """Refuse these rows of `numbers` if one is infinite, or whole and negative."""
        assert self.numbers is not None
        part = self.numbers.floats(start, stop)
        for row, column in np.argwhere((abs(part) > LARGEST) | ((part < 0) & (part == np.floor(part))))[:1]:
            self.numbers.refuse(part[row, column], start + row, column, COUNTS)

    def _value(self, value: Any, column: int, codes: Codes | None, place: int) -> Any:
        value = self._checked(value, column, codes, place)
        return value if self.match is None or value is None else self.match(column, value)

    def _checked(self, value: Any, column: int, codes: Codes | None, place: int) -> Any:
        """A value in its one spelling: 2.0 is 2, and True is 1. `place` is its code among `codes`, or its row."""
        if type(value) is str or (type(value) is int and 0 <= value < CODES):
            return value
        if type(value) is float and 0 <= value < CODES:
            return int(value) if value.is_integer() else value
        if getattr(value, "__hash__", None) is None:
            raise self._not_a_category(column)
        if is_missing(value):
            return None
        if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
            value = value.item()
        if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
            value = int(value)
        if type(value) in (int, float, bool):
            is_whole = value % 1 == 0
            if self.numbers is not None and (abs(value) > LARGEST or (is_whole and value < 0)):
                row = place if codes is None else int(np.argmax(codes == place))
                self.numbers.refuse(value, row, column, COUNTS)
            return int(value) if is_whole else value
        return value

    def _not_a_category(self, column: int) -> InputError:
        return InputTypeError(
            f"Column {self.columns.spelt(column)} holds a list, a dict or the like. "
            "As a category, an argument must be a string or a number, or else hashable."
        )


def code_of(value: Any) -> int:
    """A checked value as a code, or -1 if it is none."""
    return value if type(value) is int and 0 <= value < CODES else -1


def _typed(X: Any) -> Any:
    """An array of `X` in which, unlike in NumPy's, a number stays what it is beside a string or a fraction."""
    if (numbers := as_numbers(X)) is not None and not np.isnan(numbers).any():  # A NaN may have been a None.
        return numbers
    try:
        array = as_array(X)
    except InputError:  # A cell may be a tuple, which NumPy takes for another dimension.
        if (array := as_array(X, object)).ndim != 2:
            raise
    is_altered = array.dtype.kind in "SU" or (
        array.dtype.kind == "f" and (abs(array[np.isfinite(array)]) >= 2.0**53).any()
    )
    return as_array(X, object) if is_altered and isinstance(X, list | tuple) else array
