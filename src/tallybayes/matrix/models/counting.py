"""What the multinomial, complement, Bernoulli and Poisson models share: a tally of sums, and a linear score."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.types import Alpha, ArrayLike, ClassPrior
from tallybayes.core.settings import check_flag
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.jit.threads import lock_for
from tallybayes.matrix.inputs.blocks import COUNTS, CellTransform
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.models.attributes import fitted_attribute
from tallybayes.matrix.models.base import MatrixModel
from tallybayes.matrix.models.smoothing import check_alpha, effective_alpha, warn_if_raised
from tallybayes.matrix.scorers.linear import LinearScorer, LinearTerms
from tallybayes.matrix.tallies.sums import ColumnSums

EVERY = slice(None)


class SmoothedCounts(NamedTuple):
    """The counts and the smoothing from which a model's log likelihoods are derived."""

    tally: ColumnSums
    weight: Floats  # Of each class.
    alpha: Any
    total_alpha: float
    scale: Floats | None = None  # What each class's weights are divided by.

    def alpha_of(self, columns: Any) -> Any:
        return self.alpha if isinstance(self.alpha, float) else self.alpha[columns]


class CountModel(MatrixModel):
    """A model whose tally is the sum of each column in each class."""

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @fitted_attribute
    def class_log_prior_(self) -> Floats:
        """The log of each class's prior."""
        return self._class_log_prior(self._fitted())

    @fitted_attribute
    def feature_count_(self) -> Floats:
        """The weighted sum of each column, as classes × columns."""
        return np.array(self._fitted().counts.tally.sums)

    @fitted_attribute
    def feature_log_prob_(self) -> Floats:
        """The log weight of each column, as classes × columns."""
        return self.terms().slope

    def terms(self, columns: slice | Sequence[int] | ArrayLike = EVERY) -> LinearTerms:
        """What a cell in each of these columns adds to each class's log score.

        Parameters
        ----------
        columns
            The places of some columns. By default, all.

        Returns
        -------
        LinearTerms
            `slope` and `zero`, each classes × columns: a cell adds `zero + slope * value`. `zero` may be None.

        Examples
        --------
        >>> from tallybayes import MultinomialNB
        >>> MultinomialNB().fit([[3, 1], [1, 3]], [0, 1]).terms([0]).slope.round(3).tolist()
        [[-0.405], [-1.099]]
        """
        with lock_for(self):
            terms: LinearTerms = self._scorer().terms(columns)
            return terms

    @staticmethod
    @abstractmethod
    def _terms(counts: SmoothedCounts, columns: Any) -> LinearTerms:
        """The terms of some columns, given as a slice or by their places."""

    @staticmethod
    def _zeros(counts: SmoothedCounts) -> Floats | None:
        """The sum of every column's zero term, if it can be had without deriving them all."""
        return np.zeros(len(counts.weight))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_flag("fit_prior", self.fit_prior)
        check_alpha(self.alpha, self.force_alpha)

    def _check_counts(self, counts: Counts[ColumnSums]) -> None:
        self._alpha(counts.tally.columns.count)
        warn_if_raised(self.alpha, self.force_alpha)

    def _alpha(self, columns: int) -> Any:
        return effective_alpha(self.alpha, self.force_alpha, columns)

    def _class_log_prior(self, state: FittedState[ColumnSums]) -> Floats:
        return self._log_prior(state, self.fit_prior)

    def _reading(self) -> CellTransform:
        return COUNTS

    def _first_scores(self, state: FittedState[ColumnSums], log_prior: Floats) -> Floats:
        return log_prior

    def _smoothed(self, state: FittedState[ColumnSums]) -> SmoothedCounts:
        tally = state.counts.tally
        alpha = self._alpha(tally.columns.count)
        total_alpha = alpha * tally.columns.count if isinstance(alpha, float) else float(alpha.sum())
        return SmoothedCounts(tally, state.counts.classes.weight, alpha, total_alpha)

    def _derive(self, state: FittedState[ColumnSums]) -> LinearScorer:
        counts, log_prior = self._smoothed(state), self._class_log_prior(state)
        # A share can also be too small for a float, and then its log is that of zero.
        may_rule_out = (counts.alpha if isinstance(counts.alpha, float) else counts.alpha.min()) < 1e-12
        model = type(self)  # Not `self`, or the model and its scorer would keep each other alive.

        def terms(columns: Any) -> LinearTerms:
            if not may_rule_out:
                return model._terms(counts, columns)
            with np.errstate(divide="ignore"):
                return model._terms(counts, columns)

        def zeros() -> Floats | None:
            return None if may_rule_out else model._zeros(counts)

        start = self._first_scores(state, log_prior)
        width = counts.tally.columns.count
        return LinearScorer(terms, zeros, width, self._reading(), start, log_prior, may_rule_out, self.n_jobs)

    def _tally(self, rows: Matrix, labels: Labels, like: ColumnSums | None) -> ColumnSums:
        return ColumnSums.of(rows, labels, self._reading(), self.n_jobs, narrow=like is not None)

    def _tally_from(self, record: Record, classes: Classes) -> ColumnSums:
        return ColumnSums.from_record(record, len(classes))
