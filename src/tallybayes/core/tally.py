"""The interface of a tally, and the adding and subtracting of tallies whose classes differ."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from tallybayes.arrays import Array, Bools, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.sample import Sample
from tallybayes.errors import InputError


class Tally(Protocol):
    """Counts or moments for each class. A tally knows its classes only by their places in sorted order."""

    def with_classes(self, source: Ints) -> Self:
        """An independent copy whose class `i` is class `source[i]` of this one, or is empty where that is -1."""

    def add(self, other: Self, where: Ints) -> None:
        """Add in place, at a cost in proportion to `other`, whose class `i` is class `where[i]` here.

        If the two do not fit together, raises `InputError` and changes nothing. Keeps no reference to `other`.
        """

    def subtract(self, other: Self, where: Ints, left: Classes) -> None:
        """Undo `add`. `left` is what will remain of the classes: one with no rows must come out exactly empty.

        If `other` cannot have been added, raises `ForgetError` and changes nothing.
        """


T = TypeVar("T", bound=Tally)


@dataclass(slots=True)
class Counts(Generic[T]):
    """The result of counting some rows: their classes, their tally and, until tuning is done, a sample of them."""

    classes: Classes
    tally: T
    sample: Sample | None = None

    def copy(self) -> "Counts[T]":
        return Counts(self.classes, self.tally.with_classes(np.arange(len(self.classes))), self.sample)

    def including(self, labels: Array, may_reuse: bool = False) -> "Counts[T]":
        """These counts if every label is a class already; otherwise a copy with an empty class for each new one.

        With `may_reuse`, a tally that can `move_classes` is not copied, so use only the result afterwards.
        """
        classes = self.classes.including(labels)
        if classes is self.classes:
            return self
        sample = self.sample and self.sample.with_places(classes.locate(self.classes.values))
        source = self.classes.locate(classes.values)
        if may_reuse and hasattr(self.tally, "move_classes"):
            self.tally.move_classes(source)
            return Counts(classes, self.tally, sample)
        return Counts(classes, self.tally.with_classes(source), sample)

    def add(self, other: "Counts[T]") -> "Counts[T]":
        """The sum. It is made in place where it can be, so use only the result afterwards. `other` is not changed."""
        total = self.including(other.classes.values, may_reuse=True)
        where = total.classes.locate(other.classes.values)
        classes = total.classes.plus(other.classes, where)
        sample = total.sample and other.sample and total.sample.plus(other.sample.with_places(where), len(classes))
        total.tally.add(other.tally, where)
        return Counts(classes, total.tally, sample)

    def subtract(self, other: "Counts[T]", keep_emptied: Bools) -> "Counts[T]":
        """The difference, made in place like `add`. A class that loses its last row goes, unless it is kept."""
        where = self.classes.locate(other.classes.values)
        left = self.classes.minus(other.classes, where)
        self.tally.subtract(other.tally, where, left)
        stays = keep_emptied | (left.rows > 0)
        if stays[where].all():
            return Counts(left, self.tally)
        kept = np.setdiff1d(np.arange(len(left)), where[~stays[where]])
        return Counts(left.taking(kept), self.tally.with_classes(kept))


def rows_of_classes(table: Array, source: Ints) -> Array:
    """`Tally.with_classes` for an array with a row for each class."""
    rows = np.zeros((len(source), *table.shape[1:]), table.dtype)
    rows[source >= 0] = table[source[source >= 0]]
    return rows


def total(parts: Iterable[Counts[T]]) -> Counts[T]:
    """The sum of some counts, made in place in the first."""
    whole = None
    for part in parts:
        whole = part if whole is None else whole.add(part)
    if whole is None:
        raise InputError("There is nothing to learn: there are no rows.")
    return whole


def total_in_background(parts: Iterator[Counts[T]]) -> Counts[T]:
    """`total`. Adding uses one core, so it runs while the next part is counted."""
    whole, second = next(parts, None), next(parts, None)
    if whole is None or second is None:
        return total([] if whole is None else [whole])
    with ThreadPoolExecutor(1) as adder:
        adding = adder.submit(whole.add, second)
        del whole, second
        for part in parts:
            adding = adder.submit(adding.result().add, part)
            del part
        return adding.result()
