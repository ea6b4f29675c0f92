"""What the six models of matrices share."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.core.bayes.posterior import Job
from tallybayes.core.model import Model
from tallybayes.core.state import FittedState
from tallybayes.matrix.inputs.reading import read_matrix
from tallybayes.matrix.models.attributes import fitted_attribute


class MatrixModel(Model):
    """A model of rows with a fixed set of columns."""

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return int(self._fitted().counts.tally.columns.count)

    @fitted_attribute
    def feature_names_in_(self) -> Array:
        """The names of the columns, if the model was fitted on a frame whose names are all strings."""
        names = self._fitted().counts.tally.columns.names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after fitting on a frame with named columns.")
        return np.array(names, dtype=object)

    def _read_rows(self, X: Any) -> Any:
        return read_matrix(X, type(self).__name__, self.n_jobs)

    def _read(self, X: Any, state: FittedState[Any] | None) -> Any:
        rows = self._read_rows(X)
        if state is not None:
            state.counts.tally.columns.check_input(rows.columns, rows.owner)
        return rows

    def _from_columns(self, columns: dict[Any, Any]) -> Any:
        import pyarrow as pa

        if all(isinstance(name, str) for name in columns):
            return pa.record_batch(columns)
        return np.column_stack([np.asarray(column) for column in columns.values()])

    def _column_kinds(self, state: FittedState[Any]) -> dict[Any, str]:
        columns = state.counts.tally.columns
        return dict.fromkeys(columns.names or range(columns.count), "number")

    def _job(self, scorer: Any, rows: Any) -> Job:
        # Another thread may have refitted the model since the rows were read, and kernels trust the width.
        self._fitted().counts.tally.columns.check_same(rows.columns)
        job: Job = scorer.job(rows)
        return job

    def _explainer(self) -> Any:
        from tallybayes.matrix.explainer import EXPLAINERS

        return EXPLAINERS[self.kind](self)
