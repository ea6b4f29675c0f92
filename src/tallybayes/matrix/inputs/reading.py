"""Whatever users pass as `X`, as a matrix of numbers: arrays, lists, sparse matrices and frames."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.core.inputs.frames import FrameReader, as_numpy, open_frame
from tallybayes.errors import InputError, listed
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import DenseMatrix, Matrix
from tallybayes.matrix.inputs.sparse import SparseMatrix
from tallybayes.matrix.inputs.validation import HOLDS_TIMES, as_array, as_numbers, check_form, numeric

_SMALL_CELLS = 1 << 20  # Converting so few at once costs little memory, and is faster.


def read_matrix(X: Any, owner: str = "the model", n_jobs: int | None = None) -> Matrix:
    """`X` without a copy where its memory allows. Missing and masked cells read as NaN."""
    if type(X) is not np.ndarray:
        if is_sparse(X):
            check_form(X.shape, X.dtype)
            return SparseMatrix.of(X, owner, n_jobs)
        if (frame := open_frame(X)) is not None:
            return frame_matrix(frame, frame_columns(frame), owner)
        if not isinstance(X, np.ma.MaskedArray):
            X = as_array(X) if (numbers := as_numbers(X)) is None else numbers
    check_form(X.shape, X.dtype)
    columns = ColumnNames(X.shape[1])
    if type(X) is not np.ndarray:
        return DenseMatrix(
            X, columns, owner, lambda part: np.where(np.ma.getmaskarray(part), np.nan, numeric(part.data, columns))
        )
    return DenseMatrix(numeric(X, columns), columns, owner)


def frame_columns(frame: FrameReader) -> ColumnNames:
    check_form((frame.rows, len(frame.names)))
    if len(set(frame.names)) < len(frame.names):
        repeated = [name for name, count in Counter(frame.names).items() if count > 1]
        raise InputError(f"The columns of X need a name each, but several are named {listed(repeated)}.")
    return ColumnNames.named(frame.names)


def frame_matrix(frame: FrameReader, columns: ColumnNames, owner: str) -> DenseMatrix:
    """A frame's numbers. Unless they are few or lie in one array, they are converted a block of rows at a time."""
    if (array := frame.array(may_copy=frame.rows * columns.count <= _SMALL_CELLS)) is not None:
        return DenseMatrix(numeric(array, columns), columns, owner)
    column = cache(frame.column)

    def convert(span: range) -> Array:
        rows = slice(span.start, span.stop)
        if frame.holds_numbers:
            return frame.numbers(rows)
        parts = [as_numpy(column(place)[rows]) for place in range(columns.count)]
        if any(part.dtype.kind in "mM" for part in parts):
            raise InputError(HOLDS_TIMES)
        return numeric(np.stack(parts).T, columns)

    return DenseMatrix(range(frame.rows), columns, owner, convert)


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")
