"""Whatever users pass as `X`, as a matrix of numbers: arrays, lists, sparse matrices and frames."""

from typing import Any

import numpy as np

from tallybayes.core.errors import InputError, quoted
from tallybayes.core.types import Array
from tallybayes.core.unboxing import unbox_numbers
from tallybayes.matrix.columns import Columns
from tallybayes.matrix.rows import Dense, Matrix
from tallybayes.matrix.sparse import Sparse

_FEW_LISTS = 20
_SMALL_FRAME_CELLS = 1 << 20


class InputTypeError(InputError, TypeError):
    """A cell is of a type that cannot be used. scikit-learn's callers expect a `TypeError` for that."""


def read_matrix(X: Any, owner: str = "the model") -> Matrix:
    """`X` without a copy where its memory allows. Missing and masked cells read as NaN."""
    if type(X) is not np.ndarray:
        if is_sparse(X):
            check_form(X.shape, X.dtype)
            return Sparse.of(X, owner)
        if (frame := as_frame(X)) is not None:
            return _read_frame(frame, owner)
        if not isinstance(X, np.ma.MaskedArray):
            X = as_array(X) if (numbers := as_numbers(X)) is None else numbers
    check_form(X.shape, X.dtype)
    columns = Columns(X.shape[1])
    if type(X) is not np.ndarray:
        return Dense(X, columns, owner, lambda part: np.where(np.ma.getmaskarray(part), np.nan, _numbers(part.data)))
    return Dense(_numbers(X, columns), columns, owner)


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")


def as_frame(X: Any) -> Any:
    """A pandas, Polars or Arrow table as a narwhals frame. None for anything else."""
    if not hasattr(type(X), "columns"):
        return None
    import narwhals as nw

    if type(X).__name__ == "RecordBatch":
        import pyarrow as pa

        X = pa.Table.from_batches([X])
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"The columns of X need a name each. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise InputError("X is a lazy frame. Collect it first, or for Dask use tallybayes.dask.")
    return frame if isinstance(frame, nw.DataFrame) else None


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


def _read_frame(frame: Any, owner: str) -> Dense:
    check_form(frame.shape)
    columns, native = Columns.named(frame.columns), frame.to_native()
    is_pandas = frame.implementation.is_pandas_like()

    def convert(part: Any) -> Array:
        array = part.to_numpy()
        check_form(array.shape, array.dtype)
        if is_pandas and array.dtype == object:
            array = part.to_numpy(object, na_value=np.nan)
        return _numbers(array, columns)

    source = native if is_pandas else frame
    if len(frame) * columns.count <= _SMALL_FRAME_CELLS or _is_one_array(source):
        return Dense(convert(source), columns, owner)
    if is_pandas and all(dtype.kind in "biuf" for dtype in native.dtypes):
        return Dense(_ByPosition(native), columns, owner, lambda part: part.to_numpy(np.float64, na_value=np.nan))
    return Dense(_ByPosition(native) if is_pandas else frame, columns, owner, convert)


def _is_one_array(frame: Any) -> bool:
    head = frame.head(2)
    return bool(np.may_share_memory(head.to_numpy(), head.to_numpy()))


class _ByPosition:
    """A pandas frame whose slices go by position, whatever its index."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return len(self._frame)

    def __getitem__(self, rows: slice) -> Any:
        return self._frame.iloc[rows]


def _numbers(array: Array, columns: Columns | None = None) -> Array:
    kind = array.dtype.kind
    if kind in "fiu":
        return array
    if kind == "b":
        return array.view(np.uint8)
    if kind in "mM":
        raise InputError("X holds dates or times. Convert them to numbers, or use TableNB.")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        columns = columns or Columns(array.shape[1])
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
