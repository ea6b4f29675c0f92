"""The Bernoulli model: each column is present or absent, and both are evidence."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes.likelihoods import bernoulli_absent, bernoulli_present
from tallybayes.core.inputs.types import Alpha, ClassPrior
from tallybayes.core.settings import check_number
from tallybayes.matrix.inputs.blocks import PRESENCE, VALUE, CellTransform
from tallybayes.matrix.models.attributes import fitted_attribute
from tallybayes.matrix.models.counting import EVERY, CountModel, SmoothedCounts
from tallybayes.matrix.scorers.linear import LinearTerms


class BernoulliModel(CountModel):
    """`tallybayes.BernoulliNB` without its scikit-learn face."""

    kind = "bernoulli"

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.binarize = binarize
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @fitted_attribute
    def feature_log_prob_(self) -> Floats:
        """The log chance that each column is present, as classes × columns."""
        with np.errstate(divide="ignore"):
            return _chances(self._smoothed(self._fitted()), EVERY)[0]

    @staticmethod
    def _terms(counts: SmoothedCounts, columns: Any) -> LinearTerms:
        present, absent = _chances(counts, columns)
        return LinearTerms(present - (absent if absent.min() > -np.inf else np.nan_to_num(absent, neginf=0)), absent)

    @staticmethod
    def _zeros(counts: SmoothedCounts) -> Floats | None:
        tally, alpha = counts.tally, counts.alpha
        if tally.missing is not None or not isinstance(alpha, float):
            return None
        # Columns with the same count have the same term, and there are few different counts.
        return tally.summed(lambda place, sums: bernoulli_absent(sums, counts.weight[place], alpha), alpha)

    def _reading(self) -> CellTransform:
        return (
            CellTransform(VALUE, 0.0, 1.0)
            if self.binarize is None
            else CellTransform(PRESENCE, threshold=float(self.binarize))
        )

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.binarize is not None:
            check_number("binarize", self.binarize)


def _chances(counts: SmoothedCounts, columns: Any) -> tuple[Floats, Floats]:
    """The log chances of presence and of absence."""
    sums, alpha = counts.tally.sums[:, columns], counts.alpha_of(columns)
    rows = counts.tally.observed(counts.weight, columns)
    if not rows.all():  # With no rows, any alpha gives even chances; zero should too.
        alpha = np.where(rows > 0, alpha, 1.0)
    return bernoulli_present(sums, rows, alpha), bernoulli_absent(sums, rows, alpha)
