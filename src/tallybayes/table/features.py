"""The tally of one column: the weight of each class's rows in each of its cells.

Cell 0 holds the missing values. Cell 1 stays empty, and stands for a value that was never learnt.
"""

import hashlib
from abc import ABC, abstractmethod
from itertools import compress, islice, repeat
from typing import Any, NamedTuple, Self

import numpy as np

from tallybayes.core.jit import kernel
from tallybayes.core.machine import index
from tallybayes.core.memory import check_room
from tallybayes.core.modelfile import require, stored
from tallybayes.core.tally import rows_of_classes
from tallybayes.core.types import Array, Codes, Floats, Ints, Record
from tallybayes.table.cells import NO_CATEGORY, Column, category, spellings

MISSING, UNSEEN, FIRST = 0, 1, 2
MOST_BINS = 128
_MOST_POINTS = 2048
_BYTES_A_VALUE = 150
_VEIL = "\ufdd1"  # A noncharacter, which no real value starts with.
TRUTHS = {"1": "true", "0": "false"}

Spelt = tuple[list[str | None], Array]
"""A column of categories: their spellings, and each row's place among those."""


class Source(NamedTuple):
    """A column; or, with a `period` in seconds, where its dates fall in the day, the week or the year."""

    column: Any
    period: float = 0.0


class Feature(ABC):
    """`counts` is classes × cells, and may have spare cells at its end."""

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
        """Distinct cells of this tally, and the other's counts in them."""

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


class Bins(Feature):
    """Numbers in fixed bins. A number equal to a cut is in the bin above it."""

    def __init__(self, cuts: Floats, counts: Floats) -> None:
        self.cuts, self.counts = cuts, counts
        self._padded = np.full(MOST_BINS, np.nan)
        self._padded[: len(cuts)] = cuts

    @classmethod
    def cut_at(cls, cuts: Floats, classes: int) -> "Bins":
        return cls(cuts, np.zeros((classes, FIRST + len(cuts) + 1)))

    @property
    def cells(self) -> int:
        return int(self.counts.shape[1])

    def blank(self, classes: int) -> "Bins":
        return Bins.cut_at(self.cuts, classes)

    def find(self, values: Floats, out: Codes) -> None:
        _search(self._padded, values, out)

    def matches(self, other: Feature) -> bool:
        return isinstance(other, Bins) and (other.cuts is self.cuts or np.array_equal(other.cuts, self.cuts))

    def aligned(self, other: "Bins", grow: bool) -> tuple[Array, Floats]:
        return np.arange(self.cells), other.counts

    def to_record(self) -> Record:
        return {"type": "bins", "cuts": self.cuts, "counts": self.counts}


class Points(Feature):
    """Numbers as they are, for a column that has shown too little to be binned, and for kernel densities.

    When there come to be too many, they all lose binary digits. How many depends only on the values, and not on their
    order, so any two of these tallies can be added.
    """

    def __init__(self, points: Floats, dropped_bits: int, counts: Floats) -> None:
        self.points, self.dropped_bits, self.counts = points, dropped_bits, counts

    @classmethod
    def none(cls, classes: int) -> "Points":
        return cls(np.empty(0), 0, np.zeros((classes, FIRST)))

    @property
    def cells(self) -> int:
        return FIRST + len(self.points)

    def blank(self, classes: int) -> "Points":
        return Points(np.empty(0), self.dropped_bits, np.zeros((classes, FIRST)))

    def find(self, values: Floats, out: Codes) -> None:
        rounded = _rounded(values, self.dropped_bits)
        places = np.searchsorted(self.points, rounded)
        out[:] = np.where(np.append(self.points, np.nan)[places] == rounded, FIRST + places, UNSEEN)
        out[np.isnan(values)] = MISSING

    def enter(self, values: Floats, out: Codes) -> None:
        self.find(values, out)
        if (out == UNSEEN).any():
            self._include(values[out == UNSEEN], self.dropped_bits)
            self.find(values, out)

    def aligned(self, other: "Points", grow: bool) -> tuple[Array, Floats]:
        if grow:
            self._include(other.points, max(self.dropped_bits, other.dropped_bits))
        cells = np.empty(len(other.points), np.int32)
        self.find(other.points, cells)
        return np.arange(self.cells), _gathered(other.counts, cells, self.cells)

    def binned(self) -> Bins:
        """The same counts in bins that suit them now."""
        weights = self.counts[:, FIRST:].sum(axis=0)
        bins = Bins.cut_at(quantile_cuts(self.points[weights > 0], weights[weights > 0], MOST_BINS), len(self.counts))
        bins.counts = _gathered(self.counts, FIRST + np.searchsorted(bins.cuts, self.points, "right"), bins.cells)
        return bins

    def to_record(self) -> Record:
        kept = self.counts.any(axis=0) | (np.arange(self.cells) < FIRST)
        points, counts = self.points[kept[FIRST:]], self.counts[:, kept]
        return {"type": "points", "points": points, "dropped_bits": self.dropped_bits, "counts": counts}

    def _include(self, values: Floats, bits: int) -> None:
        points = np.unique(_rounded(np.concatenate([self.points, values]), bits))
        while np.count_nonzero(np.diff(_rounded(points, bits))) >= _MOST_POINTS:
            bits += 1
        points = np.unique(_rounded(points, bits))
        cells = FIRST + np.searchsorted(points, _rounded(self.points, bits))
        self.points, self.dropped_bits, self.counts = points, bits, _gathered(self.counts, cells, FIRST + len(points))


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
        return Categories.of(list(map(veiled, self.values(self.planned))), classes)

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

    def veil_forgotten(self, cells: Array) -> None:
        """Hide the planned values among these cells that no row has any more."""
        planned = cells[(cells >= FIRST) & (cells < FIRST + self.planned)]
        values = self.values(self.planned)
        self._rename({values[at - FIRST]: veiled(values[at - FIRST]) for at in planned if not self.counts[:, at].any()})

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
            if hidden := {value for value in self.values(self.planned) if value.startswith(_VEIL)}:
                self._rename({veiled(value): value for value in set(new) if veiled(value) in hidden})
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


