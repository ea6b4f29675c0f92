"""Scoring for the categorical model: a row adds up the log chances of its values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.bayes.deferral import Deferral
from tallybayes.core.bayes.likelihoods import multinomial
from tallybayes.core.bayes.posterior import Job
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.matrix.inputs.blocks import NUMBERS
from tallybayes.matrix.inputs.category_rows import CategoryRows
from tallybayes.matrix.inputs.dense import DenseMatrix, Matrix
from tallybayes.matrix.kernels.codes import LOOKING_UP
from tallybayes.matrix.kernels.scoring import ScoreTable
from tallybayes.matrix.tallies.category_counts import CategoryCounts

_FEW_ROWS = 16
_CELLS_A_LOOKUP = 16  # Of a table, that could be derived in the time of looking up one value by hand.


@dataclass(slots=True)
class CategoricalScorer:
    """A scorer. It reads the tally, so call it under the model's lock. `sizes` is each column's number of categories.

    A value is no evidence unless it was seen, or is a code below its column's size in a model that `is_coded`.
    """

    tally: CategoryCounts
    alpha: float
    sizes: Ints
    is_coded: bool
    log_prior: Floats
    n_jobs: int | None = None
    _table: tuple[Ints, Ints, Floats, int] | None = None
    _deferral: Deferral = field(default_factory=Deferral)

    @classmethod
    def of(
        cls, tally: CategoryCounts, log_prior: Floats, alpha: float = 1.0, least: Any = 0, n_jobs: int | None = None
    ) -> "CategoricalScorer":
        is_coded = tally.is_coded
        return cls(tally, alpha, np.maximum(tally.ends if is_coded else tally.seen, least), is_coded, log_prior, n_jobs)

    def log_chances(self, column: Ints, weight: Floats) -> Floats:
        """The log chances, as values × classes, of values of these columns that have these weights."""
        totals, sizes = self.tally.totals[column], self.sizes[column][:, None]
        if self.alpha >= 1e-12:
            return multinomial(weight, totals, self.alpha, self.alpha * sizes)  # type: ignore[no-any-return]
        alpha = np.where(totals > 0, self.alpha, 1.0)  # With no rows, any alpha gives even chances; zero should too.
        with np.errstate(divide="ignore"):
            chances = multinomial(weight, totals, alpha, alpha * sizes)
        return np.where(weight.any(axis=1, keepdims=True) | (self.alpha > 0), chances, 0.0)

    def scores(self, values: list[Any]) -> Floats:
        """What each of one row's values, from `CategoryRows.cells`, adds to each class, as classes × columns."""
        slots = np.array([self.tally.slots.get(key, -1) for key in enumerate(values)])
        if slots.min() >= 0:
            return self.log_chances(np.arange(len(slots)), self.tally.weight[slots]).T
        known = np.flatnonzero([self._place(column, value) >= 0 for column, value in enumerate(values)])
        weight, scores = np.zeros((2, len(slots), len(self.log_prior)))
        weight[slots >= 0] = self.tally.weight[slots[slots >= 0]]
        scores[known] = self.log_chances(known, weight[known])
        return scores.T

    def by_code(self) -> tuple[Ints, Floats]:
        """The column and the weights of every code of a model that `is_coded`, seen or not, in order."""
        tally, starts = self.tally, self.sizes.cumsum() - self.sizes
        weight = np.zeros((self.sizes.sum(), len(self.log_prior)))
        weight[starts[tally.column] + np.array(tally.values, np.int64)] = tally.weight
        return np.repeat(np.arange(len(starts)), self.sizes), weight

    def job(self, rows: CategoryRows) -> Job:
        classes, size = len(self.log_prior), rows.rows * rows.columns.count
        if self._table is None:
            cost = _CELLS_A_LOOKUP * size
            if rows.rows == 1 and not self._deferral.is_over(cost, max(self.tally.weight.size, 2 * cost)):
                joint = self.log_prior + self.scores(rows.cells()[0]).sum(axis=1)
                return Job(1, 0, lambda _, __, out: np.copyto(out, joint), self.log_prior)
            self._table = self._derive()
        table, places = self._table, rows.numbers if self.is_coded and rows.numbers is not None else self._places(rows)

        def fill(start: int, stop: int, out: Floats) -> None:
            if places.scan(LOOKING_UP, NUMBERS, start, stop, *table, self.log_prior, out) and places is rows.numbers:
                rows.check(start, stop)

        return Job(rows.rows, size * (1 + classes / 16), fill, self.log_prior)

    def _derive(self) -> tuple[Ints, Ints, Floats, int]:
        """Each column's start and size in a table of log chances, and that table: by code, or else by slot."""
        if self.is_coded:
            (column, weight), starts, sizes = self.by_code(), self.sizes.cumsum() - self.sizes, self.sizes
        else:
            column, weight = self.tally.column, self.tally.weight
            starts, sizes = np.zeros_like(self.sizes), np.full_like(self.sizes, len(column))
        table = ScoreTable.of(self.log_chances(column, weight).T)
        return starts, sizes, table.cells, table.stride

    def _place(self, column: int, value: Any) -> int:
        if self.is_coded:
            return value if type(value) is int and 0 <= value < self.sizes[column] else -1
        return self.tally.slots.get((column, value), -1)

    def _places(self, rows: CategoryRows) -> Matrix:
        places: Codes
        if rows.rows <= _FEW_ROWS:
            cells = [[self._place(column, value) for column, value in enumerate(row)] for row in rows.cells()]
            places = np.array(cells, np.int32).reshape(rows.rows, rows.columns.count)
            return DenseMatrix(places, rows.columns, rows.owner)
        places = np.empty((rows.rows, rows.columns.count), np.int32, order="F")

        def look_up(start: int, stop: int) -> None:
            for column in range(start, stop):
                values, codes = rows.distinct(column)
                found = np.array([self._place(column, value) for value in values], np.int32)
                found.take(codes, out=places[:, column], mode="clip")

        spread(look_up, even_bounds(rows.columns.count, thread_count(self.n_jobs, places.size)))
        return DenseMatrix(places, rows.columns, rows.owner)
