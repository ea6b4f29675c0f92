"""The tally of the count models: each column's weighted sum in each class."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tally import rows_of_classes
from tallybayes.errors import ForgetError, InputError, quoted
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.jit.simd import LANES, aligned_zeros, fma, load, padded, scratch, store
from tallybayes.matrix.inputs.blocks import (
    COUNTS,
    MISSING,
    PRESENCE,
    TILE,
    CellTransform,
    DenseBlock,
    SparseBlock,
    empty_range,
    prefetch_distance,
    range_flags,
    read_lanes,
    stripe_width,
    transformed,
    widened_range,
)
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import Matrix, ScanKernels
from tallybayes.matrix.kernels.parallel import count_in_threads

_SLACK = 1e-12  # How far below zero rounding may leave a sum, as a share of the most that its class has held.
_RESIDUE = 2.0**-46  # What is left of a sum after forgetting is rounding if it is a smaller share than this.
_TOLERANCE = 1e-6
_CACHED_CELLS = 1 << 19


@dataclass(slots=True)
class ColumnSums:
    """Each column's weighted sum in each class, and the weight of the rows in which it was missing."""

    columns: ColumnNames
    sums: Floats
    totals: Floats  # Of each class's sums.
    peaks: Floats  # The greatest total that each class has had, which sets the size of its rounding errors.
    missing: Floats | None = None
    threshold: float | None = None  # Given one, the sums count the cells above it.
    used: Ints | None = None  # A small batch holds these columns alone. It can only be added or subtracted.
    _histograms: dict[int, Counter[float]] = field(default_factory=dict)  # How many of a class's columns have each sum.
    _summed: tuple[Any, Floats] | None = None  # The last answer of `summed`, with NaN for the classes changed since.

    @classmethod
    def of(
        cls,
        rows: Matrix,
        labels: Labels,
        transform: CellTransform = COUNTS,
        n_jobs: int | None = None,
        narrow: bool = False,
    ) -> "ColumnSums":
        used, narrowed = rows.narrowed(transform) if narrow else (None, rows)
        sums, has_missing = _sum(narrowed, labels, transform, n_jobs)
        missing = _sum(narrowed, labels, MISSING, n_jobs)[0] if has_missing else None
        threshold = transform.threshold if transform.take == PRESENCE else None
        tally = cls.holding(rows.columns, sums, threshold)
        tally.missing, tally.used = missing, used
        return tally

    @classmethod
    def holding(cls, columns: ColumnNames, sums: Floats, threshold: float | None = None) -> "ColumnSums":
        totals = np.add.reduce(sums, 1)
        return cls(columns, sums, totals, totals.copy(), threshold=threshold)

    @classmethod
    def from_record(cls, record: Record, classes: int) -> "ColumnSums":
        columns = ColumnNames.from_record(record)
        shape = classes, columns.count
        sums = stored(record, "sums", np.float64, *shape, least=0)
        missing = None if record["missing"] is None else stored(record, "missing", np.float64, *shape, least=0)
        totals, peaks = (stored(record, name, np.float64, classes, least=0) for name in ("totals", "peaks"))
        require((abs(sums.sum(axis=1) - totals) <= _TOLERANCE * peaks).all(), "a class's total")
        threshold = None if record["threshold"] is None else float(record["threshold"])
        return cls(columns, sums, totals, peaks, missing, threshold)

    def to_record(self) -> Record:
        names = "sums", "totals", "peaks", "missing", "threshold"
        return self.columns.to_record() | {name: getattr(self, name) for name in names}

    def observed(self, weight: Floats, columns: Any = slice(None)) -> Floats:
        """The weight of the rows that have a value in each of these columns, given that of each class."""
        if self.missing is None:
            return weight[:, None]
        observed = weight[:, None] - self.missing[:, columns]
        return np.where(observed > _SLACK * weight[:, None], observed, 0.0)

    def summed(self, term: Callable[[int, Floats], Floats], key: Any) -> Floats:
        """For each class, `term(place, sums)` added up over all columns. Equal keys must mean the same term.

        After a small batch this costs in proportion to the number of different sums in the classes that it changed.
        """
        if self._summed is None or self._summed[0] != key:
            self._summed = key, np.full(len(self.sums), np.nan)
        answer = self._summed[1]
        for place in np.isnan(answer).nonzero()[0].tolist():
            if place not in self._histograms:
                sums, columns = np.unique(self.sums[place], return_counts=True)
                self._histograms[place] = Counter(dict(zip(sums.tolist(), columns.tolist(), strict=True)))
            histogram = self._histograms[place]
            answer[place] = term(place, np.fromiter(histogram, float)) @ np.fromiter(histogram.values(), float)
        return answer.copy()

    def with_classes(self, source: Ints) -> "ColumnSums":
        sums, totals, peaks = (rows_of_classes(table, source) for table in (self.sums, self.totals, self.peaks))
        missing = None if self.missing is None else rows_of_classes(self.missing, source)
        return replace(self, sums=sums, totals=totals, peaks=peaks, missing=missing, _histograms={}, _summed=None)

    def add(self, other: "ColumnSums", where: Ints) -> None:
        cells = self._cells_of(other, where)
        if other.missing is not None:
            self.missing = np.zeros(self.sums.shape) if self.missing is None else self.missing
            self.missing[cells] += other.missing
        if self._summed is None and other.used is None:
            for place, sums in zip(where.tolist(), other.sums, strict=True):
                self.sums[place] += sums
        else:
            self._write(cells, self.sums[cells] + other.sums, where)
        _add_totals(self.totals, self.peaks, other.totals, where)

    def subtract(self, other: "ColumnSums", where: Ints, left: Classes) -> None:
        cells = self._cells_of(other, where)
        before, emptied = self.sums[cells], where[left.rows[where] == 0]
        slack = _SLACK * self.peaks[where]
        sums = self._difference(before, other.sums, slack, other, where, left)
        totals = np.maximum(self.totals[where] - before.sum(axis=1), 0) + sums.sum(axis=1)
        totals = sums.sum(axis=1) if other.used is None else totals
        self._check_left(before, other.sums, totals, where, left)
        missing = None if self.missing is None else self.missing[cells]
        if other.missing is not None:
            learnt = np.zeros(sums.shape) if missing is None else missing
            missing = self._difference(
                learnt, other.missing, 1e-9 * (left.weight[where] + learnt.max()), other, where, left
            )
        self._write(cells, sums, where)
        self.totals[where] = totals
        for place in emptied.tolist():
            self._histograms.pop(place, None)
        self.sums[emptied] = self.totals[emptied] = self.peaks[emptied] = 0
        if self.missing is not None:
            self.missing[cells] = missing
            self.missing[emptied] = 0

    def _cells_of(self, other: "ColumnSums", where: Ints) -> Any:
        self.columns.check_same(other.columns)
        if other.threshold != self.threshold:
            raise InputError(f"Counts made with binarize={other.threshold} and {self.threshold} cannot be combined.")
        return where if other.used is None else (where[:, None], other.used)

    def _write(self, cells: Any, sums: Floats, where: Ints) -> None:
        if self._summed is not None:
            self._summed[1][where] = np.nan
            for at, place in enumerate(where.tolist()):
                histogram = self._histograms.pop(place, None)
                if histogram is not None and isinstance(cells, tuple):
                    histogram.update(sums[at].tolist())
                    for old in self.sums[place, cells[1]].tolist():
                        histogram[old] -= 1
                        if not histogram[old]:
                            del histogram[old]
                    self._histograms[place] = histogram
        self.sums[cells] = sums

    def _difference(
        self, learnt: Floats, gone: Floats, slack: Floats, other: "ColumnSums", where: Ints, left: Classes
    ) -> Floats:
        """`learnt - gone`, with rounding residue made zero. Raises `ForgetError` if a sum would be negative."""
        rest = learnt - gone
        for place, column in np.argwhere(rest < -slack[:, None])[:1]:
            name = self.columns.spelt(column if other.used is None else other.used[column])
            raise ForgetError(
                f"Cannot forget these rows: in column {name} they add up to {gone[place, column]:g}, but class "
                f"{quoted(left.values[where[place]])} has learnt only {learnt[place, column]:g}."
            )
        return np.where(rest > _RESIDUE * gone, rest, 0.0)

    def _check_left(self, before: Floats, gone: Floats, totals: Floats, where: Ints, left: Classes) -> None:
        for place in np.flatnonzero((left.rows[where] == 0) & (totals > 1e3 * _SLACK * self.peaks[where]))[:1]:
            raise ForgetError(
                f"Cannot forget these rows: they are as many as class {quoted(left.values[where[place]])} has learnt, "
                "but have other values."
            )
        largest = before.max(axis=1)
        is_coarse = (left.rows[where] > 0) & (largest * 2.0**-52 > _TOLERANCE * np.maximum(totals, left.weight[where]))
        for place in np.flatnonzero(is_coarse):
            if largest[place] * _RESIDUE >= 1 or (before[place] % 1).any() or (gone[place] % 1).any():
                raise ForgetError(
                    f"Cannot forget these rows: beside {largest[place]:g}, the rest of class "
                    f"{quoted(left.values[where[place]])} was lost to rounding. Fit again without them."
                )


