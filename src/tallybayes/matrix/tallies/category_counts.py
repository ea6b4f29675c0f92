"""The tally of the categorical model: how often each class has each distinct value of each column."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list, label_array
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tally import rows_of_classes
from tallybayes.errors import ForgetError, quoted
from tallybayes.jit.decorators import kernel
from tallybayes.jit.memory import check_room
from tallybayes.matrix.inputs.category_rows import CODES, CategoryRows, code_of
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.kernels.codes import tally_codes
from tallybayes.schema.matching import Matcher

_SLACK = 1e-9


class CategoryCounts:
    """A slot for each value of a column that some row has: its `column`, its `value`, and its counts in each class.

    `weight` and `rows` are slots × classes, and `totals` is the weight of each column's slots. `seen` is each column's
    number of slots, and `ends` its largest code plus one, or more than `CODES` if it has a value that is no code.
    """

    def __init__(self, columns: ColumnNames, column: Ints, values: list[Any], weight: Floats, rows: Floats) -> None:
        self.columns = columns
        self._hold(column, values, weight, rows)

    @classmethod
    def of(cls, rows: CategoryRows, labels: Labels, n_jobs: int | None = None) -> "CategoryCounts":
        if rows.rows == 1 and labels.weights is None:
            cells = rows.cells()[0]
            column = np.array([at for at, value in enumerate(cells) if value is not None], np.int64)
            ones = np.ones((len(column), 1))
            return cls(rows.columns, column, [value for value in cells if value is not None], ones, ones.copy())
        counted = None if labels.weights is None else replace(labels, weights=np.sign(labels.weights))
        parts, rest = [], range(rows.columns.count) if rows.numbers is None else []
        if rows.numbers is not None:
            weight, sizes = tally_codes(rows.numbers, labels, n_jobs)
            counts = weight if counted is None else tally_codes(rows.numbers, counted, n_jobs)[0]
            rest, sizes = (sizes < 0).nonzero()[0].tolist(), np.maximum(sizes, 0)
            kept, ends = np.flatnonzero(counts.any(axis=0)), sizes.cumsum()
            column = ends.searchsorted(kept, "right")
            parts.append((column, (kept - (ends - sizes)[column]).tolist(), weight.T[kept], counts.T[kept]))
        parts += [_count_values(rows, column, labels, counted) for column in rest]
        if len(parts) == 1:
            return cls(rows.columns, *parts[0])
        places, values, weights, counts_of_rows = zip(*parts, strict=True)
        joined = [value for part in values for value in part]
        return cls(rows.columns, np.concatenate(places), joined, np.vstack(weights), np.vstack(counts_of_rows))

    @classmethod
    def from_record(cls, record: Record, classes: int) -> "CategoryCounts":
        columns, values = ColumnNames.from_record(record), as_list(record["values"])
        column = stored(record, "column", np.int64, len(values), least=0)
        weight, rows = (stored(record, name, np.float64, len(values), classes, least=0) for name in ("weight", "rows"))
        require((column < columns.count).all() and rows.any(axis=1).all(), "a category")
        check_room(8 * columns.count * (classes + 2), "The model", "Its file may be damaged.")
        tally = cls(columns, column, values, weight, rows)
        require(len(tally.slots) == len(values), "a repeated category")
        return tally

    def to_record(self) -> Record:
        counts = {"column": self.column, "values": label_array(self.values), "weight": self.weight, "rows": self.rows}
        return self.columns.to_record() | counts

    def match(self, column: int, value: Any) -> Any:
        """The learnt value that this one stands for in a column, or else itself."""
        if (column, value) in self.slots or (type(value) is not str and self.is_coded):
            return value
        if column not in self._matchers:
            self._matchers[column] = Matcher(self.values[slot] for slot in np.flatnonzero(self.column == column))
        found = self._matchers[column].match(value)
        return value if found is None else found

    @cached_property
    def slots(self) -> dict[tuple[int, Any], int]:
        """The slot of each `(column, value)`."""
        return dict(zip(zip(self.column.tolist(), self.values, strict=True), range(len(self.values)), strict=True))

    def slots_by_column(self) -> list[Ints]:
        return np.split(self.column.argsort(kind="stable"), self.seen.cumsum()[:-1])

    @property
    def is_coded(self) -> bool:
        """Whether every value is a code."""
        return bool(self.ends[self.ends.argmax()] <= CODES)

    def with_classes(self, source: Ints) -> "CategoryCounts":
        weight, rows = (np.ascontiguousarray(rows_of_classes(table.T, source).T) for table in (self.weight, self.rows))
        return CategoryCounts(self.columns, self.column.copy(), self.values.copy(), weight, rows)

    def add(self, other: "CategoryCounts", where: Ints) -> None:
        slots = self._slots_of(other)
        if len(new := (slots < 0).nonzero()[0]):
            slots[new] = len(self.values) + np.arange(len(new))
            self._append(other.column[new], [other.values[slot] for slot in new.tolist()])
        _add_slots(self.weight, self.rows, self.totals, other.weight, other.rows, other.column, slots, where)

    def subtract(self, other: "CategoryCounts", where: Ints, left: Classes) -> None:
        slots = self._slots_of(other)
        for slot in np.flatnonzero(slots < 0)[:1]:
            raise self._never_learnt(other, slot, "the model")
        cells = slots[:, None], where
        weight, rows = self.weight[cells] - other.weight, self.rows[cells] - other.rows
        scale = _SLACK * (left.weight[where] + other.totals.max(axis=0))
        is_wrong = (rows < 0) | (rows > left.rows[where]) | np.where(rows > 0, weight <= 0, abs(weight) > scale)
        for slot, place in np.argwhere(is_wrong)[:1]:
            raise self._never_learnt(other, slot, f"class {quoted(left.values[where[place]])}")
        totals = self.totals[:, where] - other.totals
        for column, place in np.argwhere(totals > left.weight[where] + scale)[:1]:
            raise ForgetError(
                f"Cannot forget these rows: class {quoted(left.values[where[place]])} has not learnt so many with a "
                f"missing value in column {self.columns.spelt(column)}."
            )
        self.weight[cells], self.rows[cells] = np.where(rows > 0, weight, 0.0), rows
        self.totals[:, where] = np.maximum(totals, 0)
        if not rows[other.rows > 0].all():  # A value or a class may have gone, and must leave no rounding behind.
            kept = np.flatnonzero(self.rows.any(axis=1))
            self._hold(
                self.column[kept], [self.values[slot] for slot in kept.tolist()], self.weight[kept], self.rows[kept]
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return CategoryCounts, (self.columns, self.column, self.values, self.weight, self.rows)

    def _hold(self, column: Ints, values: list[Any], weight: Floats, rows: Floats) -> None:
        self.values = values
        self.column, self.weight, self.rows = self._room = column, weight, rows
        self.__dict__.pop("slots", None)
        self._matchers: dict[int, Matcher] = {}
        self.totals = np.zeros((self.columns.count, weight.shape[1]))
        self.seen, self.ends = np.zeros(self.columns.count, np.int64), np.zeros(self.columns.count, np.int64)
        self._note(column, values, weight)

    def _note(self, column: Ints, values: list[Any], weight: Floats) -> None:
        codes = np.fromiter(map(code_of, values), np.int64, len(values))
        _note_slots(self.totals, self.seen, self.ends, column, codes, weight)

    def _append(self, column: Ints, values: list[Any]) -> None:
        """Add empty slots. Room doubles, so that a stream of new values costs in proportion to its length."""
        old, size = len(self.values), len(self.values) + len(values)
        if size > len(self._room[0]):
            check_room(32 * size * self.weight.shape[1], *_TOO_MANY)
            self._room = _longer(self.column, 2 * size), _longer(self.weight, 2 * size), _longer(self.rows, 2 * size)
        self.column, self.weight, self.rows = self._room[0][:size], self._room[1][:size], self._room[2][:size]
        self.column[old:] = column
        self.slots.update(zip(zip(column.tolist(), values, strict=True), range(old, size), strict=True))
        self.values += values
        for place, value in zip(column.tolist(), values, strict=True):
            if place in self._matchers:
                self._matchers[place].extend([value])
        self._note(column, values, self.weight[old:])

    def _slots_of(self, other: "CategoryCounts") -> Ints:
        self.columns.check_same(other.columns)
        slots = self.slots
        return np.array([slots.get(key, -1) for key in zip(other.column.tolist(), other.values, strict=True)], np.int64)

    def _never_learnt(self, other: "CategoryCounts", slot: int, learner: str) -> ForgetError:
        return ForgetError(
            f"Cannot forget these rows: {learner} has not learnt the value {quoted(other.values[slot])} in column "
            f"{self.columns.spelt(other.column[slot])} so often, or with those weights."
        )


_TOO_MANY = "The table of categories", "Drop the columns that identify rows, or use TableNB, which bins numbers."


def _count_values(
    rows: CategoryRows, column: int, labels: Labels, counted: Labels | None
) -> tuple[Ints, list[Any], Floats, Floats]:
    values, codes = rows.distinct(column)
    shape = len(values), len(labels.values)
    check_room(16 * shape[0] * shape[1], *_TOO_MANY)
    cells = codes * np.int64(shape[1]) + labels.codes
    weight = np.bincount(cells, labels.weights, shape[0] * shape[1]).reshape(shape).astype(np.float64, copy=False)
    counts = weight if counted is None else np.bincount(cells, counted.weights, weight.size).reshape(shape)
    kept = [code for code in np.flatnonzero(counts.any(axis=1)).tolist() if values[code] is not None]
    return np.full(len(kept), column), [values[code] for code in kept], weight[kept], counts[kept].astype(np.float64)


def _longer(array: Array, length: int) -> Array:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@kernel
def _note_slots(totals: Floats, seen: Ints, ends: Ints, column: Ints, codes: Ints, weight: Floats) -> None:
    for slot, at in enumerate(column):
        seen[at] += 1
        ends[at] = max(ends[at], 1 + (CODES if codes[slot] < 0 else codes[slot]))
        for place in range(weight.shape[1]):
            totals[at, place] += weight[slot, place]


@kernel
def _add_slots(
    weight: Floats, rows: Floats, totals: Floats, more_weight: Floats, more_rows: Floats, column: Ints, slots: Ints,
    where: Ints,
) -> None:  # fmt: skip
    for other, slot in enumerate(slots):
        for at, place in enumerate(where):
            weight[slot, place] += more_weight[other, at]
            rows[slot, place] += more_rows[other, at]
            totals[column[other], place] += more_weight[other, at]
