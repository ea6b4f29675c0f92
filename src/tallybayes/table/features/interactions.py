"""The tally of columns in pairs and threes, and what each group says beyond what its columns say apart.

A band is a coarse view of one feature, and a group is three bands. Band 0 has a single level, so it pads a pair. The
first groups are the bands alone, in order: their counts are the margins of the others.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Bytes, Codes, Floats, Ints, Record
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.jit.decorators import kernel, vector_kernel
from tallybayes.jit.intrinsics import index

_STRIPE = 2048  # Rows whose levels stay in the nearest cache while every group takes its turn.
_PSEUDO_ROWS_OF_A_PAIR, _PSEUDO_ROWS_OF_THREE = 2.0, 1.0


@dataclass(frozen=True)
class Interactions:
    """The pairs and triples of columns that are counted together, in one array of classes × cells.

    A band is one column with its bins or categories merged into a few levels, and a group is three bands.
    """

    features: Ints  # The place of each band's feature.
    levels: Bytes  # Bands × cells: the level of each cell of that feature. The last stands for all later cells.
    members: Ints  # Groups × 3.
    are_late: bool = False  # They were planned as the model grew, and give way to a merge that they would prevent.

    @classmethod
    def none(cls) -> "Interactions":
        return cls(np.zeros(0, np.int64), np.zeros((0, 1), np.uint8), np.zeros((0, 3), np.int64))

    @classmethod
    def from_record(cls, record: Record, features: int) -> "Interactions":
        places = stored(record, "features", np.int64, None, least=0)
        levels = stored(record, "levels", np.uint8, len(places), None)
        members = stored(record, "members", np.int64, None, 3, least=0)
        require((places < features).all() and (members < len(places)).all() and levels.shape[1], "a group of columns")
        require(np.array_equal(members[: len(places)], margins(len(places))), "a margin of the groups")
        require(not levels[:1].any(), "the first band")
        return cls(places, levels, members, bool(record.get("late")))

    def to_record(self) -> Record:
        return {"features": self.features, "levels": self.levels, "members": self.members, "late": self.are_late}

    def matches(self, other: "Interactions") -> bool:
        return self is other or all(map(np.array_equal, self.to_record().values(), other.to_record().values()))

    def __len__(self) -> int:
        return len(self.members)

    @property
    def cells(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def shapes(self) -> Ints:
        shapes: Ints = (self.levels.max(axis=1).astype(np.int64) + 1)[self.members]
        return shapes

    @cached_property
    def starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))])

    @cached_property
    def layout(self) -> Ints:
        """For each group: its three bands, the strides of the first two, and its first cell."""
        strides = self.shapes[:, 1] * self.shapes[:, 2], self.shapes[:, 2]
        return np.column_stack([self.members, *strides, self.starts[:-1]])

    def bands_of(self, group: int) -> list[int]:
        return [band for band in self.members[group].tolist() if band]

    def banded(self, cells: Codes) -> Bytes:
        """Each row's level in each band, as bands × rows, given its cell in each feature."""
        levels = np.empty((len(self.features), cells.shape[1]), np.uint8)
        _band(cells, self.features, self.levels, levels)
        return levels

    def every_cell(self, group: int) -> Bytes:
        """Levels, as bands × rows, with a row for each cell of a group."""
        shape = self.shapes[group]
        levels = np.zeros((len(self.features), shape.prod()), np.uint8)
        levels[self.members[group]] = np.indices(shape).reshape(3, -1)
        return levels

    def count(self, levels: Bytes, classes: Codes, weights: Floats, counts: Floats) -> None:
        _count(self.layout, levels, classes, weights, np.empty(min(_STRIPE, len(classes)), np.uint32), counts)

    def own_counts(self, counts: Floats, levels: Bytes, classes: Array) -> Floats:
        """The count that each row's class has in its cell of each group, as groups × rows."""
        own = np.empty((len(self), len(classes)))
        for out, (a, b, c, stride_a, stride_b, start) in zip(own, self.layout, strict=True):
            out[:] = counts[classes, start + levels[a] * stride_a + levels[b] * stride_b + levels[c]]
        return own

    def evidence(
        self, chosen: Ints, counts: Floats, unit: float, levels: Bytes, classes: Ints, left_out: Floats, out: Array
    ) -> Array:
        """The log of a cell's count over what independence would give it, as groups × classes × rows.

        Each row first takes `left_out` from its class. Both sides gain a few rows, each of weight `unit`.
        """
        layout = self.layout[chosen]
        pseudo = unit * np.where(layout[:, 2], _PSEUDO_ROWS_OF_THREE, _PSEUDO_ROWS_OF_A_PAIR)
        _ratios(layout, self.starts, pseudo, counts, levels, classes, left_out, out)
        logs: Array = np.log(out, out=out)
        return logs


