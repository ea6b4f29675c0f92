"""Sparse rows. Each block is checked just before a kernel reads it, while it is in the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints
from tallybayes.errors import InputError
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index
from tallybayes.jit.simd import LANES, load_some
from tallybayes.matrix.inputs.blocks import (
    COUNTS,
    FOUND_CORRUPT,
    FOUND_MISSING,
    FOUND_REFUSED,
    FOUND_UNSORTED,
    VALUE,
    CellTransform,
    SparseBlock,
    empty_range,
    range_flags,
    widened_range,
)
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import KERNEL_TYPES, Matrix, ScanKernels
from tallybayes.matrix.inputs.transposing import csc_to_csr

_BLOCK_ENTRIES = 1 << 18
_NARROW_SHARE = 16
_CORRUPT = "The sparse matrix is corrupt: its indices lie outside its shape or its data. Build it again."


class SparseMatrix(Matrix):
    """The three arrays of a CSR matrix, which are never changed. An entry stored twice counts as the sum of both."""

    __slots__ = ("bounds", "indices", "values")

    def __init__(self, values: Array, indices: Array, bounds: Array, columns: ColumnNames, owner: str) -> None:
        super().__init__(len(bounds) - 1, columns, len(values), owner)
        self.values, self.indices, self.bounds = values, indices, bounds

    @classmethod
    def of(cls, matrix: Any, owner: str, n_jobs: int | None = None) -> "SparseMatrix":
        """The rows of a SciPy sparse matrix or array."""
        rows, width = matrix.shape
        if matrix.format == "csc":  # It is checked first, since SciPy's conversion trusts the indices too.
            by_columns, found = cls.of(matrix.T, owner)._block(0, width, 0, CellTransform(VALUE))
            if not found & FOUND_UNSORTED:
                return cls(*csc_to_csr(by_columns, rows, n_jobs), ColumnNames(int(width)), owner)
        csr = matrix if matrix.format == "csr" else matrix.tocsr()
        values, indices, bounds = csr.data, csr.indices, csr.indptr
        if len(bounds) != rows + 1 or len(values) != len(indices) or not indices.dtype.kind == bounds.dtype.kind == "i":
            raise InputError(_CORRUPT)
        return cls(values, indices, bounds, ColumnNames(int(width)), owner)

    def scan(self, kernels: ScanKernels, transform: CellTransform, start: int, stop: int, *arguments: Any) -> bool:
        missing, height = False, max(1, _BLOCK_ENTRIES * self.rows // max(self.size, 1))
        for top in range(start, stop, height):
            block, found = self._checked(top, min(top + height, stop), top - start, transform)
            kernels.sparse(block, transform, *arguments)
            missing |= bool(found & FOUND_MISSING)
        return missing

    def floats(self, start: int, stop: int, columns: Ints | None = None) -> Floats:
        part = self._as_scipy(self._block(start, stop, 0, CellTransform(VALUE))[0])
        dense: Floats = (part if columns is None else part[:, columns]).toarray()
        return dense

    def row_sums(self, function: Callable[[Floats], Floats], start: int, stop: int) -> Floats:
        part = self._as_scipy(self._block(start, stop, 0, CellTransform(VALUE))[0])
        part.sum_duplicates()
        part.data = np.nan_to_num(function(part.data))
        return np.asarray(part.sum(axis=1))

    def narrowed(self, transform: CellTransform) -> tuple[Ints | None, Matrix]:
        if self.size * _NARROW_SHARE >= self.columns.count or not self.size:
            return None, self
        (values, columns, bounds, _), found = self._checked(0, self.rows, 0, transform)
        if not len(columns):
            return None, self
        if found & FOUND_UNSORTED or self.rows > 1:
            used, places = np.unique(columns, return_inverse=True)
        else:
            used, places = columns, np.arange(len(columns))
        block = SparseBlock(values, _read_only(places.astype(columns.dtype)), bounds, 0)
        return used.astype(np.int64), _CheckedSparseMatrix(block, found, ColumnNames(len(used)), self.owner)

    def _checked(self, start: int, stop: int, first: int, transform: CellTransform) -> tuple[SparseBlock, int]:
        """A block of rows and its `FOUND_` flags, with duplicates summed if need be. Refuses bad values."""
        block, found = self._block(start, stop, first, transform)
        # Only plain sums come out right when an entry is stored in two parts.
        if found & FOUND_UNSORTED and (found != FOUND_UNSORTED or transform != COUNTS) and self._has_repeats(block):
            block = self._sum_duplicates(block)
            found = _inspect(block, transform, self.columns.count)
        if found & FOUND_REFUSED:
            values = block.values.astype(np.float64)
            entry = int(np.argmax((values < transform.least) | (values > transform.most)))
            row = start + int(np.searchsorted(block.bounds - block.bounds[0], entry, "right")) - 1
            self.refuse(values[entry], row, block.columns[entry], transform)
        return block, found

    def _block(self, start: int, stop: int, first: int, transform: CellTransform) -> tuple[SparseBlock, int]:
        """A block of rows and its `FOUND_` flags. Refuses indices that lie outside the matrix."""
        bounds = self.bounds[start : stop + 1]
        low, high = bounds.item(0), bounds.item(-1)
        if not 0 <= low <= high <= self.size:
            raise InputError(_CORRUPT)
        values = self.values[low:high]
        values = values if values.dtype in KERNEL_TYPES else values.astype(np.float64)
        block = SparseBlock(_read_only(values), _read_only(self.indices[low:high]), _read_only(bounds), first)
        found = _inspect(block, transform, self.columns.count)
        if found & FOUND_CORRUPT:
            raise InputError(_CORRUPT)
        return block, found

    def _has_repeats(self, block: SparseBlock) -> bool:
        return _has_repeats(block, np.zeros(self.columns.count, np.int32))

    def _as_scipy(self, block: SparseBlock) -> Any:
        from scipy.sparse import csr_array

        parts = block.values.astype(np.float64), block.columns.copy(), block.bounds - block.bounds[0]
        return csr_array(parts, shape=(len(block.bounds) - 1, self.columns.count))

    def _sum_duplicates(self, block: SparseBlock) -> SparseBlock:
        copy = self._as_scipy(block)
        copy.sum_duplicates()
        return SparseBlock(_read_only(copy.data), _read_only(copy.indices), _read_only(copy.indptr), block.first)


class _CheckedSparseMatrix(SparseMatrix):
    """A small sparse matrix whose indices and values have been validated already."""

    __slots__ = ("_found", "_whole")

    def __init__(self, block: SparseBlock, found: int, columns: ColumnNames, owner: str) -> None:
        super().__init__(block.values, block.columns, block.bounds - block.bounds[0], columns, owner)
        self._whole, self._found = block, found

    def _checked(self, start: int, stop: int, first: int, transform: CellTransform) -> tuple[SparseBlock, int]:
        return (
            (self._whole, self._found) if stop - start == self.rows else super()._checked(start, stop, first, transform)
        )


def _read_only(view: Array) -> Array:
    """A contiguous, read-only view, so that Numba compiles one version whatever the caller's flags."""
    view = np.ascontiguousarray(view)
    view.setflags(write=False)
    return view


