"""The rows of a table, held column by column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from typing import Any

import pyarrow as pa

from tallybayes.arrays import Ints
from tallybayes.schema import arrow
from tallybayes.schema.kinds import holds_values
from tallybayes.schema.record import Schema
from tallybayes.table.inputs.columns import Column, as_arrow, plain, strings

BLOCK_ROWS = 1 << 15
_BLOCK_CELLS = 1 << 20
_ROWS_JUDGED, _SHORT = 4096, 64


@dataclass(slots=True)
class Frame:
    """Columns by name. Those of an array are named 0, 1, 2 and so on."""

    columns: dict[Any, Column]
    rows: int
    is_scaled: bool = False  # Whether its numbers are known to be in the model's units.
    shown: Schema | None = None  # The units, decimal mark and order of dates that reading it has found.

    @classmethod
    def joined(cls, parts: list["Frame"]) -> "Frame":
        """The rows of all the parts, in Arrow's form."""
        runs: list[Frame] = []
        for are_lists, run in groupby(parts, lambda part: part.is_lists() and tuple(part.columns)):
            frames = list(run)
            if are_lists:  # Rows that came one at a time are converted together.
                columns = {name: [cell for part in frames for cell in part.columns[name]] for name in are_lists}
                frames = [replace(frames[0], columns=columns, rows=sum(map(len, frames)))]
            runs += [frame.in_arrow() for frame in frames]
        while len(runs) > 1:
            runs = [reduce(cls.followed_by, runs[at : at + 2]) for at in range(0, len(runs), 2)]
        return runs[0]

    def is_lists(self) -> bool:
        """Whether the columns are Python lists, as those of a few rows are."""
        return all(type(column) is list for column in self.columns.values())

    def __len__(self) -> int:
        return self.rows

    @property
    def nbytes(self) -> int:
        """The memory that a frame in Arrow's form keeps in use."""
        return sum(column.get_total_buffer_size() for column in self.columns.values())

    @property
    def block_rows(self) -> int:
        """How many rows to work on at once, so that what is made from them stays small."""
        return max(1024, min(BLOCK_ROWS, _BLOCK_CELLS // max(1, len(self.columns))))

    def span(self, start: int, stop: int) -> "Frame":
        if stop - start == self.rows:
            return self
        return Frame({name: column[start:stop] for name, column in self.columns.items()}, stop - start, self.is_scaled)

    def __getitem__(self, rows: slice) -> "Frame":
        return self.span(*rows.indices(self.rows)[:2])

    def blocks(self, start: int, stop: int) -> Iterator[tuple[slice, "Frame"]]:
        for top in range(start, stop, self.block_rows):
            bottom = min(top + self.block_rows, stop)
            yield slice(top, bottom), self.span(top, bottom)

    def in_arrow(self) -> "Frame":
        return replace(self, columns={name: as_arrow(column) for name, column in self.columns.items()})

    def compact(self) -> "Frame":
        """A frame in Arrow's form, with a dictionary for each column of short strings that mostly repeat."""
        return replace(self, columns={name: _compact(column) for name, column in self.columns.items()})

    def take(self, places: Ints) -> "Frame":
        """Some rows of a frame in Arrow's form."""
        indices = arrow.from_numpy(places)
        return Frame({name: _decoded(plain(column), indices) for name, column in self.columns.items()}, len(places))

    def followed_by(self, other: "Frame") -> "Frame":
        names = self.columns | other.columns
        return Frame({name: _joined(self._column(name), other._column(name)) for name in names}, self.rows + other.rows)

    def _column(self, name: Any) -> Column:
        return self.columns[name] if name in self.columns else pa.chunked_array([pa.nulls(self.rows)])


def _compact(column: Column) -> Column:
    if not pa.types.is_string(column.type) or len(column) < _ROWS_JUDGED or column.nbytes > _SHORT * len(column):
        return column
    first = column[:_ROWS_JUDGED]
    return column.dictionary_encode() if 4 * len(first.unique()) < len(first) and holds_values(first) else column


def _decoded(column: Column, indices: Any) -> Column:
    """Some rows of a column, with no dictionary: that could be far larger than they are."""
    if not pa.types.is_dictionary(column.type):
        return column.take(indices)
    values = [plain(chunk.dictionary) for chunk in column.chunks]
    if len(values) == 1:
        return pa.chunked_array([values[0].take(column.chunk(0).indices.take(indices))])
    return pa.chunked_array(
        [among.take(chunk.indices) for among, chunk in zip(values, column.chunks, strict=True)],
        plain(pa.array([], column.type.value_type)).type,
    ).take(indices)


def _joined(first: Column, second: Column) -> Column:
    """Two columns end to end, in a type that holds both."""
    if first.type == second.type:
        return pa.chunked_array(first.chunks + second.chunks, first.type)
    try:
        return pa.concat_tables([pa.table([first], ["_"]), pa.table([second], ["_"])], promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.chunked_array([strings(first), strings(second)])
