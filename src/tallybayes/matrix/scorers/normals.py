"""Scoring for the Gaussian model: a normal distribution for each class and column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Bools, Fields, Floats, Ints
from tallybayes.core.bayes.likelihoods import gaussian
from tallybayes.core.bayes.posterior import Job
from tallybayes.core.classes import Classes
from tallybayes.core.settings import check_number
from tallybayes.errors import InputError, quoted
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.simd import Lanes, fma, if_equal, load_half
from tallybayes.matrix.inputs.blocks import AS_IS, MISSING, NUMBERS, SQUARE, CellTransform
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import DenseMatrix, Matrix, ScanKernels
from tallybayes.matrix.inputs.sparse import SparseMatrix
from tallybayes.matrix.kernels.scoring import ADD_TO_OUT, PRODUCTS, ScoreTable, dense_scoring
from tallybayes.matrix.tallies.moments import Moments

AUTO_SMOOTHING = 1e-9
_MOST_OF_OWN_VARIANCE = 0.01
_LEAST_VARIANCE = 1e-300
_FAR_FROM_ZERO = 1e4  # A log density at zero this far below the peak would cost four digits to take back.
_DENSE_CELLS = 1 << 19
_AS_IS, _SQUARES = CellTransform(AS_IS), CellTransform(SQUARE)


def check_smoothing(var_smoothing: Any, ddof: Any) -> None:
    check_number("ddof", ddof)
    if not isinstance(var_smoothing, str):
        check_number("var_smoothing", var_smoothing, most=1e50)
    elif var_smoothing != "auto":
        raise InputError(f'var_smoothing must be "auto" or a number, not {quoted(var_smoothing)}.')


def check_enough_rows(classes: Classes, ddof: float) -> None:
    """Refuse a class that is too small to have a variance."""
    if ddof and (too_few := (classes.rows > 0) & (classes.weight <= ddof)).any():
        place = too_few.argmax()
        raise InputError(
            f"ddof={ddof} needs more than {ddof} row in each class, but class "
            f"{quoted(classes.values[place])} has {classes.weight[place]:g}. Add rows, or use ddof=0."
        )


@dataclass
class GaussianScorer:
    """Means and floored variances, as classes × columns. A column that is not `informative` is left out of scores.

    A class with too few values in a column has that column's mean or variance over all classes.
    """

    mean: Floats
    variance: Floats
    informative: Bools
    epsilon: float  # The floor, in every column that does not get its own.
    log_prior: Floats

    @classmethod
    def of(
        cls, moments: Moments, log_prior: Floats, var_smoothing: float | str = "auto", ddof: float = 0
    ) -> "GaussianScorer":
        by_class, pooled = moments.summaries()
        is_auto = isinstance(var_smoothing, str)
        share = AUTO_SMOOTHING if is_auto else float(var_smoothing)
        epsilon = _smooth(tuple(by_class), tuple(pooled), share, is_auto, float(ddof))
        return cls(by_class.mean, by_class.squares, pooled.squares > 0, epsilon, log_prior)

    def scores(self, values: Floats) -> Floats:
        """What each cell of one row adds to each class, as classes × columns."""
        peak, curve = self._shape
        with np.errstate(over="ignore"):
            return np.where(np.isnan(values), 0.0, peak + curve * (values - self.mean) * (values - self.mean))

    def job(self, rows: Matrix) -> Job:
        def fill(start: int, stop: int, out: Floats) -> None:
            if isinstance(rows, SparseMatrix):
                self._fill_sparse(rows, start, stop, out)
            else:
                self._densities.fill(rows, start, stop, out)

        return Job(rows.rows, rows.size * (0.5 + len(self.mean) / 8), fill, self.log_prior)

    @cached_property
    def _shape(self) -> tuple[Floats, Floats]:
        peak, curve = gaussian(self.variance)
        return peak * self.informative, curve * self.informative

    @cached_property
    def _densities(self) -> "_LogDensities":
        return _LogDensities(self.mean, *self._shape, self.log_prior)

    @cached_property
    def _about_zero(self) -> tuple[Floats, ScoreTable, ScoreTable, ScoreTable, Ints, "_LogDensities"]:
        """The log density as a polynomial, so that absent cells cost nothing; but not in columns far from zero."""
        peak, curve = self._shape
        with np.errstate(over="ignore"):
            is_far = (curve * self.mean * self.mean < -_FAR_FROM_ZERO).any(axis=0) | (curve < -1e90).any(axis=0)
        far, near = np.flatnonzero(is_far), np.where(is_far, 0.0, curve)
        zero = peak * ~is_far + near * self.mean * self.mean
        tables = ScoreTable.of(-2 * near * self.mean), ScoreTable.of(near), ScoreTable.of(-zero)
        densities = _LogDensities(self.mean[:, far], peak[:, far], curve[:, far], np.zeros(len(peak)))
        return self.log_prior + zero.sum(axis=1), *tables, far, densities

    def _fill_sparse(self, rows: SparseMatrix, start: int, stop: int, out: Floats) -> None:
        at_zero, slopes, curves, unzero, far, densities = self._about_zero
        if rows.scan(PRODUCTS, NUMBERS, start, stop, slopes.cells, slopes.stride, at_zero, out):
            rows.scan(PRODUCTS, MISSING, start, stop, unzero.cells, unzero.stride, ADD_TO_OUT, out)
        rows.scan(PRODUCTS, _SQUARES, start, stop, curves.cells, curves.stride, ADD_TO_OUT, out)
        if len(far):
            height = max(1, _DENSE_CELLS // len(far))
            for top in range(start, stop, height):
                part = DenseMatrix(rows.floats(top, min(top + height, stop), far), ColumnNames(len(far)), rows.owner)
                scores = np.empty((len(part), out.shape[1]))
                densities.fill(part, 0, len(part), scores)
                out[top - start :][: len(part)] += scores


class _LogDensities:
    """Log densities, laid out for the dense kernels."""

    def __init__(self, mean: Floats, peak: Floats, curve: Floats, start: Floats) -> None:
        means = ScoreTable.of(mean)
        self._tables, self._stride = (means.cells, ScoreTable.of(curve).cells), means.stride
        self._peak, self._start, self._all_peaks = peak, start, start + peak.sum(axis=1)

    @cached_property
    def _tables_and_peaks(self) -> tuple[Floats, ...]:
        return *self._tables, ScoreTable.of(self._peak).cells

    def fill(self, rows: Matrix, start: int, stop: int, out: Floats) -> None:
        if rows.scan(_COMPLETE, _AS_IS, start, stop, self._tables, self._stride, self._all_peaks, out):
            rows.scan(_INCOMPLETE, _AS_IS, start, stop, self._tables_and_peaks, self._stride, self._start, out)


@inline
def _add_exponent(total: Lanes, x: float, tables: Any, position: int) -> Lanes:
    gap = x - load_half(tables[0], position)
    return fma(gap * load_half(tables[1], position), gap, total)


@inline
def _add_density(total: Lanes, x: float, tables: Any, position: int) -> Lanes:
    return total + if_equal(x, x, _add_exponent(load_half(tables[2], position), x, tables, position), 0.0)


_COMPLETE, _INCOMPLETE = ScanKernels(dense_scoring(_add_exponent)), ScanKernels(dense_scoring(_add_density))


@kernel
def _smooth(by_class: Fields, pooled: Fields, share: float, is_auto: bool, ddof: float) -> float:
    """Turn the squares of a `Summary` by class into floored variances, and fill missing means. Returns the floor."""
    weight, mean, squares = by_class
    all_weight, all_mean, all_squares = pooled
    epsilon = 0.0
    for column in range(len(all_weight)):
        if all_weight[column] > 0:
            epsilon = max(epsilon, share * (all_squares[column] / all_weight[column]))
    for place in range(len(weight)):
        for column in range(len(all_weight)):
            at = place, column
            own = all_squares[column] / all_weight[column] if all_weight[column] > 0 else 0.0
            floor = share * own if is_auto and 0 < _MOST_OF_OWN_VARIANCE * own < epsilon else epsilon
            variance = floor + (squares[at] / (weight[at] - ddof) if weight[at] > ddof else own)
            squares[at] = max(variance if variance > 0 else AUTO_SMOOTHING * own, _LEAST_VARIANCE)
            mean[at] = mean[at] if weight[at] > 0 else all_mean[column]
    return epsilon
