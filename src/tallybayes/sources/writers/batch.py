"""What every writer takes: a batch of an input's cells, and the columns to add after them."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array
from tallybayes.jit.threads import run_behind
from tallybayes.schema.arrow import from_numpy, strings
from tallybayes.sources.part import ORIGINAL

_SLICE_BYTES = 1 << 23
_MARKUP_BYTES = 16


@dataclass(frozen=True)
class Choices:
    """A column that repeats a few Python values, such as a model's classes. Row `i` holds `values[codes[i]]`."""

    values: Sequence[Any]
    codes: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice) -> "Choices":
        return Choices(self.values, self.codes[rows])

    def spelt(self, spell: Callable[[Any], str | None]) -> pa.Array:
        """The column as text, with one call for each value."""
        return strings([spell(value) for value in self.values]).take(from_numpy(self.codes))


def lists_like(lists: Iterable[list[Any]], examples: Sequence[Any]) -> pa.Array:
    """A column of lists of values such as these. Unless those are numbers of one type, they become text."""
    flat, kinds = [*chain.from_iterable(lists)], {*map(type, examples)}
    is_typed = kinds in ({int}, {float}, {bool}) and (dtype := np.array(examples).dtype).kind != "O"
    values = from_numpy(np.array(flat, dtype)) if is_typed else strings([*map(str, flat)])
    return pa.ListArray.from_arrays(from_numpy(np.cumsum([0, *map(len, lists)], dtype=np.int32)), values)


Column: TypeAlias = pa.Array | Choices


@dataclass(frozen=True)
class OutputBatch:
    cells: pa.RecordBatch
    """The input's columns, as written."""
    added: Mapping[str, Column | Array]
    """The new columns: Arrow arrays, NumPy arrays of numbers, or `Choices`."""
    numbers: Collection[str] = ()
    """The input's columns in which a cell such as `12.5` is known to be that number, for a workbook to hold as one."""

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> "OutputBatch":
        return cls(pa.record_batch({}), {name: Choices([value], np.zeros(1, int)) for name, value in row.items()})

    def __len__(self) -> int:
        return max([len(self.cells), *map(len, self.added.values())])

    def names(self) -> dict[str, str]:
        """What each input column is called in the output. It gets `input_` before a name that an added one has."""
        names = {name: name for name in self.cells.schema.names if name != ORIGINAL}
        for name in [name for name in self.added if name in names]:
            while names[name] in self.added or (names[name] != name and names[name] in names):
                names[name] = f"input_{names[name]}"
        return names

    def columns(self) -> dict[str, Column]:
        """All the columns of the output, in order."""
        return {name: self.cells[column] for column, name in self.names().items()} | self.added_columns()

    def added_columns(self) -> dict[str, Column]:
        return {name: from_numpy(c) if isinstance(c, np.ndarray) else c for name, c in self.added.items()}

    def slices(self) -> Iterator["OutputBatch"]:
        """The rows in parts of bounded size, even once each cell has its column's name or some markup beside it."""
        markup = sum(len(name) + _MARKUP_BYTES for name in [*self.cells.schema.names, *self.added])
        step = max(1, _SLICE_BYTES // (markup + self.cells.nbytes // max(len(self), 1)))
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            yield replace(self, cells=self.cells[rows], added={name: c[rows] for name, c in self.added.items()})


def write_each(file: BinaryIO, batches: Iterable[OutputBatch], write: Callable[[OutputBatch], object]) -> None:
    """`write` each batch that has rows, and flush it. Only this thread waits on a pipe, as only it hears Ctrl-C."""

    def flushed(batch: OutputBatch) -> None:
        write(batch)
        file.flush()

    if isinstance(file, io.IOBase) and file.seekable():
        run_behind(flushed, filter(len, batches))
    else:
        for batch in filter(len, batches):
            flushed(batch)
