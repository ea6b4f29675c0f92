"""What the six models of matrices share."""

import warnings
from typing import Any, Protocol, TypeVar

import numpy as np

from tallybayes.arrays import Array, Floats, Record
from tallybayes.core.bayes.posterior import Job
from tallybayes.core.model import Model
from tallybayes.core.settings import check_flag, check_number
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts, Tally
from tallybayes.errors import InputError, quoted
from tallybayes.matrix.inputs.blocks import LARGEST
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.reading import read_matrix
from tallybayes.matrix.models.attributes import derived

LEAST_ALPHA = 1e-10
"""What `force_alpha=False` raises a smaller alpha to."""


class MatrixTally(Tally, Protocol):
    columns: ColumnNames

    def to_record(self) -> Record: ...


M = TypeVar("M", bound=MatrixTally)


class MatrixModel(Model[M]):
    """A model of rows with a fixed set of columns."""

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return self._fitted().counts.tally.columns.count

    @derived
    def feature_names_in_(self) -> Array:
        """The names of the columns, if the model was fitted on a frame whose names are all strings."""
        names = self._fitted().counts.tally.columns.names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after fitting on a frame with named columns.")
        return np.array(names, dtype=object)

    def _read_rows(self, X: Any) -> Any:
        return read_matrix(X, type(self).__name__, self.n_jobs)

    def _read(self, X: Any, like: M | None) -> Any:
        rows = self._read_rows(X)
        if like is not None:
            like.columns.check_input(rows.columns, rows.owner)
        return rows

    def _job(self, scorer: Any, rows: Any) -> Job:
        # Another thread may have refitted the model since the rows were read, and kernels trust the width.
        self._fitted().counts.tally.columns.check_same(rows.columns)
        job: Job = scorer.job(rows)
        return job

    def _explainer(self) -> Any:
        from tallybayes.matrix.explainer import explainer_of

        return explainer_of(self)

    def _tally_record(self, tally: M) -> Record:
        return tally.to_record()


class SmoothedModel(MatrixModel[M]):
    """A model of counts, to each of which `alpha` is added."""

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @derived
    def class_log_prior_(self) -> Floats:
        """The log of each class's prior."""
        return self._class_log_prior(self._fitted())

    def _class_log_prior(self, state: FittedState[M]) -> Floats:
        return self._log_prior(state, self.fit_prior)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_flag("force_alpha", self.force_alpha)
        check_flag("fit_prior", self.fit_prior)
        if isinstance(self.alpha, str) or not hasattr(self.alpha, "__len__"):
            check_number("alpha", self.alpha, most=LARGEST)

    def _check_counts(self, counts: Counts[M]) -> None:
        self._alpha(counts.tally.columns.count)
        if not self.force_alpha and np.min(self.alpha) < LEAST_ALPHA:
            warnings.warn(
                f"alpha too small will result in numeric errors, setting alpha = {LEAST_ALPHA:.1e}. "
                "Use `force_alpha=True` to keep alpha unchanged.",
                stacklevel=6,
            )

    def _alpha(self, columns: int) -> Any:
        """The smoothing: a float, or an array with one for each column."""
        least = 0.0 if self.force_alpha else LEAST_ALPHA
        if not hasattr(self.alpha, "__len__"):
            return max(float(self.alpha), least)
        try:
            alpha = np.array(self.alpha, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"alpha must be a number or one for each column, not {quoted(self.alpha)}.") from None
        if alpha.shape not in ((), (columns,)):
            raise InputError(
                f"When alpha is an array, it should contains `n_features`. "
                f"Got {alpha.size} elements instead of {columns}."
            )
        if not ((alpha >= 0) & (alpha <= LARGEST)).all():
            raise InputError(f"All values in alpha must be greater than 0. They are {quoted(alpha)}.")
        return np.maximum(alpha, least) if alpha.ndim else max(float(alpha), least)
