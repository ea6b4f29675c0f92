"""The Gaussian model: each column is normally distributed in each class."""

import math
from typing import Any, Literal

from tallybayes.arrays import Floats, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.types import ClassPrior
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.models.attributes import fitted_attribute
from tallybayes.matrix.models.base import MatrixModel
from tallybayes.matrix.scorers.normals import GaussianScorer, check_enough_rows, check_smoothing
from tallybayes.matrix.tallies.moments import Moments


class GaussianModel(MatrixModel):
    """`tallybayes.GaussianNB` without its scikit-learn face."""

    kind = "gaussian"
    _prior_setting = "priors"

    def __init__(
        self,
        *,
        priors: ClassPrior | None = None,
        var_smoothing: float | Literal["auto"] = "auto",
        ddof: float = 0,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.ddof = ddof
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @fitted_attribute
    def theta_(self) -> Floats:
        """The means, as classes × columns."""
        return self._normals().mean.copy()

    @fitted_attribute
    def var_(self) -> Floats:
        """The variances with their floor added, as classes × columns."""
        return self._normals().variance.copy()

    @property
    def epsilon_(self) -> float:
        """The floor: `var_smoothing` times the largest variance of a column."""
        return self._normals().epsilon

    @fitted_attribute
    def class_prior_(self) -> Floats:
        """The prior of each class."""
        return self._prior(self._fitted())

    def _normals(self) -> GaussianScorer:
        normals: GaussianScorer = self._scorer()
        return normals

    def _derive(self, state: FittedState[Moments]) -> GaussianScorer:
        self._check_counts(state.counts)
        return GaussianScorer.of(state.counts.tally, self._log_prior(state), self.var_smoothing, self.ddof)

    def _tally(self, rows: Matrix, labels: Labels, like: Moments | None) -> Moments:
        return Moments.of(rows, labels, self.n_jobs)

    def _tally_from(self, record: Record, classes: Classes) -> Moments:
        return Moments.from_record(record, len(classes))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_smoothing(self.var_smoothing, self.ddof)

    def _check_prior(self, prior: dict[Any, float] | None, classes: Classes) -> None:
        super()._check_prior(prior, classes)
        if prior is not None and not math.isclose(total := sum(prior.values()), 1, rel_tol=1e-5):
            raise InputError(f"The sum of the priors should be 1, but is {total:g}.")

    def _check_counts(self, counts: Counts[Moments]) -> None:
        check_enough_rows(counts.classes, self.ddof)