def _sum(rows: Matrix, labels: Labels, transform: CellTransform, n_jobs: int | None) -> tuple[Floats, bool]:
    classes, stride = len(labels.values), padded(rows.columns.count)

    def count(start: int, stop: int, codes: Codes, weights: Floats) -> tuple[Floats, bool]:
        table = aligned_zeros(classes * stride)
        return table, rows.scan(_SUMMING, transform, start, stop, codes, weights, table, stride)

    (table, has_missing), *others = count_in_threads(count, rows, labels, classes * stride, n_jobs)
    for part, missing in others:
        table += part
        has_missing |= missing
    return table[: classes * stride].reshape(classes, stride)[:, : rows.columns.count], has_missing


@kernel
def _add_totals(totals: Floats, peaks: Floats, more: Floats, where: Ints) -> None:
    for at, place in enumerate(where):
        totals[place] += more[at]
        peaks[place] = max(peaks[place], totals[place])


@kernel
def _sum_dense(
    block: DenseBlock, transform: CellTransform, codes: Codes, weights: Floats, table: Floats, stride: int
) -> int:
    seen, ahead, tile = empty_range(), prefetch_distance(block), scratch(TILE)
    for left in range(0, block.columns, stripe_width(block)):
        right = min(left + stripe_width(block), block.columns)
        for row in range(block.rows):
            weight = weights[index(block.first + row)] if len(weights) else 1.0
            start = codes[index(block.first + row)] * stride
            for column in range(left, right, LANES):
                x = read_lanes(block, row, column, ahead, tile)
                seen = widened_range(seen, x)
                store(table, start + column, fma(transformed(x, transform), weight, load(table, start + column)))
    return range_flags(seen, transform)


@kernel
def _sum_sparse(
    block: SparseBlock, transform: CellTransform, codes: Codes, weights: Floats, table: Floats, stride: int
) -> None:
    values, columns, bounds, first = block
    for row in range(len(bounds) - 1):
        weight = weights[first + row] if len(weights) else 1.0
        start = codes[first + row] * stride
        low, high = np.int64(bounds[row] - bounds[0]), np.int64(bounds[row + 1] - bounds[0])
        next_start = codes[first + min(row + 1, len(bounds) - 2)] * stride
        for entry in range(low, high):
            if len(table) > _CACHED_CELLS:
                prefetch(table, next_start + columns[index(min(entry + high - low, len(columns) - 1))])
            table[index(start + columns[index(entry)])] += weight * transformed(
                np.float64(values[index(entry)]), transform
            )


_SUMMING = ScanKernels(_sum_dense, _sum_sparse)
