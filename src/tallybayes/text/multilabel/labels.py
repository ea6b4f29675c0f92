"""Reading each row's set of labels, from lists or from an indicator matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list, label_array
from tallybayes.core.inputs.frames import is_column, open_frame
from tallybayes.core.inputs.labels import Labels, as_column, read_labels, read_weights
from tallybayes.errors import InputError, listed, quoted
from tallybayes.schema.label_lists import labels_in
from tallybayes.schema.missing import is_missing

Form: TypeAlias = Literal["lists", "dense", "sparse"]
FORMS: tuple[Form, ...] = ("lists", "dense", "sparse")

_EVERY_ROW = np.zeros(1, np.int64)


@dataclass(slots=True, kw_only=True)
class LabelSets(Labels):
    """`codes` and `weights` have an entry for each label of each row, in order of row."""

    ends: Ints  # Of each row's entries.
    row_weights: Floats | None = None
    form: Form = "lists"

    @classmethod
    def of(cls, values: Array, rows: Array, codes: Array, count: int, form: Form = "lists") -> "LabelSets":
        """The sets of `count` rows, from pairs of a row and a label, which may repeat and come in any order."""
        pairs = np.sort(rows.astype(np.int64) << 32 | codes)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        ends = np.cumsum(np.bincount(pairs >> 32, minlength=count))
        return cls(values, (pairs & 0xFFFFFFFF).astype(np.int32), ends=ends, form=form)

    def __len__(self) -> int:
        return len(self.ends)

    def rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))

    def weighted(self, row_weights: Floats | None) -> "LabelSets":
        return replace(self, row_weights=row_weights, weights=None if row_weights is None else row_weights[self.rows()])

    def whole_rows(self) -> Labels:
        """Every row, as one class."""
        return Labels(_EVERY_ROW, np.zeros(len(self), np.int32), self.row_weights)

    def matching(self, classes: Classes, loosely: bool) -> "LabelSets":
        """With each label as the class that it spells."""
        matched = classes.matching(Labels(self.values, self.codes), loosely)
        if matched.codes is self.codes:
            return self
        return self.of(matched.values, self.rows(), matched.codes, len(self), self.form).weighted(self.row_weights)

    def take(self, places: Ints) -> "LabelSets":
        """The labels of some rows, without their weights."""
        sizes = self.ends[places] - np.where(places > 0, self.ends[places - 1], 0)
        ends = np.cumsum(sizes)
        used, codes = np.unique(
            self.codes[np.repeat(self.ends[places] - ends, sizes) + np.arange(sizes.sum())], return_inverse=True
        )
        return LabelSets(self.values[used], codes.astype(np.int32), ends=ends)

    @classmethod
    def joined(cls, parts: list["LabelSets"]) -> "LabelSets":
        """The labels of all the parts' rows, without their weights."""
        every = read_labels([label for part in parts for label in as_list(part.values)])
        firsts = np.cumsum([0, *(len(part.values) for part in parts)])
        codes = np.concatenate([part.codes + first for part, first in zip(parts, firsts, strict=False)])
        sizes = np.concatenate([np.diff(part.ends, prepend=0) for part in parts])
        return cls.of(every.values, np.repeat(np.arange(len(sizes)), sizes), every.codes[codes], len(sizes))

    @classmethod
    def stacked(cls, parts: list["LabelSets"], values: Array) -> "LabelSets":
        """`joined` for parts that all have these `values`."""
        codes = np.concatenate([np.zeros(0, np.int32), *(part.codes for part in parts)])
        sizes = np.concatenate([np.zeros(0, np.int64), *(np.diff(part.ends, prepend=0) for part in parts)])
        return cls(values, codes, ends=np.cumsum(sizes))

    def in_form(self, form: Form) -> Any:
        """As a list of labels for each row, or as a matrix of 0 and 1."""
        shape = len(self), len(self.values)
        if form == "sparse":
            from scipy.sparse import csr_array

            return csr_array((np.ones(len(self.codes), np.int64), (self.rows(), self.codes)), shape)
        if form == "dense":
            matrix = np.zeros(shape, np.int64)
            matrix[self.rows(), self.codes] = 1
            return matrix
        return self.split(np.fromiter(as_list(self.values), object, len(self.values))[self.codes].tolist())

    def split(self, entries: list[Any]) -> list[list[Any]]:
        """A value for each entry, as a list for each row."""
        return [entries[start:stop] for start, stop in pairwise([0, *self.ends.tolist()])]


