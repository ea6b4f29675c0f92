"""The tally of the Gaussian model: weights, sums and sums of squares, precise enough to forget an outlier."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import count_codes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tally import rows_of_classes
from tallybayes.errors import ForgetError, quoted
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.simd import padded
from tallybayes.matrix.inputs.blocks import MISSING, NUMBERS
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.kernels.double_double import Extended, plus, renormalised, times
from tallybayes.matrix.kernels.parallel import check_table
from tallybayes.matrix.kernels.power_sums import power_sums, powers_at

# The fields of a cell. The first three are extended numbers. The noise bounds the error in the sum of squares.
_WEIGHT, _SUM, _SQUARES, _ROWS, _NONZERO, _NOISE, _FIELDS = 0, 2, 4, 6, 7, 8, 9
_ROUNDING, _PLAIN_ROUNDING = 2.0**-102, 2.0**-48
_VARIANCE_TOLERANCE, _CONSTANT_TOLERANCE = 1e-6, 1e-12
_NEVER_LEARNT, _ROUNDED_AWAY = 1, 2


class MomentSummary(NamedTuple):
    """Weight, mean and summed squared deviation, for each class and column or for each column. All 0 with no rows."""

    weight: Floats
    mean: Floats
    squares: Floats


@dataclass(slots=True)
class Moments:
    """The weight, sum and sum of squares of each class and column, in nine floats. Missing values are skipped."""

    columns: ColumnNames
    cells: Floats

    @classmethod
    def of(cls, rows: Matrix, labels: Labels, n_jobs: int | None = None) -> "Moments":
        shape = len(labels.values), rows.columns.count
        check_table(shape[0] * shape[1] * _FIELDS)
        parts, stride = power_sums(rows, labels, NUMBERS, n_jobs), padded(shape[1])
        cells = np.zeros((*shape, _FIELDS))
        weights = np.empty(0) if labels.weights is None else labels.weights
        _set_weights(cells, count_codes(labels.codes, shape[0]), labels.codes, weights)
        if any(has_missing for _, has_missing in parts):
            for table, _ in power_sums(rows, labels, MISSING, n_jobs):
                _collect(cells, table, stride, True)
        for table, _ in parts:
            _collect(cells, table, stride, False)
        return cls(rows.columns, cells)

    @classmethod
    def none(cls, columns: ColumnNames, classes: int) -> "Moments":
        """The moments of no rows."""
        return cls(columns, np.zeros((classes, columns.count, _FIELDS)))

    @classmethod
    def from_summary(cls, columns: ColumnNames, summary: MomentSummary, rows: Ints) -> "Moments":
        """The moments of classes with these numbers of rows."""
        cells = np.zeros((*summary.mean.shape, _FIELDS))
        weight, mean, squares = np.array(np.broadcast_arrays(*summary), np.float64, order="C")
        _expand(cells, weight, mean, squares, rows)
        return cls(columns, cells)

    @classmethod
    def from_record(cls, record: Record, classes: int) -> "Moments":
        columns = ColumnNames.from_record(record)
        cells = stored(record, "moments", np.float64, classes, columns.count, _FIELDS)
        require((cells[..., [_WEIGHT, _SQUARES, _ROWS, _NONZERO, _NOISE]] >= 0).all(), "a negative moment")
        moments = cls(columns, cells)
        require(all(np.isfinite(summary).all() for summary in moments.summaries()), "a mean or a variance")
        return moments

    def to_record(self) -> Record:
        return self.columns.to_record() | {"moments": self.cells}

    def summaries(self) -> tuple[MomentSummary, MomentSummary]:
        """The summary of each class, and that of all the classes together."""
        by_class, pooled = np.empty((3, *self.cells.shape[:2])), np.zeros((3, self.columns.count))
        _summarise(self.cells, by_class, pooled)
        return MomentSummary(by_class[0], by_class[1], by_class[2]), MomentSummary(pooled[0], pooled[1], pooled[2])

    def with_classes(self, source: Ints) -> "Moments":
        return Moments(self.columns, rows_of_classes(self.cells, source))

    def add(self, other: "Moments", where: Ints) -> None:
        self.columns.check_same(other.columns)
        _add(self.cells, other.cells, where, 1.0)

    def subtract(self, other: "Moments", where: Ints, left: Classes) -> None:
        self.columns.check_same(other.columns)
        rest = self.cells[where]
        _add(rest, other.cells, np.arange(len(where)), -1.0)
        fault, place, column = _clear_rounding(rest, other.cells, left.rows[where])
        if fault:
            cell = f"column {self.columns.spelt(column)} of class {quoted(left.values[where[place]])}"
            if fault == _NEVER_LEARNT:
                raise ForgetError(f"Cannot forget these rows: {cell} has not learnt such values.")
            raise ForgetError(
                f"Cannot forget these rows: they are so large that the rest of {cell} was lost to rounding. "
                "Fit again without them."
            )
        self.cells[where] = rest


@inline
def _get(cell: Floats, field: int) -> Extended:
    return cell[field], cell[field + 1]


@inline
def _increase(cell: Floats, field: int, amount: Extended, sign: float) -> None:
    cell[field], cell[field + 1] = renormalised(plus(_get(cell, field), (sign * amount[0], sign * amount[1])))


@inline
def _centre(cell: Floats) -> tuple[float, float]:
    """The mean and the summed squared deviation of a cell that has weight."""
    rough = cell[_SUM] / cell[_WEIGHT]
    excess = renormalised(plus(_get(cell, _SUM), times(_get(cell, _WEIGHT), -rough)))[0]
    about_rough = renormalised(plus(_get(cell, _SQUARES), times(_get(cell, _SUM), -rough)))[0]
    mean = rough + excess / cell[_WEIGHT]
    return mean, about_rough - mean * excess


@kernel
def _set_weights(cells: Floats, rows: Ints, codes: Codes, weights: Floats) -> None:
    """Give each cell its class's weight and rows. With no `weights`, each row weighs one."""
    for row in range(len(weights)):
        first = cells[codes[row], 0]
        first[_ROWS] += weights[row] > 0
        _increase(first, _WEIGHT, (weights[row], -0.0), 1.0)
    for place in range(cells.shape[0]):
        first = cells[place, 0]
        count = first[_ROWS] if len(weights) else rows[place]
        weight = _get(first, _WEIGHT) if len(weights) else (count, 0.0)
        for column in range(cells.shape[1]):
            cell = cells[place, column]
            cell[_WEIGHT], cell[_WEIGHT + 1], cell[_ROWS] = weight[0], weight[1], count


