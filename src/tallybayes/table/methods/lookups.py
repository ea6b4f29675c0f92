"""Evidence that is looked up by cell: that of each feature, and of each group that has a weight."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bytes, Codes, Floats, Ints
from tallybayes.core.bayes.deferral import Deferral
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index
from tallybayes.table.features.base import UNSEEN, Feature, FeatureKey
from tallybayes.table.features.block import BlockValues, label_of
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.methods.scorer import Adder, ColumnScorer, ColumnTerm
from tallybayes.table.tally import TableTally

_CELLS_A_CALL = 20_000  # Weighing this many cells takes about as long as the calls that it takes to weigh one row.
_STRIPE = 256
_NOTHING_LEFT_OUT = np.zeros(0, np.int64), np.zeros(0)


class LookupTables(NamedTuple):
    """The scores of every cell, as cells × classes: each feature's from its start, and then each group's."""

    scores: Floats
    starts: Ints
    layout: Ints


@dataclass
class LookupScorer(ColumnScorer):
    """Scores binned and categorical columns, and their interactions, by looking up each row's cells.

    The table of all cells is deferred. Until it is built, only the cells at hand are weighed.
    """

    tally: TableTally
    features: dict[FeatureKey, Feature]
    weigh: dict[FeatureKey, Callable[[Array], Floats]]  # From cells to classes × cells.
    group_weights: Floats = field(default_factory=lambda: np.zeros(0))
    unit: float = 1.0
    _deferral: Deferral = field(default_factory=Deferral)

    @cached_property
    def chosen(self) -> Ints:
        """The groups that have a weight."""
        return np.flatnonzero(self.group_weights)

    @property
    def nanoseconds(self) -> float:
        return 10 * len(self.features) + (len(self.features) + len(self.chosen)) * (1 + len(self.tally.weight) / 8)

    def keys_of(self, group: int) -> list[FeatureKey]:
        keys, groups = list(self.features), self.tally.groups
        return [keys[groups.features[band]] for band in groups.bands_of(group)]

    def terms(self, frame: Frame) -> Iterator[ColumnTerm]:
        cells = BlockValues(frame, self.tally.kinds).cells(self.features)
        for key, found in zip(self.features, cells, strict=True):
            yield ColumnTerm(label_of(key), (key.column,), self.weigh[key](found).T)
        if len(self.chosen):
            together: dict[frozenset[FeatureKey], ColumnTerm] = {}
            for group, scores in zip(
                self.chosen, self.of_groups(self.chosen, self.tally.groups.banded(cells)), strict=True
            ):
                keys = self.keys_of(group)
                new = ColumnTerm(" × ".join(map(label_of, keys)), tuple(key.column for key in keys), 0 * scores.T)
                together.setdefault(frozenset(keys), new).scores[:] += scores.T
            yield from together.values()

    def adder(self, frame: Frame) -> Adder:
        classes = len(self.tally.weight)
        if "tables" not in vars(self):
            cost = _CELLS_A_CALL + 4 * len(frame) * classes * (len(self.features) + len(self.chosen))
            cells = sum(feature.cells for feature in self.features.values()) + 200 * len(self.chosen)
            if not self._deferral.is_over(cost, cells * classes + 2 * _CELLS_A_CALL):
                return self._adder_from_counts(frame)
        tables, kinds, features, groups = self.tables, self.tally.kinds, self.features, self.tally.groups

        def add(rows: slice, block: Frame, out: Floats) -> None:
            cells = BlockValues(block, kinds).cells(features)
            _add_up(*tables, cells, groups.banded(cells), np.empty(_STRIPE, np.uint32), out)

        return add

    @cached_property
    def tables(self) -> LookupTables:
        groups = self.tally.groups
        parts = [self.weigh[key](np.arange(feature.cells)) for key, feature in self.features.items()]
        parts += [
            self.of_groups(self.chosen[at : at + 1], groups.every_cell(group))[0]
            for at, group in enumerate(self.chosen)
        ]
        starts = np.cumsum([0, *(part.shape[1] for part in parts)])
        layout = groups.layout[self.chosen]
        layout[:, -1] = starts[len(self.features) : -1]
        return LookupTables(np.ascontiguousarray(np.hstack(parts).T), starts[: len(self.features) + 1], layout)

    def _adder_from_counts(self, frame: Frame) -> Adder:
        cells = BlockValues(frame, self.tally.kinds).cells(self.features)
        scores: Any = sum(self.weigh[key](found) for key, found in zip(self.features, cells, strict=True))
        if len(self.chosen):
            scores += self.of_groups(self.chosen, self.tally.groups.banded(cells)).sum(axis=0)

        def add(rows: slice, block: Frame, out: Floats) -> None:
            out += scores.T[rows]

        return add

    def of_groups(self, chosen: Ints, levels: Bytes) -> Floats:
        tally = self.tally
        out = np.empty((len(chosen), len(tally.weight), levels.shape[1]))
        tally.groups.evidence(chosen, tally.group_counts, self.unit, levels, *_NOTHING_LEFT_OUT, out)
        out *= self.group_weights[chosen, None, None]
        return out


@kernel
def _add_up(
    scores: Floats, starts: Ints, layout: Ints, cells: Codes, levels: Bytes, places: Array, out: Floats
) -> None:
    for top in range(0, len(out), _STRIPE):
        size = min(_STRIPE, len(out) - top)
        for term in range(len(cells) + len(layout)):
            if term < len(cells):
                found, start, known = cells[term], starts[term], starts[term + 1] - starts[term]
                for step in range(size):
                    # Another thread may have learnt a value since the tables were made.
                    cell = found[index(top + step)]
                    places[step] = start + (cell if cell < known else UNSEEN)
            else:
                group = term - len(cells)
                a, b, c = levels[layout[group, 0]], levels[layout[group, 1]], levels[layout[group, 2]]
                stride_a, stride_b, start = layout[group, 3], layout[group, 4], layout[group, 5]
                for step in range(size):
                    row = index(top + step)
                    places[step] = start + a[row] * stride_a + b[row] * stride_b + c[row]
            if out.shape[1] == 2:
                for step in range(size):
                    row, place = index(top + step), places[step]
                    out[row, 0], out[row, 1] = out[row, 0] + scores[place, 0], out[row, 1] + scores[place, 1]
            else:
                for step in range(size):
                    row, place = index(top + step), places[step]
                    for label in range(out.shape[1]):
                        out[row, label] += scores[place, label]
