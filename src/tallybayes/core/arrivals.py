"""Room for classes that arrive a few at a time, so that a whole tally is not copied and sorted for each one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tallybayes.arrays import Array
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.tally import Counts, T, rows_of_classes

_FEW_CLASSES = 32


@dataclass(slots=True)
class Arrivals:
    """The record of counts whose new classes follow the old ones unsorted, with empty places to spare after them.

    Such counts can only be added to. Anything else must first have them `sorted`.
    """

    before: Classes
    label_type: type
    labels: list[Array] = field(default_factory=list)

    @classmethod
    def after(cls, classes: Classes) -> "Arrivals | None":
        """None where classes are so few that sorting is quick, or are of several types."""
        types = {*map(type, classes.places)} if len(classes) > _FEW_CLASSES else set()
        return cls(classes, types.pop()) if len(types) == 1 else None

    def admits(self, labels: Array) -> bool:
        """Whether these labels are of the classes' type, so that none can be another spelling of one."""
        return labels.dtype.kind == self.before.values.dtype.kind and {*map(type, as_list(labels))} <= {self.label_type}

    def add(self, counts: Counts[T], labels: Array, absorb: Callable[[Counts[T]], Counts[T]]) -> Counts[T]:
        """Give each new label a place, and then `absorb` its rows. If that fails, the places are taken back."""
        new, taken = labels[counts.classes.locate(labels) < 0], len(counts.classes.places)
        if (needed := taken + len(new)) > len(counts.classes):
            counts = _with_room(counts, 2 * needed - len(self.before))
        counts.classes.places.update(zip(as_list(new), range(taken, needed), strict=True))
        try:
            counts = absorb(counts)
        except BaseException:
            for label in as_list(new):
                del counts.classes.places[label]
            raise
        self.labels += [new] if len(new) else []
        return counts

    def sorted(self, counts: Counts[T]) -> Counts[T]:
        """A copy of the counts with their classes in order, and none to spare."""
        order = self.before.including(np.concatenate(self.labels))
        source = counts.classes.locate(order.values)
        classes = Classes(order.values, counts.classes.weight[source], counts.classes.rows[source], order.places)
        return Counts(classes, counts.tally.with_classes(source))


def _with_room(counts: Counts[T], size: int) -> Counts[T]:
    old = counts.classes
    source = np.append(np.arange(len(old)), np.full(size - len(old), -1))
    weight, rows = rows_of_classes(old.weight, source), rows_of_classes(old.rows, source)
    # Only `places` says which label stands where.
    return Counts(Classes(np.arange(size), weight, rows, dict(old.places)), counts.tally.with_classes(source))
