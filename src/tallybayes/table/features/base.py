"""The tally of one column: the weight of each class's rows in each of its cells.

Cell 0 holds the missing values. Cell 1 stays empty, and stands for a value that was never learnt.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints, Record
from tallybayes.core.tally import rows_of_classes
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index

MISSING, UNSEEN, FIRST = 0, 1, 2


class FeatureKey(NamedTuple):
    """A column; or, with a `period` in seconds, where its dates fall in the day, the week or the year."""

    column: Any
    period: float = 0.0


class Feature(ABC):
    """The counts of one column, as classes × cells. A cell is a bin or a category; spare ones may follow."""

    counts: Floats

    @property
    @abstractmethod
    def cells(self) -> int: ...

    @abstractmethod
    def blank(self, classes: int) -> Self:
        """An empty tally that can be added to this one."""

    @abstractmethod
    def find(self, values: Any, out: Codes) -> None:
        """Write the cell of each value."""

    def enter(self, values: Any, out: Codes) -> None:
        """`find`, after making cells for the values that have none."""
        self.find(values, out)

    @abstractmethod
    def aligned(self, other: Self, grow: bool) -> tuple[Array, Floats]:
        """For adding or subtracting another tally: the cells here that match its own, and its counts in them."""

    @abstractmethod
    def to_record(self) -> Record: ...

    def is_varied(self) -> bool:
        """Whether the rows lie in more than one cell. The first few cells nearly always tell."""
        return any(np.count_nonzero(counts.any(axis=0)) > 1 for counts in (self.counts[:, :16], self.counts))

    def matches(self, other: "Feature") -> bool:
        return type(other) is type(self)

    def with_classes(self, source: Ints) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | {"counts": rows_of_classes(self.counts[:, : self.cells], source)}
        return twin


@kernel
def count_cells(cells: Codes, classes: Codes, weights: Floats, counts: Floats) -> None:
    for row in range(len(cells)):
        counts[index(classes[row]), index(cells[row])] += weights[row]
