"""Reading labels of any type, and sample weights, into arrays that kernels can take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Floats
from tallybayes.core.inputs.factorize import as_list, factorize, label_array
from tallybayes.core.inputs.frames import PlainColumn, as_numpy, is_column, open_frame, plain_column
from tallybayes.errors import InputError, quoted
from tallybayes.schema.missing import is_missing

_PLAIN_LABELS = frozenset({str, int, bool, np.str_, np.int64, np.bool_})
_HEAVIEST = 1e90  # With the limit on values, this keeps every weighted sum of squares finite.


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
    if type(y) in (list, np.ndarray) and getattr(y, "ndim", 1) == 1 == len(y) and type(y[0]) in _PLAIN_LABELS:
        # Learning one row at a time.
        values = label_array(y) if type(y) is list else plain_column(y).copy()
        return Labels(values, np.zeros(1, np.int32), read_weights(sample_weight, 1))
    values, codes = factorize(as_column(y))
    listed = as_list(values)
    for code, label in enumerate(listed):
        if is_missing(label):
            row = int(np.argmax(codes == code))
            raise InputError(f"Row {row} has no label: y contains NaN or None. Label that row or leave it out.")
    order = sort_order(listed)
    if order != list(range(len(order))):
        values, codes = values[order], np.argsort(order).astype(np.int32).take(codes)
    return Labels(values, codes, read_weights(sample_weight, len(codes)))


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(
            as_numpy(plain_column(sample_weight)) if is_column(sample_weight) else sample_weight,
            dtype=np.float64,
            order="C",
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows} rows. Pass one weight a row.")
    if rows and not (weights.min() >= 0 and weights.max() <= _HEAVIEST):
        row = int(np.argmin((weights >= 0) & (weights <= _HEAVIEST)))
        raise InputError(
            f"sample_weight is {weights[row]} in row {row}. Weights must be finite and not negative, up to {_HEAVIEST}."
        )
    return weights


def sort_order(labels: list[Any]) -> list[int]:
    """The order of labels: their own where they have one, and otherwise by type and spelling."""
    try:
        return sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        return sorted(range(len(labels)), key=lambda i: (type(labels[i]).__name__, repr(labels[i])))


def as_column(y: Any) -> PlainColumn:
    if isinstance(y, list):
        return y
    if is_column(y):
        return plain_column(y)
    if y is None:
        raise InputError("Learning requires y to be passed, but the target y is None. Pass one label for each row.")
    if isinstance(y, str | bytes | Mapping | set) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise InputError(f"The labels must be a list or a column with one for each row, not {quoted(y)}.")
    if not hasattr(y, "__array__"):
        return list(y)
    if (frame := open_frame(y)) and len(frame.names) == 1:
        return frame.column(0)
    array = y if np.ma.isMaskedArray(y) else np.asarray(y)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"y should be a 1d array with one label for each row, but has shape {array.shape}.")
    return plain_column(array.ravel())
