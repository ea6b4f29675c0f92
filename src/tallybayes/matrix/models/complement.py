"""The complement model: a row belongs to the class whose rivals, taken together, explain it worst."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes.likelihoods import complement
from tallybayes.core.inputs.types import Alpha, ClassPrior
from tallybayes.core.settings import check_flag
from tallybayes.core.state import FittedState
from tallybayes.matrix.models.attributes import fitted_attribute
from tallybayes.matrix.models.counting import EVERY, CountModel, SmoothedCounts
from tallybayes.matrix.scorers.linear import LinearTerms
from tallybayes.matrix.tallies.sums import ColumnSums

_NEAR_ZERO = 1e-200  # Stands for an alpha of zero, which would make a column that only one class has weigh infinitely.


class ComplementModel(CountModel):
    """`tallybayes.ComplementNB` without its scikit-learn face."""

    kind = "complement"

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        norm: bool = False,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.norm = norm
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @fitted_attribute
    def feature_all_(self) -> Floats:
        """The weighted sum of each column over all classes."""
        total: Floats = self._fitted().counts.tally.sums.sum(axis=0)
        return total

    @staticmethod
    def _terms(counts: SmoothedCounts, columns: Any) -> LinearTerms:
        weights = _weights(counts, columns)
        return LinearTerms(weights if counts.scale is None else weights / counts.scale)

    def _alpha(self, columns: int) -> Any:
        alpha = super()._alpha(columns)
        return max(alpha, _NEAR_ZERO) if isinstance(alpha, float) else np.maximum(alpha, _NEAR_ZERO)

    def _smoothed(self, state: FittedState[ColumnSums]) -> SmoothedCounts:
        counts = super()._smoothed(state)
        if not self.norm:
            return counts
        scale = _weights(counts, EVERY).sum(axis=1, keepdims=True)
        return counts._replace(scale=np.where(scale > 0, scale, 1.0))

    def _first_scores(self, state: FittedState[ColumnSums], log_prior: Floats) -> Floats:
        return self._complement_start(state, log_prior)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_flag("norm", self.norm)


def _weights(counts: SmoothedCounts, columns: Any) -> Floats:
    sums, totals, alpha = counts.tally.sums[:, columns], counts.tally.totals[:, None], counts.alpha_of(columns)
    weights: Floats = complement(sums, sums.sum(axis=0), totals, totals.sum(), alpha, counts.total_alpha)
    return weights
