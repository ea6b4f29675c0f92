"""The tally of the classes themselves: which there are, and how many rows each has."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.inputs.factorize import as_list, count_codes, label_array
from tallybayes.core.inputs.labels import Labels, read_labels, sort_order
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.errors import ForgetError, InputError, did_you_mean, listed, quoted
from tallybayes.schema.matching import match_labels

_ROUNDING = 1e-9


@dataclass(slots=True)
class Classes:
    """Labels in sorted order, with each one's summed weight and its number of rows whose weight is not zero.

    Float sums do not undo, so it is the whole number of rows that says when a class is empty.
    """

    values: Array
    weight: Floats
    rows: Ints
    places: dict[Any, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.places = self.places or {label: place for place, label in enumerate(as_list(self.values))}

    @classmethod
    def of(cls, labels: Labels) -> "Classes":
        weight, rows = _weight_and_rows(labels)
        return cls(labels.values, weight.astype(np.float64), rows)

    @classmethod
    def of_weights(cls, values: Array, weight: Floats) -> "Classes":
        """Classes whose rows are not known, and are taken to have had weights of one."""
        return cls(values, weight, np.ceil(np.minimum(weight, 2.0**53)).astype(np.int64))

    @classmethod
    def from_record(cls, record: Record) -> "Classes":
        values = record["values"]
        require(isinstance(values, np.ndarray) and values.ndim == 1, "the list of classes")
        weight = stored(record, "weight", np.float64, len(values), least=0)
        classes = cls(values, weight, stored(record, "rows", np.int64, len(values), least=0))
        require(len(classes.places) == len(values), "a repeated class")
        require(((weight > 0) == (classes.rows > 0)).all(), "the weight of a class")
        return classes

    def to_record(self) -> Record:
        return {"values": self.values, "weight": self.weight, "rows": self.rows}

    def __len__(self) -> int:
        return len(self.values)

    @property
    def all_rows(self) -> int:
        # For a few classes, Python's sum is far quicker than NumPy's.
        return sum(self.rows.tolist()) if len(self.rows) < 100 else int(self.rows.sum())

    def locate(self, values: Array) -> Ints:
        """The index of each label's class, or -1 where it has none."""
        return np.array([self.places.get(label, -1) for label in as_list(values)], dtype=np.int64)

    def place_of(self, label: Any) -> int:
        """The place of the class that a caller names, in any spelling of it."""
        if isinstance(label, str | int | float):
            (label,) = match_labels([label], self.places, loosely=True)
        if label not in list(self.places):
            hint = did_you_mean(label, self.places)
            raise InputError(f"The model has no class {quoted(label)}.{hint} Its classes are {listed(self.places)}.")
        return self.places[label]

    def coding(self, labels: Labels) -> Labels:
        """The same labels, with each row's code changed to the index of its class here. All must be classes."""
        where = np.array([self.places[label] for label in as_list(labels.values)], np.int32)
        is_one_row = len(labels.codes) == len(where) == 1  # Indexing would cost as much as the rest.
        return Labels(self.values, where if is_one_row else where[labels.codes], labels.weights)

    def including(self, values: Array) -> "Classes":
        """These classes, and an empty one for each label that is new."""
        if all(map(self.places.__contains__, as_list(values))):
            return self
        new = values[self.locate(values) < 0]
        if not len(self):
            joined = new
        elif self.values.dtype.kind == new.dtype.kind:
            joined = np.concatenate([self.values, new])
        else:
            joined = label_array(as_list(self.values) + as_list(new))
        order = sort_order(as_list(joined))
        return Classes(
            joined[order], np.pad(self.weight, (0, len(new)))[order], np.pad(self.rows, (0, len(new)))[order]
        )

    def taking(self, kept: Ints) -> "Classes":
        return Classes(self.values[kept], self.weight[kept], self.rows[kept])

    def plus(self, other: "Classes", where: Ints) -> "Classes":
        """The sum, where the other's class `i` is class `where[i]` here."""
        weight, rows = self.weight.copy(), self.rows.copy()
        weight[where] += other.weight
        rows[where] += other.rows
        return Classes(self.values, weight, rows, self.places)

    def plus_rows(self, labels: Labels) -> "Classes":
        """These classes with more rows counted. The labels must come from `coding`."""
        if len(labels.codes) == 1 and labels.weights is None:  # Faster than counting one row.
            weight, rows, at = self.weight.copy(), self.rows.copy(), labels.codes.item()
            weight[at], rows[at] = weight.item(at) + 1, rows.item(at) + 1
            return Classes(self.values, weight, rows, self.places)
        weight, rows = _weight_and_rows(labels)
        return Classes(self.values, self.weight + weight, self.rows + rows, self.places)

    def minus(self, other: "Classes", where: Ints) -> "Classes":
        """The difference. Raises `ForgetError` unless the other's rows could be among these."""
        if (where < 0).any():
            raise ForgetError(
                f"Cannot forget rows of class {listed(other.values[where < 0])}: the model has no such class. "
                f"Its classes are {listed(self.places)}."
            )
        left = self.plus(Classes(other.values, -other.weight, -other.rows, other.places), where)
        emptied = left.rows == 0
        wrong = (left.rows < 0) | np.where(emptied, abs(left.weight) > _ROUNDING * self.weight, left.weight <= 0)
        if wrong.any():
            at = int(wrong.argmax())
            raise ForgetError(
                f"Cannot forget {self.rows[at] - left.rows[at]} rows of weight {self.weight[at] - left.weight[at]:g} "
                f"from class {quoted(self.values[at])}: it has learnt {self.rows[at]} of weight {self.weight[at]:g}. "
                "Forget rows with the labels and weights that they were learnt with."
            )
        left.weight[emptied] = 0
        return left

    def matching(self, labels: Labels, loosely: bool) -> Labels:
        """The labels, each as the class that it spells: "1" is the class 1. A new one takes their type, if it can."""
        values = as_list(labels.values)
        if all(map(self.places.__contains__, values)) or not len(self):
            return labels
        matched = read_labels(match_labels(values, self.places, loosely))
        return Labels(matched.values, matched.codes[labels.codes], labels.weights)

    def spelt(self, values: Array) -> Array:
        """Distinct labels as `matching` spells them for learning. They stay as they are if two would become one."""
        given = Labels(values, np.arange(len(values), dtype=np.int32), None)
        matched = self.matching(given, loosely=False)
        return values if matched is given or len(matched.values) < len(values) else matched.values[matched.codes]


def _weight_and_rows(labels: Labels) -> tuple[Array, Ints]:
    size = len(labels.values)
    if labels.weights is None:
        rows = count_codes(labels.codes, size)
        return rows, rows
    return np.bincount(labels.codes, labels.weights, size), count_codes(labels.codes[labels.weights > 0], size)
