"""pandas, Polars and Arrow frames, by rows, by columns or as a matrix that is converted a block at a time."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.errors import InputError, listed
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import Dense
from tallybayes.matrix.inputs.validation import HOLDS_TIMES, check_form, numeric

_SMALL_CELLS = 1 << 20  # Converting so few at once costs little memory, and is faster.


class Frame(ABC):
    """A slice of it is an array of those rows' numbers."""

    def __init__(self, native: Any, names: list[Any]) -> None:
        check_form((len(native), len(names)))
        if len(set(names)) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise InputError(f"The columns of X need a name each, but several are named {listed(repeated)}.")
        self._native, self.columns = native, ColumnNames.named(names)
        self._is_small = len(native) * len(names) <= _SMALL_CELLS

    def __len__(self) -> int:
        return len(self._native)

    def matrix(self, owner: str) -> Dense:
        array = self._whole()
        return Dense(self, self.columns, owner, np.asarray) if array is None else Dense(array, self.columns, owner)

    @abstractmethod
    def __getitem__(self, rows: slice) -> Array: ...

    @abstractmethod
    def _whole(self) -> Array | None:
        """All the numbers, if they are few or already lie in one array."""

    @property
    @abstractmethod
    def is_numeric(self) -> bool: ...

    @abstractmethod
    def column(self, place: int) -> Any: ...

    @abstractmethod
    def rows(self) -> Any:
        """Each row's cells as Python values."""


def as_frame(X: Any) -> Frame | None:
    """None for anything that is no frame."""
    kind = type(X)
    if not hasattr(kind, "columns"):
        return None
    if hasattr(kind, "collect") or hasattr(kind, "compute"):
        raise InputError("X is a lazy frame. Collect it first, or for Dask use tallybayes.dask.")
    if hasattr(kind, "iloc"):
        return _Pandas(X, X.columns.tolist())
    if hasattr(kind, "column_names"):
        return _Arrow(X, X.schema.names)
    if any(base.__module__.startswith("polars") for base in kind.__mro__):
        return _Polars(X, X.columns)
    return _Arrow(X, list(X.columns)) if hasattr(kind, "__arrow_c_stream__") else None


class _Pandas(Frame):
    def __getitem__(self, rows: slice) -> Array:
        part = self._native.iloc[rows]
        return np.asarray(part.to_numpy(np.float64, na_value=np.nan)) if self.is_numeric else self._converted(part)

    def _whole(self) -> Array | None:
        if not self._is_small:
            head = self._native.head(2)
            if not np.may_share_memory(head.to_numpy(), head.to_numpy()):
                return None
        return self._converted(self._native)

    def _converted(self, part: Any) -> Array:
        array = part.to_numpy()
        return numeric(part.to_numpy(object, na_value=np.nan) if array.dtype == object else array, self.columns)

    @cached_property
    def is_numeric(self) -> bool:
        return all(dtype.kind in "biuf" for dtype in set(self._native.dtypes.tolist()))

    def column(self, place: int) -> Any:
        return self._native.iloc[:, place]

    def rows(self) -> Any:
        return self._native.to_numpy(object).tolist()


class _Arrow(Frame):
    def __getitem__(self, rows: slice) -> Array:
        if self._numbers is None:
            columns = [np.asarray(part) for part in self._table[rows].columns]
            if any(column.dtype.kind in "mM" for column in columns):
                raise InputError(HOLDS_TIMES)
            return numeric(np.column_stack(columns), self.columns)
        batches = filter(len, self._numbers[rows].to_batches())
        parts = [batch.to_tensor(null_to_nan=True, row_major=False).to_numpy() for batch in batches]
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, self.columns.count)), *parts])

    def _whole(self) -> Array | None:
        return self[:] if self._is_small else None

    @cached_property
    def _table(self) -> Any:
        import pyarrow as pa

        return self._native if isinstance(self._native, pa.Table) else pa.table(self._native)

    @cached_property
    def _numbers(self) -> Any:
        """The table in types that Arrow makes a tensor of. None if it holds more than numbers and booleans."""
        import pyarrow as pa

        plain = {pa.bool_(): pa.uint8(), pa.float16(): pa.float32(), pa.null(): pa.float32()}
        kinds = set(self._table.schema.types)
        if not all(kind in plain or _is_number(kind) for kind in kinds):
            return None
        if kinds.isdisjoint(plain):
            return self._table
        return self._table.cast(
            pa.schema((field.name, plain.get(field.type, field.type)) for field in self._table.schema)
        )

    @property
    def is_numeric(self) -> bool:
        return self._numbers is not None

    def column(self, place: int) -> Any:
        return self._table.column(place)

    def rows(self) -> Any:
        return zip(*(column.to_pylist() for column in self._table.columns), strict=True)


class _Polars(_Arrow):
    """Polars' own methods, where they spare the way through Arrow or Arrow lacks a type."""

    def __getitem__(self, rows: slice) -> Array:
        return super().__getitem__(rows) if self._suits_arrow else numeric(self._native[rows].to_numpy(), self.columns)

    @cached_property
    def _suits_arrow(self) -> bool:
        return all(re.fullmatch(r"Boolean|(U?Int|Float)\d\d?", str(dtype)) for dtype in set(self._native.dtypes))

    def _whole(self) -> Array | None:
        # Polars would give them as numbers, each in its own unit of time.
        if any(dtype.is_temporal() for dtype in set(self._native.dtypes)):
            raise InputError(HOLDS_TIMES)
        with suppress(RuntimeError):
            return numeric(self._native.to_numpy(allow_copy=self._is_small), self.columns)
        return None

    @property
    def is_numeric(self) -> bool:
        return all(dtype.is_integer() or dtype.is_float() for dtype in set(self._native.dtypes))

    def column(self, place: int) -> Any:
        return self._native.to_series(place)

    def rows(self) -> Any:
        return self._native.rows()


def _is_number(kind: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
