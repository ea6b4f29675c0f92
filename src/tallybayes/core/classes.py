"""The tally of the classes themselves: which there are, and how many rows each has."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tallybayes.core.distinct import count_codes
from tallybayes.core.errors import ForgetError, InputError, listed, quoted
from tallybayes.core.labels import Labels, as_list, label_array, sort_order
from tallybayes.core.types import Array, Codes, Floats, Ints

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
        size = len(labels.values)
        if labels.weights is None:
            rows = count_codes(labels.codes, size)
            return cls(labels.values, rows.astype(np.float64), rows)
        weight = np.bincount(labels.codes, labels.weights, size).astype(np.float64)
        return cls(labels.values, weight, count_codes(labels.codes[labels.weights > 0], size))

    @classmethod
    def of_weights(cls, values: Array, weight: Floats) -> "Classes":
        """Classes whose rows are not known, and are taken to have had weights of one."""
        return cls(values, weight, np.ceil(np.minimum(weight, 2.0**53)).astype(np.int64))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def all_rows(self) -> int:
        return sum(self.rows.tolist())  # For a few classes, far quicker than NumPy's sum.

    def locate(self, values: Array) -> Ints:
        """The place of each of these labels, or -1 where it is no class."""
        return np.array([self.places.get(label, -1) for label in as_list(values)], dtype=np.int64)

    def including(self, values: Array) -> "Classes":
        """These classes, and an empty one for each label that is new."""
        if all(label in self.places for label in as_list(values)):
            return self
        new = values[self.locate(values) < 0]
        self._refuse_respelt(new)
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

    def plus_rows(self, codes: Codes) -> "Classes":
        """With one more row, of weight one, for each of these places."""
        rows = np.bincount(codes, minlength=len(self.values))
        return Classes(self.values, self.weight + rows, self.rows + rows, self.places)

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

    def _refuse_respelt(self, new: Array) -> None:
        spellings = {str(label): label for label in self.places}
        for label in as_list(new):
            if (known := spellings.get(str(label))) is not None and isinstance(known, str) != isinstance(label, str):
                raise InputError(
                    f"The label {quoted(label)} ({type(label).__name__}) looks like the class {quoted(known)} "
                    f"({type(known).__name__}) but has another type. Give labels the type that the model learnt."
                )