def margins(bands: int) -> Ints:
    return np.outer(np.arange(bands), [1, 0, 0])


@kernel
def _band(cells: Codes, features: Ints, levels: Bytes, out: Bytes) -> None:
    last = levels.shape[1] - 1
    for band in range(len(features)):
        found, level, target = cells[features[band]], levels[band], out[band]
        for row in range(len(target)):
            target[row] = level[index(min(found[row], last))]


@kernel
def _count(layout: Ints, levels: Bytes, classes: Codes, weights: Floats, places: Array, counts: Floats) -> None:
    for top in range(0, len(classes), _STRIPE):
        size = min(_STRIPE, len(classes) - top)
        for group in range(len(layout)):
            a, b, c = levels[layout[group, 0]], levels[layout[group, 1]], levels[layout[group, 2]]
            stride_a, stride_b, start = layout[group, 3], layout[group, 4], layout[group, 5]
            for step in range(size):
                row = index(top + step)
                places[step] = start + a[row] * stride_a + b[row] * stride_b + c[row]
            for step in range(size):
                row = index(top + step)
                counts[index(classes[row]), places[step]] += weights[row]


@vector_kernel
def _ratios(
    layout: Ints, starts: Ints, pseudo: Floats, counts: Floats, levels: Bytes, classes: Ints, left_out: Floats, out: Any
) -> None:
    total = 0.0
    for label in range(len(counts)):
        total += counts[label, 0]
    for group in range(len(layout)):
        a, b, c = levels[layout[group, 0]], levels[layout[group, 1]], levels[layout[group, 2]]
        start_a, start_b, start_c = starts[layout[group, 0]], starts[layout[group, 1]], starts[layout[group, 2]]
        stride_a, stride_b, start = layout[group, 3], layout[group, 4], layout[group, 5]
        extra = pseudo[group] / total
        for label in range(len(counts)):
            count, ratios = counts[label], out[group, label]
            whole = count[0]
            share = 1 / whole if whole > 0 else 0.0
            for row in range(len(ratios)):
                ratios[row] = (count[index(start + a[row] * stride_a + b[row] * stride_b + c[row])] * share + extra) / (
                    (count[index(start_a + a[row])] * share)
                    * (count[index(start_b + b[row])] * share)
                    * (count[index(start_c + c[row])] * share)
                    + extra
                )
        for row in range(len(left_out)):
            label, own = index(classes[row]), left_out[row]
            rest = counts[label, 0] - own
            share = 1 / rest if rest > 1e-9 * own else 0.0
            joint = max(counts[label, index(start + a[row] * stride_a + b[row] * stride_b + c[row])] - own, 0.0) * share
            apart = max(counts[label, index(start_a + a[row])] - own, 0.0) * share
            apart *= max(counts[label, index(start_b + b[row])] - own, 0.0) * share
            apart *= max(counts[label, index(start_c + c[row])] - own, 0.0) * share
            out[group, label, row] = (joint + extra) / (apart + extra)
