"""The tally of a column of numbers: in fixed bins, or point by point."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints, Record
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index
from tallybayes.table.features.base import FIRST, MISSING, UNSEEN, Feature

MOST_BINS = 128
_MOST_POINTS = 2048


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


class DistinctNumbers(Feature):
    """Numbers as they are, for a column that has shown too little to be binned, and for kernel densities.

    When there come to be too many, they all lose binary digits. How many depends only on the values, and not on their
    order, so any two of these tallies can be added.
    """

    def __init__(self, points: Floats, dropped_bits: int, counts: Floats, bins: Bins | None = None) -> None:
        self.points, self.dropped_bits, self.counts = points, dropped_bits, counts
        self.bins = bins  # Empty ones, by which the column is counted in groups.

    def __reduce__(self) -> tuple[Any, ...]:
        saved = self.to_record()  # Which has no forgotten values.
        return DistinctNumbers, (saved["points"], self.dropped_bits, np.ascontiguousarray(saved["counts"]), self.bins)

    @classmethod
    def none(cls, classes: int, bins: Bins | None = None) -> "DistinctNumbers":
        return cls(np.empty(0), 0, np.zeros((classes, FIRST)), bins)

    @property
    def cells(self) -> int:
        return FIRST + len(self.points)

    def blank(self, classes: int) -> "DistinctNumbers":
        return DistinctNumbers(np.empty(0), self.dropped_bits, np.zeros((classes, FIRST)), self.bins)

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

    def aligned(self, other: "DistinctNumbers", grow: bool) -> tuple[Array, Floats]:
        if grow:
            self._include(other.points, max(self.dropped_bits, other.dropped_bits))
        cells = np.empty(len(other.points), np.int32)
        self.find(other.points, cells)
        return np.arange(self.cells), _gathered(other.counts, cells, self.cells)

    def binned(self) -> Bins:
        """The same counts in its `bins`, or else in bins that suit them now."""
        weights = self.counts[:, FIRST:].sum(axis=0)
        cuts = self.bins.cuts if self.bins else quantile_cuts(self.points[weights > 0], weights[weights > 0], MOST_BINS)
        bins = Bins.cut_at(cuts, len(self.counts))
        bins.counts = _gathered(self.counts, FIRST + np.searchsorted(bins.cuts, self.points, "right"), bins.cells)
        return bins

    def to_record(self) -> Record:
        kept = self.counts.any(axis=0) | (np.arange(self.cells) < FIRST)
        points, counts = self.points[kept[FIRST:]], self.counts[:, kept]
        saved = {"type": "points", "points": points, "dropped_bits": self.dropped_bits, "counts": counts}
        return saved | ({"cuts": self.bins.cuts} if self.bins else {})

    def _include(self, values: Floats, bits: int) -> None:
        points = np.unique(_rounded(np.concatenate([self.points, values]), bits))
        while np.count_nonzero(np.diff(_rounded(points, bits))) >= _MOST_POINTS:
            bits += 1
        points = np.unique(_rounded(points, bits))
        cells = FIRST + np.searchsorted(points, _rounded(self.points, bits))
        self.points, self.dropped_bits, self.counts = points, bits, _gathered(self.counts, cells, FIRST + len(points))


def even_runs(weights: Array, most: int) -> Ints:
    """Put neighbouring cells in at most `most` runs of about equal weight. The run of each cell, from 0."""
    if len(weights) <= most:
        return np.arange(len(weights))
    # One heavy value gets a run to itself, and leaves the runs that it would have spanned to the others.
    for _ in range(8):
        if weights.max() <= (share := weights.sum() / most):
            break
        weights = np.minimum(weights, share)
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
    if size == counts.shape[1] + 1 and (np.diff(cells, prepend=FIRST - 1) > 0).all():
        # One new point, as one row brings, needs only a plain copy.
        return np.insert(counts, FIRST + np.count_nonzero(cells == np.arange(FIRST, size - 1)), 0, axis=1)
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
