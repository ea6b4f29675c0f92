"""The Poisson model: each column counts events that come at a rate of its class's own."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes.likelihoods import log_factorial, poisson, poisson_rate
from tallybayes.core.bayes.posterior import Job
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.models.attributes import fitted_attribute
from tallybayes.matrix.models.counting import EVERY, CountModel, SmoothedCounts
from tallybayes.matrix.scorers.linear import LinearTerms


class PoissonModel(CountModel):
    """`tallybayes.PoissonNB` without its scikit-learn face."""

    kind = "poisson"

    @fitted_attribute
    def rate_(self) -> Floats:
        """The expected count in a row, as classes × columns."""
        return rates(self._smoothed(self._fitted()))

    @staticmethod
    def _terms(counts: SmoothedCounts, columns: Any) -> LinearTerms:
        return LinearTerms(*poisson(rates(counts, columns)))

    @staticmethod
    def _zeros(counts: SmoothedCounts) -> Floats | None:
        if counts.tally.missing is not None:
            return None
        totals, is_empty = counts.tally.totals, counts.weight == 0
        totals, rows = np.where(is_empty, totals.sum(), totals), np.where(is_empty, counts.weight.sum(), counts.weight)
        return -poisson_rate(totals, rows, counts.total_alpha)  # type: ignore[no-any-return]

    def _job(self, scorer: Any, rows: Matrix) -> Job:
        return (
            super()._job(scorer, rows)._replace(shared=lambda start, stop: -rows.row_sums(log_factorial, start, stop))
        )


def rates(counts: SmoothedCounts, columns: Any = EVERY) -> Floats:
    """Each class's rate. A class with no value in a column has that of all classes, and with none at all that is 1."""
    sums, alpha = counts.tally.sums[:, columns], counts.alpha_of(columns)
    rows = counts.tally.observed(counts.weight, columns)
    if not rows.all():
        sums, rows = np.where(rows > 0, sums, sums.sum(axis=0)), np.where(rows > 0, rows, rows.sum(axis=0))
        alpha, rows = np.where(rows > 0, alpha, 1.0), np.where(rows > 0, rows, 1.0)
    rate: Floats = poisson_rate(sums, rows, alpha)
    return rate
