"""Reading labels of any type, and sample weights, into arrays that kernels can take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.core.errors import InputError, quoted
from tallybayes.core.types import Array, Codes, Floats

_DTYPES: dict[type, Any] = {bool: np.bool_, int: np.int64, float: np.float64}
_SHORT_LABEL = 64


@dataclass(slots=True)
class Labels:
    """A batch's distinct labels in sorted order, each row's place among them, and each row's weight if it has one."""

    values: Array
    codes: Codes
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def check_rows(self, rows: int) -> None:
        if rows != len(self.codes):
            raise InputError(
                f"There are {rows} rows but {len(self.codes)} labels (inconsistent numbers of samples). "
                "Pass one label for each row."
            )


def read_labels(y: Any, sample_weight: Any = None) -> Labels:
    """Labels from a list, an iterable, an array, or a pandas, Polars or Arrow column."""
    values, codes = _distinct(_column(y))
    listed = as_list(values)
    for code, label in enumerate(listed):
        if _is_missing(label):
            row = int(np.argmax(codes == code))
            raise InputError(f"Row {row} has no label: y contains NaN or None. Label that row or leave it out.")
    order = sort_order(listed)
    if order != list(range(len(order))):
        values, codes = values[order], np.argsort(order).astype(np.int32)[codes]
    return Labels(values, codes, read_weights(sample_weight, len(codes)))


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows} rows. Pass one weight a row.")
    if rows and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise InputError(f"sample_weight is {weights[row]} in row {row}. Weights must be finite and not negative.")
    return weights


def label_array(labels: list[Any]) -> Array:
    """Labels as an array that keeps their type: NumPy's own where they share one, and otherwise objects."""
    kinds = set(map(type, labels))
    if len(kinds) == 1:
        kind = kinds.pop()
        if issubclass(kind, np.generic) or (kind is str and all(map(_fits_fixed_width, labels))):
            return np.array(labels)
        if kind in _DTYPES and (kind is not int or all(abs(label) < 2**63 for label in labels)):
            return np.array(labels, dtype=_DTYPES[kind])
    return np.fromiter(labels, dtype=object, count=len(labels))


def as_list(values: Array) -> list[Any]:
    """Labels as hashable Python values. `tolist` alone would turn nanosecond times into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def sort_order(labels: list[Any]) -> list[int]:
    """The order of labels: their own where they have one, and otherwise by type and spelling."""
    try:
        return sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        return sorted(range(len(labels)), key=lambda i: (type(labels[i]).__name__, repr(labels[i])))


def _fits_fixed_width(label: str) -> bool:
    return len(label) <= _SHORT_LABEL and not label.endswith("\0")


def _column(y: Any) -> Any:
    """`y` as a list, a flat NumPy array or a chunked Arrow array."""
    if isinstance(y, list):
        return y
    if y is None:
        raise InputError("Learning requires y to be passed, but the target y is None. Pass one label for each row.")
    if isinstance(y, str | bytes | Mapping | set) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise InputError(f"The labels must be a list or a column with one for each row, not {quoted(y)}.")
    if not hasattr(y, "__array__"):
        return list(y)
    typed = isinstance(getattr(y, "dtype", None), np.dtype)
    is_arrow = hasattr(y, "__arrow_c_stream__") or hasattr(y, "__arrow_c_array__")
    if is_arrow and not typed and len(getattr(y, "shape", ())) < 2:
        import pyarrow as pa

        return pa.chunked_array([y] if isinstance(y, pa.Array) else y)
    array = np.asarray(y.astype(object).filled(np.nan) if np.ma.is_masked(y) else y)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"y should be a 1d array with one label for each row, but has shape {array.shape}.")
    return array.ravel()


def _distinct(column: Any) -> tuple[Array, Codes]:
    """A column's distinct values in any order, and each row's place among them."""
    if isinstance(column, list):
        values, codes = _distinct_objects(column)
        return label_array(values), codes
    if not isinstance(column, np.ndarray):
        return _distinct_arrow(column)
    if column.dtype.kind in "iub" and len(column) > 64:
        low, high = int(column.min()), int(column.max())
        if high - low < 1 << 16 and high < 1 << 62:
            offsets = column.astype(np.intp, copy=False) - low
            seen = np.bincount(offsets) > 0
            return (np.flatnonzero(seen) + low).astype(column.dtype), (np.cumsum(seen, dtype=np.int32) - 1)[offsets]
    values, codes = _distinct_objects(as_list(column))
    return np.fromiter(values, dtype=column.dtype, count=len(values)), codes


def _distinct_objects(column: list[Any]) -> tuple[list[Any], Codes]:
    try:
        places = {label: place for place, label in enumerate(dict.fromkeys(column))}
    except TypeError as error:
        raise InputError(f"Each row takes one label, such as a string or a number ({error}).") from None
    return list(places), np.fromiter(map(places.__getitem__, column), dtype=np.int32, count=len(column))


def _distinct_arrow(column: Any) -> tuple[Array, Codes]:
    import pyarrow as pa

    if pa.types.is_nested(column.type) or pa.types.is_null(column.type) or column.null_count or not len(column):
        return _distinct(column.to_pylist())
    encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
    codes = np.from_dlpack(encoded.indices).astype(np.int32)
    # A categorical column may declare labels that no row has.
    used = np.bincount(codes, minlength=len(encoded.dictionary)) > 0
    values, places = _distinct_objects(
        [v for v, kept in zip(encoded.dictionary.to_pylist(), used, strict=True) if kept]
    )
    return label_array(values), codes if len(values) == len(used) else places[np.cumsum(used) - 1][codes]


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA
        return True
