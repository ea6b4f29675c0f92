"""When a model that is learning refits its weights, and on which rows.

Tuning on one row costs far more than counting it. So rows wait, in memory only, until the model has grown by a share
of itself, and a large model tunes on only some of them. The cost then follows the log of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.fitting import Tuning
from tallybayes.core.tuning.memory import Memory
from tallybayes.core.tuning.newton import GOLDEN

_LEAST_ROWS, _MOST_ROWS = 24, 1000  # The weights do not change for fewer rows, and no more rows wait.
_GROWTH = 1 / 8  # The weights are refitted when the average class has grown by this much.
_ROWS, _LEAST_ROWS_A_CLASS = 3000, 100  # Beyond its part of these, only a share of a class's new rows are tuned on.
_DEARER_ALONE = 3  # A row that comes alone costs more to keep, so fewer such rows are kept.
_ROWS_A_COMMON_CLASS = 12
_NONE = np.zeros(0, np.int64)

Batch: TypeAlias = tuple[Any, Labels]


@dataclass(slots=True)
class Backlog:
    """The rows that wait, and how far the counts have moved since the weights last did."""

    batches: list[Batch] = field(default_factory=list)
    reserve: dict[Any, list[Batch]] = field(default_factory=dict)  # By label: rows that have been tuned on already.
    history: list[Batch] = field(default_factory=list)  # All the rows of a young model that is yet to plan its counts.
    held: int = 0  # The rows in `batches`.
    changed: int = 0  # The rows learnt, less those forgotten.
    growth: float = 0.0  # Summed over the classes.

    @classmethod
    def since(cls, tuning: Tuning | None, classes: Classes) -> "Backlog":
        """With no rows, for a model that has come to these classes since this tuning's weights were set."""
        memory = tuning.memory if tuning else Memory()
        rows, before = classes.rows[: len(classes.places)], memory.over((), classes.places).rows
        growth = float(abs(np.log1p(rows) - np.log1p(before)).sum())
        if tuning and abs(memory.rows.sum() - tuning.rows) > 1:  # The memory has been rewound.
            growth = np.inf
        return cls(changed=classes.all_rows - (tuning.rows if tuning else 0), growth=growth)

    def choose(self, labels: Labels, classes: Classes, are_noted: bool = False) -> Ints | None:
        """Note that `classes` has just counted some rows. Returns the places of those to tune on, or None for all."""
        codes, enough = labels.codes, max(_ROWS / len(classes.places), _LEAST_ROWS_A_CLASS)
        if len(codes) == len(labels.values) == 1:
            rows = classes.rows.item(classes.places[as_list(labels.values)[0]])
            growth, places = 1 / (rows + 1), None if rows * GOLDEN % 1 * rows < enough / _DEARER_ALONE else _NONE
        else:
            of_class = classes.rows[classes.locate(labels.values)]
            growth = float(np.bincount(codes, minlength=len(of_class)) @ (1 / (of_class + 1)))
            turns = (np.arange(len(codes)) + classes.all_rows) * GOLDEN
            places = np.flatnonzero((turns - np.floor(turns)) * of_class[codes] < enough)
        if not are_noted:
            self.changed, self.growth = self.changed + len(codes), self.growth + growth
        return places

    def hold(self, rows: Any, labels: Labels, places: Ints | None) -> None:
        """Keep some rows, whose labels are those at these places, or all of them."""
        if places is not None or labels.weights is not None:
            places = np.arange(len(labels)) if places is None else places
            weights = None if labels.weights is None else labels.weights[places]
            labels = Labels(labels.values, labels.codes[places], weights)
        self.batches.append((rows, labels))
        self.held += len(labels.codes)

    def is_due(self, classes: Classes) -> bool:
        has_grown = self.growth >= _GROWTH * len(classes.places)
        return (has_grown and abs(self.changed) >= _LEAST_ROWS) or self.held >= _MOST_ROWS

    def stand_ins(self, labels: Labels) -> list[Batch]:
        """Earlier rows of the classes that these rows lack, if they lack them by more than chance."""
        present = set(as_list(labels.values[_common_classes(labels)]))
        return [batch for label, kept in self.reserve.items() if present and label not in present for batch in kept]

    def reserve_with(self, labels: Labels, take: Callable[[Ints], Any]) -> dict[Any, list[Batch]]:
        """The last rows of each class. Rows often come class by class, and one class alone can teach nothing."""
        reserve = dict(self.reserve)
        for code in _common_classes(labels).tolist():
            value, room = labels.values[code : code + 1], _MOST_ROWS // len(labels.values) + 1
            places = np.flatnonzero(labels.codes == code)[-room:]
            weights = None if labels.weights is None else labels.weights[places]
            label, newest = as_list(value)[0], (take(places), Labels(value, np.zeros(len(places), np.int32), weights))
            batches = [newest, *reserve.get(label, ())]
            reserve[label] = batches[: np.searchsorted(np.cumsum([len(part) for _, part in batches]), room) + 1]
        return reserve


def _common_classes(labels: Labels) -> Ints:
    """The classes that the rows have, or none if they have only a few rows of each."""
    present = np.flatnonzero(np.bincount(labels.codes))
    return present if len(labels) >= _ROWS_A_COMMON_CLASS * len(present) else _NONE


def joined_labels(parts: list[Labels], classes: Classes) -> Labels:
    """The labels of some batches end to end, coded by these classes."""
    codes: list[Any] = [
        [classes.places[as_list(part.values)[0]]]  # Far quicker for the rows that came one at a time.
        if len(part.codes) == len(part.values) == 1
        else classes.locate(part.values)[part.codes]
        for part in parts
    ]
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([np.ones(len(part)) if part.weights is None else part.weights for part in parts])
    return Labels(classes.values, np.concatenate(codes).astype(np.int32), weights)