def read_label_sets(
    y: Any, columns: Array | None = None, prefer_lists: bool = False, separator: str | None = None
) -> LabelSets:
    """Lists of labels, or a matrix of 0 and 1 whose `columns`, unless they have names, are these labels.

    Equally long lists of nothing but 0 and 1 are a matrix too, unless lists are preferred. A string in place
    of a list is read as a file's cell is, with the `separator` if there is one.
    """
    if hasattr(y, "tocoo"):
        entries = y.tocsr().tocoo()
        return _from_matrix(entries.row, entries.col, entries.data, y.shape, columns, "sparse")
    if not is_column(y) and (frame := open_frame(y)) is not None:
        if not frame.holds_numbers:
            if len(frame.names) == 1:
                return _from_lists(frame.column(0), separator)
            raise InputError(f"y has the columns {listed(frame.names)}. Each must hold 0 or 1 for one label.")
        if len(set(frame.names)) < len(frame.names):
            raise InputError("Two columns of y have the same name. Each must be one label.")
        return _from_array(frame.numbers(slice(None)), label_array(list(frame.names)))
    if isinstance(y, np.ndarray) and y.ndim == 2:
        return _from_array(np.asarray(y), columns) if y.dtype.kind in "biuf" else _from_lists(y.tolist())
    column = as_column(y)
    if isinstance(column, list) and not prefer_lists and _is_matrix(column):
        return _from_array(np.array(column), columns)
    return _from_lists(column, separator)


def read_row_weights(labels: LabelSets, rows: int, sample_weight: Any) -> Floats | None:
    """The weights of this many rows, each of which must have its set of labels."""
    labels.whole_rows().check_rows(rows)
    return read_weights(sample_weight, rows)


def _is_matrix(rows: list[Any]) -> bool:
    width = len(rows[0]) if rows and isinstance(rows[0], list | tuple | np.ndarray) else 0
    return width > 1 and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == width and all(map((0, 1).__contains__, row))
        for row in rows
    )


def _from_array(matrix: Array, columns: Array | None) -> LabelSets:
    rows, codes = np.nonzero(matrix)
    return _from_matrix(rows, codes, matrix[rows, codes], matrix.shape, columns, "dense")


def _from_matrix(
    rows: Array, codes: Array, cells: Array, shape: tuple[int, ...], columns: Array | None, form: Form
) -> LabelSets:
    if len(odd := np.flatnonzero((cells != 0) & (cells != 1))):
        raise InputError(
            f"y is a matrix, so it must hold only 0 and 1, but row {rows[odd[0]]} has {cells[odd[0]]}. "
            "If its cells are labels, pass a list of lists."
        )
    if columns is not None and len(columns) != shape[1]:
        raise InputError(f"y has {shape[1]:,} columns, but the model has {len(columns):,} labels.")
    values = np.arange(shape[1]) if columns is None else columns
    return LabelSets.of(values, rows[cells == 1], codes[cells == 1], shape[0], form)


def _from_lists(column: Any, separator: str | None = None) -> LabelSets:
    sizes, flat = _flattened(column, separator)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    try:
        labels = read_labels(flat)
    except InputError:
        for row, label in zip(rows, flat if isinstance(flat, list) else flat.to_pylist(), strict=True):
            if is_missing(label):
                raise InputError(f"Row {row} has None or NaN among its labels. For no labels, pass [].") from None
        raise
    return LabelSets.of(labels.values, rows, labels.codes, len(sizes))


def _flattened(column: Any, separator: str | None) -> tuple[Array, Any]:
    """How many labels each row has, and all of them in one column."""
    if hasattr(column, "to_pylist"):
        import pyarrow as pa
        import pyarrow.compute as pc

        if not column.null_count and (pa.types.is_list(column.type) or pa.types.is_large_list(column.type)):
            return pc.list_value_length(column).to_numpy(), pc.list_flatten(column)
        column = column.to_pylist()
    rows = column if isinstance(column, list) else as_list(column)
    if not {*map(type, rows)} <= {list, tuple, set, frozenset}:
        rows = [labels_in(row, separator) if isinstance(row, str) else _as_several(row) for row in rows]
    return np.fromiter(map(len, rows), np.int64, len(rows)), list(chain.from_iterable(rows))


def _as_several(labels: Any) -> list[Any]:
    if isinstance(labels, np.ndarray):
        return as_list(labels.ravel())
    if isinstance(labels, Mapping):
        raise InputError(f"A row's labels must be a list, not {quoted(labels)}.")
    return list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str | bytes) else [labels]