@kernel
def _collect(cells: Floats, table: Floats, stride: int, of_missing: bool) -> None:
    for place in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            cell = cells[place, column]
            total, squares, nonzero = powers_at(table, place, column, stride)
            if of_missing:
                _increase(cell, _WEIGHT, total, -1.0)
                cell[_ROWS] -= nonzero
                if cell[_ROWS] == 0:
                    cell[_WEIGHT] = cell[_WEIGHT + 1] = 0.0
            else:
                _increase(cell, _SUM, total, 1.0)
                _increase(cell, _SQUARES, squares, 1.0)
                cell[_NONZERO] += nonzero
                cell[_NOISE] = _ROUNDING * cell[_NONZERO] * cell[_SQUARES]


@kernel
def _expand(cells: Floats, weight: Floats, mean: Floats, squares: Floats, rows: Ints) -> None:
    for place in range(cells.shape[0]):
        for column in range(cells.shape[1] if rows[place] else 0):
            cell, at = cells[place, column], (place, column)
            cell[_WEIGHT], cell[_SQUARES] = weight[at], squares[at]
            _increase(cell, _SUM, times(_get(cell, _WEIGHT), mean[at]), 1.0)
            _increase(cell, _SQUARES, times(_get(cell, _SUM), mean[at]), 1.0)
            cell[_ROWS] = cell[_NONZERO] = rows[place]
            spread = squares[at] + abs(mean[at]) * np.sqrt(weight[at] * squares[at])
            cell[_NOISE] = _ROUNDING * cell[_SQUARES] + _PLAIN_ROUNDING * spread


@kernel
def _add(cells: Floats, others: Floats, where: Ints, sign: float) -> None:
    for place in range(len(where)):
        for column in range(cells.shape[1]):
            cell, other = cells[where[place], column], others[place, column]
            cell[_NOISE] += other[_NOISE] + _ROUNDING * cell[_SQUARES]
            for field in range(_WEIGHT, _ROWS, 2):
                _increase(cell, field, _get(other, field), sign)
            cell[_ROWS] += sign * other[_ROWS]
            cell[_NONZERO] += sign * other[_NONZERO]


@kernel
def _clear_rounding(cells: Floats, gone: Floats, class_rows: Ints) -> tuple[int, int, int]:
    """Clear the rounding from cells that a subtraction has emptied. Returns the first fault and its cell, if any."""
    for place in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            cell = cells[place, column]
            noise = cell[_NOISE]
            cell[_NONZERO] = min(cell[_NONZERO], cell[_ROWS])  # Moments made from a summary know only this bound.
            if not 0 <= cell[_NONZERO] <= cell[_ROWS] <= class_rows[place] or (cell[_ROWS] and cell[_WEIGHT] <= 0):
                return _NEVER_LEARNT, place, column
            if cell[_NONZERO] == 0:
                if abs(cell[_SQUARES]) > 4 * noise + _CONSTANT_TOLERANCE * gone[place, column, _SQUARES]:
                    return _NEVER_LEARNT, place, column
                for field in range(_SUM if cell[_ROWS] else _WEIGHT, _ROWS):
                    cell[field] = 0.0
                cell[_NOISE] = 0.0
                continue
            squares = _centre(cell)[1]
            if noise > max(_VARIANCE_TOLERANCE * abs(squares), _CONSTANT_TOLERANCE * cell[_SQUARES]):
                return _ROUNDED_AWAY, place, column
            if squares < -4 * noise:
                return _NEVER_LEARNT, place, column
    return 0, 0, 0


@kernel
def _summarise(cells: Floats, by_class: Floats, pooled: Floats) -> None:
    for place in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            cell = cells[place, column]
            weight, mean, squares = cell[_WEIGHT], 0.0, 0.0
            if weight > 0:
                mean, squares = _centre(cell)
                squares = squares if squares > 4 * cell[_NOISE] else 0.0
                before, gap = pooled[0, column], mean - pooled[1, column]
                share = weight / (before + weight)
                pooled[0, column] += weight
                pooled[1, column] += gap * share
                pooled[2, column] += squares + gap * gap * before * share
            by_class[0, place, column], by_class[1, place, column], by_class[2, place, column] = weight, mean, squares
