"""Whatever users pass as `X`, as a matrix of numbers: arrays, lists, sparse matrices and frames."""

from typing import Any

import numpy as np

from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import Dense, Matrix
from tallybayes.matrix.inputs.frames import as_frame
from tallybayes.matrix.inputs.sparse import Sparse
from tallybayes.matrix.inputs.validation import as_array, as_numbers, check_form, numeric


def read_matrix(X: Any, owner: str = "the model", n_jobs: int | None = None) -> Matrix:
    """`X` without a copy where its memory allows. Missing and masked cells read as NaN."""
    if type(X) is not np.ndarray:
        if is_sparse(X):
            check_form(X.shape, X.dtype)
            return Sparse.of(X, owner, n_jobs)
        if (frame := as_frame(X)) is not None:
            return frame.matrix(owner)
        if not isinstance(X, np.ma.MaskedArray):
            X = as_array(X) if (numbers := as_numbers(X)) is None else numbers
    check_form(X.shape, X.dtype)
    columns = ColumnNames(X.shape[1])
    if type(X) is not np.ndarray:
        return Dense(
            X, columns, owner, lambda part: np.where(np.ma.getmaskarray(part), np.nan, numeric(part.data, columns))
        )
    return Dense(numeric(X, columns), columns, owner)


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")