@kernel
def _inspect(block: SparseBlock, transform: CellTransform, width: int) -> int:
    """The `FOUND_` flags of a block: whether it is corrupt or unsorted, and has missing or refused values."""
    values, columns, bounds, _ = block
    entries = len(columns)
    least = most = columns[0] if entries else np.int32(0)
    descents = 0
    for entry in range(1, entries):
        column = columns[index(entry)]
        least, most = min(least, column), max(most, column)
        descents += column <= columns[index(entry - 1)]
    for row in range(1, len(bounds)):
        if not bounds[row - 1] <= bounds[row] <= bounds[-1]:
            return FOUND_CORRUPT
        entry = bounds[row] - bounds[0]
        if bounds[row - 1] < bounds[row] and entry < entries:
            descents -= columns[entry] <= columns[entry - 1]
    seen = empty_range()
    for entry in range(0, entries, LANES):
        seen = widened_range(seen, load_some(values, entry, entries - entry))
    is_outside = entries > 0 and (least < 0 or most >= width)
    return int(range_flags(seen, transform) | FOUND_CORRUPT * is_outside | FOUND_UNSORTED * (descents > 0))


@kernel
def _has_repeats(block: SparseBlock, last_row: Codes) -> bool:
    _, columns, bounds, _ = block
    repeats = False
    for row in range(1, len(bounds)):
        for entry in range(bounds[row - 1] - bounds[0], bounds[row] - bounds[0]):
            column = index(columns[index(entry)])
            repeats |= last_row[column] == row
            last_row[column] = row
    return repeats
