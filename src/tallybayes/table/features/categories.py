"""The tally of a column of categories."""

import hashlib
from collections.abc import Collection
from itertools import compress, islice, repeat
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints, Record
from tallybayes.jit.memory import check_room
from tallybayes.schema import arrow
from tallybayes.schema.matching import TRUTHS, Matcher, canonical, loosest
from tallybayes.schema.missing import NO_CATEGORY, is_no_value
from tallybayes.table.features.base import FIRST, MISSING, UNSEEN, Feature
from tallybayes.table.inputs.columns import Column, as_arrow, distinct_texts

_BYTES_A_VALUE = 150
_HASH_MARK = "\ufdd1"  # A noncharacter, which no real value starts with.

Spelt = tuple[list[str | None], Array]
"""A column of categories: their spellings, and each row's place among those."""


class Categories(Feature):
    """A cell for each distinct value. The first `planned` values have the same cells in every part of a model.

    A planned value that no row has is kept only as its hash, by which it gets its cell when it is learnt.
    The marks in `missing` are not learnt as values.
    """

    verbatim: frozenset[str] = frozenset()  # Values that format version 1 counted apart from their canonical form.

    def __init__(self, values: list[str], planned: int, counts: Floats, missing: frozenset[str] = NO_CATEGORY) -> None:
        self.places: dict[str | None, int] = {None: MISSING} | {value: at for at, value in enumerate(values, FIRST)}
        self.planned, self.counts, self.missing = planned, counts, missing
        self._matcher: tuple[Matcher, int] | None = None  # And how many of the cells it has been shown.

    def __reduce__(self) -> tuple[Any, ...]:
        saved = self.to_record()  # Which has no forgotten values.
        arguments = saved["values"], self.planned, np.ascontiguousarray(saved["counts"]), self.missing
        return Categories, arguments, {"verbatim": frozenset(saved["verbatim"])}

    @classmethod
    def of(cls, planned: list[str], classes: int, missing: frozenset[str] = NO_CATEGORY) -> "Categories":
        return cls(planned, len(planned), np.zeros((classes, FIRST + len(planned))), missing)

    @property
    def cells(self) -> int:
        return len(self.places) + 1

    def values(self, most: int | None = None) -> list[str]:
        """The values of the cells from `FIRST` on."""
        return list(islice(self.places, 1, most if most is None else most + 1))  # type: ignore[arg-type]

    def learnt(self) -> list[str]:
        """The values that some row has."""
        return list(compress(self.values(), self.counts[:, FIRST:].sum(axis=0).tolist()))

    def blank(self, classes: int) -> "Categories":
        blank = Categories.of(list(map(hashed, self.values(self.planned))), classes, self.missing)
        blank.verbatim = self.verbatim
        return blank

    def with_classes(self, source: Ints) -> "Categories":
        twin = super().with_classes(source)
        twin.places, twin._matcher = dict(self.places), None
        return twin

    def find(self, values: Spelt, out: Codes) -> None:
        texts, places = values
        if len(out) == len(texts) == 1:
            out[0] = self.cell_of(texts[0])
            return
        cells = self._cells_of(texts)
        if len(others := np.flatnonzero(~self.counts[:, cells].any(axis=0))):
            cells[others] = [self.cell_of(texts[at]) for at in others.tolist()]
        cells.take(places, out=out, mode="clip")

    def cell_of(self, text: str | None) -> int:
        """The cell by which a value is scored. One that matches none is unseen, unless it is a mark for missing."""
        if text is None:
            return MISSING
        if (known := self.match(text)) is not None:
            return self.places[known]
        # A plan has no classes yet. To it, whatever will be learnt is no mark.
        is_mark = is_no_value(text) if len(self.counts) else text in self.missing
        return MISSING if is_mark else self.places.get(text, UNSEEN)

    def match(self, text: str) -> str | None:
        """The learnt value that a `canonical` one stands for, if any. The mark `NA` does not stand for `Na`."""
        if (cell := self.places.get(text)) is not None and len(self.counts[:, cell].nonzero()[0]):
            return text
        return None if text in NO_CATEGORY and text in self.missing else self.matcher.match(text)

    @property
    def matcher(self) -> Matcher:
        """A matcher of the learnt values, which keeps up with them at a cost that follows what is new."""
        cells = self.cells
        if self._matcher is None:
            self._matcher = Matcher(self.learnt()), cells
        elif self._matcher[1] < cells:
            self._matcher[0].extend(list(islice(reversed(self.places), cells - self._matcher[1])))
            self._matcher = self._matcher[0], cells
        return self._matcher[0]

    def enter(self, values: Spelt, out: Codes) -> None:
        texts = (
            values[0] if self.missing.isdisjoint(values[0]) else [None if t in self.missing else t for t in values[0]]
        )
        self._cells_of(texts, grow=True).take(values[1], out=out, mode="clip")

    def aligned(self, other: "Categories", grow: bool) -> tuple[Array, Floats]:
        self.missing &= other.missing
        held: Any = other.counts[:, : other.cells].any(axis=0)
        held[:FIRST] = True
        cells = np.concatenate([[MISSING, UNSEEN], self._cells_of(list(compress(other.values(), held[FIRST:])), grow)])
        counts, known = other.counts[:, : other.cells][:, held], cells != UNSEEN
        counts[:, UNSEEN] = counts[:, ~known].sum(axis=1)
        known[UNSEEN] = True
        return cells[known], counts[:, known]

    def hash_forgotten(self, cells: Array) -> None:
        """Hide the planned values among these cells that no row has any more."""
        self._matcher = None
        planned = cells[(cells >= FIRST) & (cells < FIRST + self.planned)]
        values = self.values(self.planned)
        self._rename({values[at - FIRST]: hashed(values[at - FIRST]) for at in planned if not self.counts[:, at].any()})

    def to_record(self) -> Record:
        values, later = self.values(), FIRST + self.planned
        # Forgotten values leave no trace, and nor does the order in which the others came.
        held = (np.flatnonzero(self.counts[:, later : self.cells].any(axis=0)) + self.planned).tolist()
        kept = [*range(self.planned), *sorted(held, key=values.__getitem__)]
        counts = self.counts[:, np.array([MISSING - FIRST, UNSEEN - FIRST, *kept]) + FIRST]
        saved = {"values": [values[at] for at in kept], "planned": self.planned, "missing": sorted(self.missing)}
        verbatim = sorted(self.verbatim.intersection(self.learnt())) if self.verbatim else []
        return {"type": "categories", **saved, "verbatim": verbatim, "counts": counts}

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
            self._matcher = None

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


def spelt(column: Column, is_boolean: bool, verbatim: Collection[str] = ()) -> Spelt:
    """A column's distinct values in their `canonical` form, and each row's place among them."""
    values, places = distinct_texts(column)
    values = [text if text in verbatim else text and canonical(text) for text in values]
    return [text and _truth(text) for text in values] if is_boolean else values, places


def as_learnt(column: Column, known: Categories) -> Column:
    """A column with each value spelt as the learnt one that it stands for."""
    if isinstance(column, list) and all(type(cell) is str and cell in known.places for cell in column):
        return column
    texts, places = distinct_texts(column)
    matched = [text if text is None or text in known.places else known.match(canonical(text)) or text for text in texts]
    if matched == texts:
        return column
    return matched if isinstance(column, list) else as_arrow(arrow.strings(matched).take(arrow.from_numpy(places)))


def _truth(text: str) -> str | None:
    truth = TRUTHS.get(loosest(text))
    return None if is_no_value(text) else text if truth is None else str(truth).lower()
