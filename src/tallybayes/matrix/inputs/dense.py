"""The interface through which kernels scan a matrix, and its dense implementation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.errors import InputError
from tallybayes.matrix.inputs.blocks import FOUND_MISSING, FOUND_REFUSED, LARGEST, CellTransform, DenseBlock
from tallybayes.matrix.inputs.column_names import ColumnNames

KERNEL_TYPES = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4", "u1")))
"""What kernels read in place. Other types are converted a block at a time, since each costs a compilation."""

_CONVERTED_CELLS = 1 << 19
_ROWS_WORTH_A_COLUMN = 1024  # A frame pays for each of its columns in each block.


class ScanKernels(NamedTuple):
    """The dense and the sparse kernel of one computation.

    Each takes a block and a `CellTransform` first. The dense one returns the `FOUND_` flags of its block.
    """

    dense: Callable[..., int]
    sparse: Any = None


class Matrix(ABC):
    """Rows of numbers. Their cells are checked as they are scanned. `owner` names the model in messages."""

    __slots__ = ("columns", "owner", "rows", "size")

    def __init__(self, rows: int, columns: ColumnNames, size: int, owner: str) -> None:
        self.rows, self.columns, self.size, self.owner = rows, columns, size, owner

    def __len__(self) -> int:
        return self.rows

    @abstractmethod
    def scan(self, kernels: ScanKernels, transform: CellTransform, start: int, stop: int, *arguments: Any) -> bool:
        """Run a kernel over these rows, block by block, and say whether any cell was missing."""

    @abstractmethod
    def floats(self, start: int, stop: int) -> Floats:
        """These rows as a dense array, unchecked. For explanations and other work on few rows."""

    def row_sums(self, function: Callable[[Floats], Floats], start: int, stop: int) -> Floats:
        """The sum over each of these rows of a function that is 0 at 0, leaving out missing cells."""
        return np.concatenate([np.nansum(function(part), axis=1) for _, part in self._converted(start, stop)])

    def narrowed(self, transform: CellTransform) -> "tuple[Ints | None, Matrix]":
        """The indices of the columns that have entries, and the matrix of those alone.

        Where that would save nothing, None and this matrix.
        """
        return None, self

    def refuse(self, value: float, row: int, column: int, transform: CellTransform) -> NoReturn:
        """Raise the error for a cell that is outside the transform's range."""
        cell = f"row {row}, column {self.columns.spelt(column)} is {value:g}"
        if abs(value) > LARGEST:
            raise InputError(
                f"Input X contains infinity or a value too large: {cell}, and the limit is {LARGEST:g}. "
                "Use NaN for a missing value."
            )
        if value < transform.least:
            raise InputError(f"Negative values in data passed to {self.owner} (input X): {cell}.")
        raise InputError(f"With binarize=None, values must be from 0 to 1, but {cell}. Set binarize to a threshold.")

    def _converted(self, start: int, stop: int) -> Iterator[tuple[int, Floats]]:
        """Yield `(first row, block)` for these rows, converted to float64 a block at a time."""
        height = _CONVERTED_CELLS // self.columns.count
        height = max(height, min(_ROWS_WORTH_A_COLUMN, 16 * height), 8)
        return ((top, self.floats(top, min(top + height, stop))) for top in range(start, stop, height))


class DenseMatrix(Matrix):
    """An array, or anything whose slices of rows `convert` turns into arrays."""

    __slots__ = ("_cells", "_convert", "_steps", "source")

    def __init__(
        self, source: Any, columns: ColumnNames, owner: str, convert: Callable[[Any], Array] | None = None
    ) -> None:
        rows = len(source)
        super().__init__(rows, columns, rows * columns.count, owner)
        self.source, self._convert = source, convert
        self._cells, self._steps = _flat(source) if convert is None else (None, (0, 0))

    def scan(self, kernels: ScanKernels, transform: CellTransform, start: int, stop: int, *arguments: Any) -> bool:
        width = self.columns.count
        if self._cells is not None:
            block = DenseBlock(self._cells, start * self._steps[0], *self._steps, stop - start, width, 0)
            found = kernels.dense(block, transform, *arguments)
        else:
            found = 0
            for top, part in self._converted(start, stop):
                cells, steps = _flat(part)
                assert cells is not None
                found |= kernels.dense(
                    DenseBlock(cells, 0, *steps, len(part), width, top - start), transform, *arguments
                )
        if found & FOUND_REFUSED:
            self._find_refused(transform, start, stop)
        return bool(found & FOUND_MISSING)

    def floats(self, start: int, stop: int) -> Floats:
        part = self.source[start:stop]
        part = part if self._convert is None else self._convert(part)
        in_place = part.flags.forc and part.flags.aligned
        return part.astype(np.float64, copy=not in_place)

    def _find_refused(self, transform: CellTransform, start: int, stop: int) -> None:
        for top, part in self._converted(start, stop):
            for row, column in np.argwhere((part < transform.least) | (part > transform.most))[:1]:
                self.refuse(part[row, column], top + row, column, transform)


def _flat(array: Array) -> tuple[Array | None, tuple[int, int]]:
    """An array's memory and its steps, if kernels can read it. Flat and read-only, all layouts are one to Numba."""
    flags = array.flags
    if array.dtype not in KERNEL_TYPES or not (flags.forc and flags.aligned):
        return None, (0, 0)
    cells = array.ravel("K")
    cells.setflags(write=False)
    return cells, (array.shape[1], 1) if flags.c_contiguous else (1, array.shape[0])
