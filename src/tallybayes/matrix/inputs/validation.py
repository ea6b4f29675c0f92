"""Turning what users pass into a NumPy array of numbers, or saying why it is none."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.errors import InputError, quoted
from tallybayes.jit.unboxing import unbox_numbers
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.schema.missing import is_missing

HOLDS_TIMES = "X holds dates or times. Convert them to numbers, or use TableNB."
_FEW_LISTS = 20


class InputTypeError(InputError, TypeError):
    """A cell is of a type that cannot be used. scikit-learn's callers expect a `TypeError` for that."""


def as_array(X: Any, dtype: Any = None) -> Array:
    try:
        return np.asarray(X, dtype)
    except ValueError as error:
        raise InputError(f"X must have the same number of values in every row: {error}") from None


def as_numbers(X: Any) -> Array | None:
    """Many Python lists of numbers as an array, several times faster than NumPy makes it. None for anything else."""
    return unbox_numbers(X) if type(X) is list and len(X) > _FEW_LISTS else None


def check_form(shape: tuple[int, ...], dtype: Any = None) -> None:
    if len(shape) != 2:
        raise InputError(
            f"Expected 2D array, got {len(shape)}D array instead, of shape {shape}. Reshape your data with "
            "array.reshape(-1, 1) if it has a single feature, or array.reshape(1, -1) if it is a single row."
        )
    if not shape[1]:
        raise InputError(f"Found array with 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if dtype is not None and dtype.kind == "c":
        raise InputError("Complex data not supported: pass the real and imaginary parts as columns of their own.")


def numeric(array: Array, columns: ColumnNames) -> Array:
    """The array itself if it holds numbers, and otherwise its cells as floats."""
    kind = array.dtype.kind
    if kind in "fiu":
        return array
    if kind == "b":
        return array.view(np.uint8)
    check_form(array.shape, array.dtype)
    if kind in "mM":
        raise InputError(HOLDS_TIMES)
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        if kind == "O" and (missing := np.vectorize(_is_marked_missing, [bool])(array)).any():
            return numeric(np.where(missing, np.nan, array), columns)
        for (_, column), value in np.ndenumerate(array):
            try:
                np.float64(value).item()
            except (TypeError, ValueError, OverflowError):
                where = f"Column {columns.spelt(column)} holds {quoted(value)}"
                break
        else:
            where = "A cell holds something else"
        raise (InputTypeError if isinstance(error, TypeError) else InputError)(
            f"X must be numbers ({str(error)[:100]}). {where}. CategoricalNB and TableNB take strings."
        ) from None


def _is_marked_missing(cell: Any) -> bool:
    """Whether a cell is a missing value that NumPy cannot make a float of, such as pandas' NA."""
    return not isinstance(cell, float) and is_missing(cell)
