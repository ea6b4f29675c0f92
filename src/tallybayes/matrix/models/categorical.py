"""The categorical model: each column takes one of a set of values, with chances of its class's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import label_array
from tallybayes.core.inputs.labels import Labels, sort_order
from tallybayes.core.inputs.types import ArrayLike, ClassPrior
from tallybayes.core.settings import check_flag, check_number
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError, quoted
from tallybayes.jit.memory import check_room
from tallybayes.matrix.inputs.category_rows import CategoryRows
from tallybayes.matrix.models.attributes import fitted_attribute
from tallybayes.matrix.models.base import MatrixModel
from tallybayes.matrix.models.smoothing import check_alpha, effective_alpha, warn_if_raised
from tallybayes.matrix.scorers.lookup import CategoricalScorer
from tallybayes.matrix.tallies.category_counts import CategoryCounts
from tallybayes.schema.missing import NO_CATEGORY


class CategoricalModel(MatrixModel):
    """`tallybayes.CategoricalNB` without its scikit-learn face."""

    kind = "categorical"

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        min_categories: int | Sequence[int] | ArrayLike | None = None,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @fitted_attribute
    def class_log_prior_(self) -> Floats:
        """The log of each class's prior."""
        return self._log_prior(self._fitted(), self.fit_prior)

    @fitted_attribute
    def n_categories_(self) -> Ints:
        """Each column's number of categories."""
        sizes: Ints = self._scorer().sizes.copy()
        return sizes

    @fitted_attribute
    def categories_(self) -> list[Array]:
        """Each column's values, in the order of `category_count_`: every code, or else the values seen."""
        lookup = self._scorer()
        if lookup.is_coded:
            return [np.arange(size) for size in lookup.sizes]
        return [label_array([lookup.tally.values[slot] for slot in slots]) for slots in _in_order(lookup.tally)]

    @fitted_attribute
    def category_count_(self) -> list[Floats]:
        """For each column, the weight of its categories as classes × categories."""
        return [weight.T for weight in self._weights()]

    @fitted_attribute
    def feature_log_prob_(self) -> list[Floats]:
        """For each column, the log chance of its categories as classes × categories."""
        lookup = self._scorer()
        return [lookup.log_chances([column], weight).T for column, weight in enumerate(self._weights())]

    def _weights(self) -> list[Floats]:
        lookup = self._scorer()
        if lookup.is_coded:
            return np.split(lookup.by_code()[1], lookup.sizes.cumsum()[:-1])
        return [lookup.tally.weight[slots] for slots in _in_order(lookup.tally)]

    def _read(self, X: Any, state: FittedState[CategoryCounts] | None) -> CategoryRows:
        rows: CategoryRows = super()._read(X, state)
        rows.match = None if state is None else state.counts.tally.match
        return rows

    def _from_columns(self, columns: dict[Any, Any]) -> Any:
        from tallybayes.schema.spelling import Spelling

        # Only a file marks its missing categories with words, and those that were learnt as values stay so.
        slots = {} if self._state is None else self._state.counts.tally.slots
        marks = (tuple(mark for mark in NO_CATEGORY if (place, mark) not in slots) for place in range(len(columns)))
        read = zip(columns, (Spelling("text", some) for some in marks), strict=True)
        return super()._from_columns({name: spelling.read(columns[name])[0] for name, spelling in read})

    def _column_kinds(self, state: FittedState[CategoryCounts]) -> dict[Any, str]:
        tally = state.counts.tally
        worded = {column for column, value in tally.slots if type(value) not in (int, float)}
        return {name: "category" if at in worded else "number" for at, name in enumerate(super()._column_kinds(state))}

    def _read_rows(self, X: Any) -> CategoryRows:
        return CategoryRows(X, type(self).__name__)

    def _derive(self, state: FittedState[CategoryCounts]) -> CategoricalScorer:
        tally, alpha = state.counts.tally, effective_alpha(self.alpha, self.force_alpha, 1)
        return CategoricalScorer.of(
            tally, self._log_prior(state, self.fit_prior), alpha, self._least(tally), self.n_jobs
        )

    def _tally(self, rows: CategoryRows, labels: Labels, like: CategoryCounts | None) -> CategoryCounts:
        return CategoryCounts.of(rows, labels, self.n_jobs)

    def _tally_from(self, record: Record, classes: Classes) -> CategoryCounts:
        return CategoryCounts.from_record(record, len(classes))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_flag("fit_prior", self.fit_prior)
        check_number("alpha", self.alpha)
        check_alpha(self.alpha, self.force_alpha)

    def _check_counts(self, counts: Counts[CategoryCounts]) -> None:
        warn_if_raised(self.alpha, self.force_alpha)
        self._least(counts.tally)

    def _least(self, tally: CategoryCounts) -> Any:
        """The fewest categories that each column has."""
        if self.min_categories is None:
            return 0
        least, columns = np.array(self.min_categories), tally.columns.count
        if least.dtype.kind not in "iu" or (least < (1 if least.ndim == 0 else 0)).any():
            raise InputError(
                f"'min_categories' should have integral type and be 1 or more. Got {quoted(self.min_categories)}."
            )
        if least.shape not in ((), (1,), (columns,)):
            raise InputError(
                f"'min_categories' should have shape ({columns},) when an array-like is provided. "
                f"Got {least.shape} instead."
            )
        size = 32 * least.mean() * tally.totals.size
        check_room(int(size), "The table of categories", "Lower min_categories.")
        return least.astype(np.int64)


def _in_order(tally: CategoryCounts) -> list[list[int]]:
    """Each column's slots, in the order of their values."""
    by_column = [slots.tolist() for slots in tally.slots_by_column()]
    return [[slots[at] for at in sort_order([tally.values[slot] for slot in slots])] for slots in by_column]
