"""The multinomial model: a row is a number of draws from its class's distribution over the columns."""

from typing import Any, Literal, Self

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes.likelihoods import multinomial
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import read_labels
from tallybayes.core.inputs.types import Alpha, ClassPrior, Rows, Targets, Weights
from tallybayes.core.settings import check_choice
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError
from tallybayes.matrix.models.counting import CountModel, SmoothedCounts
from tallybayes.matrix.scorers.linear import LinearTerms
from tallybayes.matrix.tallies.sums import ColumnSums


class MultinomialModel(CountModel):
    """`tallybayes.MultinomialNB` without its scikit-learn face."""

    kind = "multinomial"

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        prior_alpha: float = 0.0,
        prior_from: Literal["rows", "tokens"] = "rows",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.prior_from = prior_from
        self.n_jobs = n_jobs

    @classmethod
    def from_counts(cls, feature_count: Rows, class_count: Weights, classes: Targets, **params: Any) -> Self:
        """Make a model from a table of counts, with no rows to fit on.

        Parameters
        ----------
        feature_count
            The sum of each column in each class, as classes × columns.
        class_count
            How many rows each class has.
        classes
            The label of each class.
        params
            The model's settings.

        Returns
        -------
        MultinomialNB
            A fitted model, which can go on learning.

        Examples
        --------
        >>> from tallybayes import MultinomialNB
        >>> model = MultinomialNB.from_counts([[5, 3, 3, 0], [2, 1, 0, 4]], [12, 5], ["normal", "spam"])
        >>> model.predict([[0, 0, 1, 4]]).tolist()
        ['spam']
        """
        model = cls(**params)
        model._check_settings()
        rows, labels = model._read_batch(feature_count, classes)
        if len(labels.values) != len(labels):
            raise InputError("Each class must be listed once, with one row of feature_count.")
        if np.shape(np.asarray(class_count)) != (len(labels),):
            raise InputError(f"class_count must have one number for each of the {len(labels)} classes.")
        try:
            weighed = Classes.of(read_labels(classes, class_count))
        except InputError as error:
            raise InputError(str(error).replace("sample_weight", "class_count")) from None
        tally = ColumnSums.of(rows, labels)
        if (tally.totals[weighed.weight == 0] > 0).any():
            raise InputError("A class whose class_count is zero cannot have a feature_count above zero.")
        return model._adopt(Counts(Classes.of_weights(labels.values, weighed.weight), tally))

    @staticmethod
    def _terms(counts: SmoothedCounts, columns: Any) -> LinearTerms:
        sums, totals = counts.tally.sums[:, columns], counts.tally.totals[:, None]
        return LinearTerms(multinomial(sums, totals, counts.alpha_of(columns), counts.total_alpha))

    def _class_log_prior(self, state: FittedState[ColumnSums]) -> Floats:
        tokens = state.counts.tally.totals if self.prior_from == "tokens" else None
        return self._log_prior(state, self.fit_prior, tokens)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("prior_from", self.prior_from, ("rows", "tokens"))
