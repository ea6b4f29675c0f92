"""The tally of a column of categories."""

import hashlib
from itertools import compress, islice, repeat
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints, Record
from tallybayes.jit.memory import check_room
from tallybayes.table.features.base import FIRST, MISSING, UNSEEN, Feature
from tallybayes.table.inputs.cells import NO_CATEGORY, category
from tallybayes.table.inputs.columns import Column, spellings

TRUTHS = {"1": "true", "0": "false"}
_BYTES_A_VALUE = 150
_HASH_MARK = "\ufdd1"  # A noncharacter, which no real value starts with.

Spelt = tuple[list[str | None], Array]
"""A column of categories: their spellings, and each row's place among those."""


class Categories(Feature):
    """A cell for each distinct value. The first `planned` values have the same cells in every part of a model.

    A planned value that no row has is kept only as its hash, by which it gets its cell when it is learnt.
    """

    def __init__(self, values: list[str], planned: int, counts: Floats) -> None:
        self.places: dict[str | None, int] = {None: MISSING} | {value: at for at, value in enumerate(values, FIRST)}
        self.planned, self.counts = planned, counts

    @classmethod
    def of(cls, planned: list[str], classes: int) -> "Categories":
        return cls(planned, len(planned), np.zeros((classes, FIRST + len(planned))))

    @property
    def cells(self) -> int:
        return len(self.places) + 1

    def values(self, most: int | None = None) -> list[str]:
        """The values of the cells from `FIRST` on."""
        return list(islice(self.places, 1, most if most is None else most + 1))  # type: ignore[arg-type]

    def blank(self, classes: int) -> "Categories":
        return Categories.of(list(map(hashed, self.values(self.planned))), classes)

    def with_classes(self, source: Ints) -> "Categories":
        twin = super().with_classes(source)
        twin.places = dict(self.places)
        return twin

    def find(self, values: Spelt, out: Codes) -> None:
        spelt, places = values
        if len(out) == len(spelt) == 1:
            out[0] = self.cell_of(spelt[0])
            return
        cells = self._cells_of(spelt)
        if not NO_CATEGORY.isdisjoint(spelt):
            marks = [at for at, value in enumerate(spelt) if value in NO_CATEGORY]
            cells[marks] = [self.cell_of(spelt[at]) for at in marks]
        cells.take(places, out=out, mode="clip")

    def cell_of(self, value: str | None) -> int:
        """The cell by which a value is scored."""
        cell = self.places.get(value, UNSEEN)
        is_plan = not len(self.counts)  # It has no classes yet, and so cannot tell what will be learnt.
        return MISSING if value in NO_CATEGORY and not (is_plan or self.counts[:, cell].any()) else cell

    def enter(self, values: Spelt, out: Codes) -> None:
        self._cells_of(values[0], grow=True).take(values[1], out=out, mode="clip")

    def aligned(self, other: "Categories", grow: bool) -> tuple[Array, Floats]:
        held: Any = other.counts[:, : other.cells].any(axis=0)
        held[:FIRST] = True
        cells = np.concatenate([[MISSING, UNSEEN], self._cells_of(list(compress(other.values(), held[FIRST:])), grow)])
        counts, known = other.counts[:, : other.cells][:, held], cells != UNSEEN
        counts[:, UNSEEN] = counts[:, ~known].sum(axis=1)
        known[UNSEEN] = True
        return cells[known], counts[:, known]

    def hash_forgotten(self, cells: Array) -> None:
        """Hide the planned values among these cells that no row has any more."""
        planned = cells[(cells >= FIRST) & (cells < FIRST + self.planned)]
        values = self.values(self.planned)
        self._rename({values[at - FIRST]: hashed(values[at - FIRST]) for at in planned if not self.counts[:, at].any()})

    def to_record(self) -> Record:
        values, later = self.values(), FIRST + self.planned
        # Forgotten values leave no trace, and nor does the order in which the others came.
        held = (np.flatnonzero(self.counts[:, later : self.cells].any(axis=0)) + self.planned).tolist()
        kept = [*range(self.planned), *sorted(held, key=values.__getitem__)]
        counts = self.counts[:, np.array([MISSING - FIRST, UNSEEN - FIRST, *kept]) + FIRST]
        return {"type": "categories", "values": [values[at] for at in kept], "planned": self.planned, "counts": counts}

    def _cells_of(self, values: list[Any], grow: bool = False) -> Codes:
        cells = np.fromiter(map(self.places.get, values, repeat(UNSEEN)), np.int32, len(values))
        if grow and len(unseen := (cells == UNSEEN).nonzero()[0]):
            new = [values[place] for place in unseen.tolist()]
            if hidden := {value for value in self.values(self.planned) if value.startswith(_HASH_MARK)}:
                self._rename({hashed(value): value for value in set(new) if hashed(value) in hidden})
            self._include([value for value in dict.fromkeys(new) if value not in self.places])
            cells[unseen] = self._cells_of(new)
        return cells

    def _rename(self, names: dict[Any, str]) -> None:
        if names:
            self.places = {names.get(value, value): at for value, at in self.places.items()}

    def _include(self, new: list[str]) -> None:
        cells, (classes, room) = self.cells + len(new), self.counts.shape
        if cells > room:
            what = f"A column with {cells:,} distinct values and {classes:,} classes"
            check_room(
                2 * cells * (8 * classes + _BYTES_A_VALUE), what, 'Set its kind to "ignore", or group its values.'
            )
            counts = np.zeros((classes, max(cells, 2 * room)))
            counts[:, :room] = self.counts
            self.counts = counts
        self.places.update(zip(new, range(self.cells, self.cells + len(new)), strict=True))


def hashed(value: str) -> str:
    if value.startswith(_HASH_MARK):
        return value
    return _HASH_MARK + hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()


def spelt(column: Column, is_boolean: bool) -> Spelt:
    values, places = spellings(column)
    values = [text and category(text) for text in values]
    return [text and TRUTHS.get(text, text) for text in values] if is_boolean else values, places