def veiled(value: str) -> str:
    if value.startswith(_VEIL):
        return value
    return _VEIL + hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()


def spelt(column: Column, is_boolean: bool) -> Spelt:
    values, places = spellings(column)
    values = [text and category(text) for text in values]
    return [text and TRUTHS.get(text, text) for text in values] if is_boolean else values, places


def feature_from(record: Record, classes: int) -> Feature:
    counts = stored(record, "counts", np.float64, classes, None, least=0)
    feature: Feature
    if record["type"] == "categories":
        values, planned = record["values"], record["planned"]
        require(set(map(type, values)) <= {str} and type(planned) is int and 0 <= planned <= len(values), "a category")
        feature = Categories(values, planned, counts)
        require(feature.cells == FIRST + len(values), "a repeated category")
    elif record["type"] == "bins":
        cuts = stored(record, "cuts", np.float64, counts.shape[1] - FIRST - 1)
        require(len(cuts) < MOST_BINS and (cuts[1:] > cuts[:-1]).all(), "the order of the bins")
        feature = Bins(cuts, counts)
    else:
        points, bits = stored(record, "points", np.float64, None), record["dropped_bits"]
        require(record["type"] == "points" and type(bits) is int and 0 <= bits < 60, "the type of a column")
        require((points[1:] > points[:-1]).all(), "the order of the points")
        feature = Points(points, bits, counts)
    require(counts.shape[1] == feature.cells and not counts[:, UNSEEN].any(), "the shape of a column's counts")
    return feature


def even_runs(weights: Array, most: int) -> Ints:
    """Put neighbouring cells in at most `most` runs of about equal weight. The run of each cell, from 0."""
    if len(weights) <= most:
        return np.arange(len(weights))
    # One heavy value gets a run to itself, and leaves the runs that it would have spanned to the others.
    for _ in range(8):
        weights = np.minimum(weights, weights.sum() / most)
    runs = np.minimum((np.cumsum(weights) - weights / 2) / weights.sum() * most, most - 1).astype(np.int64)
    return np.concatenate([[0], np.cumsum(np.diff(runs) > 0)])


def quantile_cuts(points: Floats, weights: Array, most: int) -> Floats:
    """Cuts halfway between some of these sorted values."""
    last = np.flatnonzero(np.diff(even_runs(weights, most)))
    halfway = points[last] / 2 + points[last + 1] / 2
    return np.where(halfway > points[last], halfway, points[last + 1])


def _rounded(values: Floats, bits: int) -> Floats:
    """Values with their last binary digits dropped. Infinities become large numbers."""
    rounded: Floats = (np.clip(values, -1e300, 1e300).view(np.int64) >> bits << bits).view(np.float64) + 0.0
    return rounded


def _gathered(counts: Floats, cells: Array, size: int) -> Floats:
    """Counts in `size` cells, where those from `FIRST` on have moved to `cells`."""
    gathered = np.zeros((size, len(counts)))
    gathered[:FIRST] = counts.T[:FIRST]
    np.add.at(gathered, cells, counts.T[FIRST:])
    return np.ascontiguousarray(gathered.T)


@kernel
def _search(cuts: Floats, values: Floats, out: Codes) -> None:
    """A binary search with no branches. The cuts are padded with NaN, which no value reaches."""
    for row in range(len(out)):
        value, place = values[row], 0
        for step in (64, 32, 16, 8, 4, 2, 1):
            place += step * (cuts[index(place + step - 1)] <= value)
        out[row] = FIRST + place if value == value else MISSING


@kernel
def count_cells(cells: Codes, classes: Codes, weights: Floats, counts: Floats) -> None:
    for row in range(len(cells)):
        counts[index(classes[row]), index(cells[row])] += weights[row]
