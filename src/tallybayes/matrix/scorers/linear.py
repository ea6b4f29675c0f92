"""Scoring for the count models, in which a cell adds `zero + slope * value` to each class's log score."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes.deferral import Deferral
from tallybayes.core.bayes.posterior import Job
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.matrix.inputs.blocks import MISSING, CellTransform
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.kernels.scoring import ADD_TO_OUT, PRODUCTS, ScoreTable

_CHUNK_CELLS = 1 << 15
_COST_OF_NARROWING = 2000  # In cells of a table that could be derived in the same time.


class LinearTerms(NamedTuple):
    """What the cells of some columns add, as classes × columns. A missing cell adds nothing.

    A slope of minus infinity rules the class out unless the value is 0, and such a zero unless the value is 1.
    """

    slope: Floats
    zero: Floats | None = None

    def scores(self, values: Floats) -> Floats:
        """What each cell of one row adds to each class, given what the model's reading takes from it or NaN."""
        with np.errstate(invalid="ignore"):
            scores = np.where(values == 0, 0.0, self.slope * values)
        if self.zero is not None:
            scores += np.where((values == 1) & np.isinf(self.zero), 0.0, self.zero)
        return np.where(np.isnan(values), 0.0, scores)


@dataclass(slots=True)
class _LinearScore:
    """A linear score with finite terms: its intercepts, its slopes, and what to add for a missing cell."""

    start: Floats
    slopes: ScoreTable
    unzero: ScoreTable | None

    def fill(self, rows: Matrix, transform: CellTransform, start: int, stop: int, out: Floats) -> None:
        slopes, unzero = self.slopes, self.unzero
        if rows.scan(PRODUCTS, transform, start, stop, slopes.cells, slopes.stride, self.start, out) and unzero:
            rows.scan(PRODUCTS, MISSING, start, stop, unzero.cells, unzero.stride, ADD_TO_OUT, out)


@dataclass(slots=True)
class LinearScorer:
    """A linear scorer. Its tables are deferred: until they are built, it derives each query's own columns.

    `terms(columns)` and `zeros()` read the model's tally, so jobs are made under its lock. `zeros()` is the sum of all
    the zeros, or None if only deriving every term can tell. If `may_rule_out`, terms may be minus infinity.
    """

    terms: Callable[[Any], LinearTerms]
    zeros: Callable[[], Floats | None]
    columns: int
    transform: CellTransform
    start: Floats
    log_prior: Floats
    may_rule_out: bool
    n_jobs: int | None
    _sums: tuple[_LinearScore, _LinearScore | None] | None = None
    _deferral: Deferral = field(default_factory=Deferral)

    def job(self, rows: Matrix) -> Job:
        classes, transform = len(self.start), self.transform
        if self._sums is not None:
            score, impossible = self._sums
        else:
            rows, (score, impossible) = self._derive_for(rows)

        def fill(start: int, stop: int, out: Floats) -> None:
            score.fill(rows, transform, start, stop, out)
            if impossible is not None:
                against = np.empty_like(out)
                impossible.fill(rows, transform, start, stop, against)
                out[against > 0] = -np.inf

        return Job(rows.rows, rows.size * (0.5 + classes / 16), fill, self.log_prior)

    def _derive_for(self, rows: Matrix) -> tuple[Matrix, tuple[_LinearScore, _LinearScore | None]]:
        classes = len(self.start)
        if not self._deferral.is_over(rows.size * classes + _COST_OF_NARROWING, self.columns * classes):
            used, narrow = rows.narrowed(self.transform)
            if used is not None and (zeros := self.zeros()) is not None:
                return narrow, self._sums_of(*self._tables(lambda span: self.terms(used[span]), len(used)), zeros)
        self._sums = self._sums_of(*self._tables(self.terms, self.columns), None)
        return rows, self._sums

    def _tables(self, terms: Callable[[slice], LinearTerms], columns: int) -> tuple[ScoreTable, ScoreTable | None]:
        """The slopes and the negated zeros, derived in chunks that stay in the cache."""
        classes = len(self.start)
        width = max(16, _CHUNK_CELLS // classes)
        slopes, first = ScoreTable(columns, classes), terms(slice(0, width))
        unzero = None if first.zero is None else ScoreTable(columns, classes)

        def derive(start: int, stop: int) -> None:
            for left in range(start * width, stop * width, width):
                slope, zero = terms(slice(left, left + width)) if left else first
                slopes.values[left : left + width] = slope.T
                if unzero and zero is not None:
                    np.negative(zero.T, out=unzero.values[left : left + width])

        if columns <= width:
            derive(0, 1)
        else:
            spread(derive, even_bounds(-(-columns // width), thread_count(self.n_jobs, 5 * columns * classes)))
        return slopes, unzero

    def _sums_of(
        self, slopes: ScoreTable, unzero: ScoreTable | None, zeros: Floats | None
    ) -> tuple[_LinearScore, _LinearScore | None]:
        impossible = _split_infinities(slopes, unzero) if self.may_rule_out else None
        if unzero is None:
            return _LinearScore(self.start, slopes, None), impossible
        return _LinearScore(
            self.start + (-unzero.values.sum(axis=0) if zeros is None else zeros), slopes, unzero
        ), impossible


def _split_infinities(slopes: ScoreTable, unzero: ScoreTable | None) -> _LinearScore:
    """Move the infinite terms out of the tables, into a score that is positive where a class is ruled out."""
    by_value = np.isinf(slopes.values)
    slopes.values[by_value] = 0
    if unzero is None:
        return _LinearScore(np.zeros(by_value.shape[1]), ScoreTable.of(by_value.T), None)
    by_lack = np.isinf(unzero.values)
    unzero.values[by_lack] = 0
    lacks = by_lack.T.astype(np.float64)
    return _LinearScore(lacks.sum(axis=1), ScoreTable.of(by_value.T - lacks), ScoreTable.of(-lacks))
