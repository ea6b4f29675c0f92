"""The one adapter for data frames and their columns, whatever library they come from.

Narwhals recognises the library, and turns the frames of any that it knows into Arrow. pandas and Polars are read by
their own methods, since wrapping a frame costs several times as much as a prediction (`benchmarks/frames.py`).
Lists and NumPy arrays load neither Narwhals nor PyArrow.
"""

import sys
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from tallybayes.arrays import Array
from tallybayes.errors import InputError

PlainColumn: TypeAlias = Any
"""A list, a flat NumPy array in the machine's byte order, or a chunked Arrow array of a type that Arrow computes on."""

_EVERY_ROW = slice(None)
_POLARS_NUMBERS = {"Boolean", *(f"{name}{bits}" for name in ("Int", "UInt", "Float") for bits in (8, 16, 32, 64))}


class FrameReader:
    """Reads an Arrow table. Subclasses read the frames of other libraries."""

    def __init__(self, native: Any, names: list[Any]) -> None:
        self._native, self.names, self.rows = native, names, len(native)

    def column(self, place: int) -> PlainColumn:
        return _plain_arrow(self._native.column(place))

    def cells(self) -> Any:
        """Each row's cells as Python values. For few rows."""
        return zip(*(column.to_pylist() for column in self._native.columns), strict=True)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether every column is of plain integers, floats or booleans, so that `numbers` can be called."""
        import pyarrow as pa

        kinds = set(self._native.schema.types) - {pa.bool_(), pa.float32(), pa.float64()}
        return all(map(pa.types.is_integer, kinds))

    def numbers(self, rows: slice) -> Array:
        """Some rows as an array, with NaN for a missing cell."""
        import pyarrow as pa

        part = self._native[rows]
        if pa.bool_() in (kinds := part.schema.types):
            part = part.cast(
                pa.schema(zip(self.names, [pa.uint8() if kind == pa.bool_() else kind for kind in kinds], strict=True))
            )
        parts = [
            batch.to_tensor(null_to_nan=True, row_major=False).to_numpy() for batch in part.to_batches() if len(batch)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, len(self.names))), *parts])

    def array(self, may_copy: bool) -> Array | None:
        """All the rows, if they are numbers that lie in one array already or may be copied into one."""
        return self.numbers(_EVERY_ROW) if may_copy and self.holds_numbers else None


class _PandasReader(FrameReader):
    @cached_property
    def _series(self) -> list[Any]:
        return [series for _, series in self._native.items()]

    def column(self, place: int) -> PlainColumn:
        return _plain_pandas(self._series[place])

    def cells(self) -> Any:
        return self._native.to_numpy(object).tolist()

    @cached_property
    def holds_numbers(self) -> bool:
        return all(dtype.kind in "biuf" for dtype in set(self._native.dtypes.tolist()))

    def numbers(self, rows: slice) -> Array:
        return np.asarray(self._native.iloc[rows].to_numpy(np.float64, na_value=np.nan))

    def array(self, may_copy: bool) -> Array | None:
        # Asking for the types takes far longer than converting a few rows and looking at the result.
        head = self._native if self.rows <= 64 else self._native.head(2)
        if (array := head.to_numpy()).dtype.kind in "biuf":
            if head is self._native:
                return np.asarray(array)
            if np.may_share_memory(array, head.to_numpy()):
                return np.asarray(self._native.to_numpy())
        return super().array(may_copy)


class _PolarsReader(FrameReader):
    def column(self, place: int) -> PlainColumn:
        return _plain_polars(self._native.to_series(place))

    def cells(self) -> Any:
        return self._native.rows()

    @cached_property
    def holds_numbers(self) -> bool:
        kinds = set(map(type, self._native.dtypes))
        return all(kind.__name__ in _POLARS_NUMBERS for kind in kinds)

    def numbers(self, rows: slice) -> Array:
        array: Array = (self._native if rows == _EVERY_ROW else self._native[rows]).to_numpy()
        return array.astype(np.float64) if array.dtype == object else array  # Booleans with nulls come as objects.

    def array(self, may_copy: bool) -> Array | None:
        if not may_copy and self.holds_numbers:
            with suppress(RuntimeError):
                return np.asarray(self._native.to_numpy(allow_copy=False))
        return super().array(may_copy)


def open_frame(X: Any) -> FrameReader | None:
    """A reader of a data frame. None for anything that is no frame."""
    kind = type(X)
    if not hasattr(kind, "columns"):
        return None
    if (pa := sys.modules.get("pyarrow")) and isinstance(X, pa.Table | pa.RecordBatch):
        return FrameReader(X if isinstance(X, pa.Table) else pa.Table.from_batches([X]), X.schema.names)
    if hasattr(kind, "collect") or hasattr(kind, "compute"):
        raise InputError("X is a lazy frame. Collect it first, or for Dask use tallybayes.dask.")
    import narwhals.stable.v2 as nw

    X = nw.to_native(X, pass_through=True)
    if nw.dependencies.is_pandas_dataframe(X):
        return _PandasReader(X, X.columns.tolist())
    if nw.dependencies.is_polars_dataframe(X):
        return _PolarsReader(X, X.columns)
    frame: Any = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return open_frame(frame.to_arrow())
    import pyarrow

    return open_frame(pyarrow.table(X)) if hasattr(kind, "__arrow_c_stream__") else None


def is_column(cells: Any) -> bool:
    """Whether this is an array or a column, of any library, with one dimension."""
    if hasattr(cells, "shape"):
        return len(cells.shape) == 1
    is_arrow = hasattr(cells, "__arrow_c_array__") or hasattr(cells, "__arrow_c_stream__")
    return is_arrow and not hasattr(cells, "schema")


def plain_column(cells: Any) -> PlainColumn:
    """What `is_column` accepts, in one of the three forms that the rest of the package reads."""
    if isinstance(cells, np.ndarray):
        return _plain_numpy(cells)
    if (pa := sys.modules.get("pyarrow")) and isinstance(cells, pa.Array | pa.ChunkedArray):
        return _plain_arrow(cells)
    import narwhals.stable.v2 as nw

    cells = nw.to_native(cells, pass_through=True)
    if nw.dependencies.is_polars_series(cells):
        return _plain_polars(cells)
    if (pd := nw.dependencies.get_pandas()) and isinstance(
        cells, pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    ):
        return _plain_pandas(cells)
    if hasattr(cells, "__arrow_c_array__") or hasattr(cells, "__arrow_c_stream__"):
        return _plain_arrow(cells)
    return _plain_numpy(np.asarray(cells))


def as_numpy(column: PlainColumn) -> Array:
    """A column as an array: of floats with NaN for a null if Arrow holds numbers, and of objects for a list."""
    if isinstance(column, np.ndarray):
        return column
    if not isinstance(column, list):
        import pyarrow as pa

        from tallybayes.schema.arrow import to_numpy

        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return to_numpy(column.cast(kind), np.float64)
        if pa.types.is_temporal(kind):
            return np.asarray(column.cast(kind))
        column = column.to_pylist()
    return np.fromiter(column, object, len(column))


def _plain_numpy(array: Array) -> PlainColumn:
    if np.ma.is_masked(array):
        return [
            None if hidden else cell
            for cell, hidden in zip(array.astype(object).data, np.ma.getmaskarray(array), strict=True)
        ]
    if array.dtype == np.longdouble:
        return np.asarray(array, np.float64)
    return np.asarray(array, None if array.dtype.isnative else array.dtype.newbyteorder("="))


def _plain_pandas(series: Any) -> PlainColumn:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) or dtype.name.startswith("Sparse"):
        return _plain_numpy(np.asarray(series))
    import pyarrow as pa

    # Arrow would hold intervals and periods as bare numbers, which a single row's cell would not match.
    if not getattr(dtype, "categories", series).dtype.name.startswith(("interval", "period")):
        with suppress(pa.ArrowException, TypeError, OverflowError):
            return _plain_arrow(pa.array(getattr(series, "array", series), from_pandas=True))
    return list(series)


def _plain_polars(series: Any) -> PlainColumn:
    import pyarrow as pa

    # Arrow is handed the addresses of objects, and has no integers of 128 bits.
    if not series.dtype.is_object():
        with suppress(pa.ArrowInvalid):
            return _plain_arrow(series)
    return series.to_list()


def _plain_arrow(cells: Any) -> PlainColumn:
    import pyarrow as pa

    column = (
        cells
        if isinstance(cells, pa.ChunkedArray)
        else pa.chunked_array([cells] if isinstance(cells, pa.Array) else cells)
    )
    if column.num_chunks != 1 or not len(column):  # An empty slice keeps offsets that lie outside its data.
        column = pa.chunked_array([chunk for chunk in column.chunks if len(chunk)] or [pa.nulls(0, column.type)])
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if isinstance(kind, pa.BaseExtensionType | pa.RunEndEncodedType | pa.Decimal32Type | pa.Decimal64Type):
        return column.to_pylist()
    return column.cast(kind).cast(pa.float32()) if pa.types.is_float16(kind) else column
