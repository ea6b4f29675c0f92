"""Telling whether a model has learnt some rows, from its counts alone: no row is kept to compare them with."""

import math
from typing import Any

import numpy as np

from tallybayes.core.decisions.held_out import TELLING_CELLS, TELLING_SHARE
from tallybayes.core.model import Model
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError
from tallybayes.jit.threads import lock_for

_TELLING_ROWS = 10


class Overlap:
    """Subtracts rows from a copy of a model's counts, for as long as they could have been learnt.

    New rows soon ask for a count that is not there. A model with few and large counts could give back new rows too, so
    rows are taken as learnt only if they use up all the counts, or empty many cells. Such a model is hardly flattered
    by its own rows anyway.

    Rows that were learnt with weights cannot be subtracted without them. They are added up instead, and must come to
    as many rows of each class as the model has, and fill as many cells.

    Where learnt rows are mixed with new ones, a model that tunes itself can tell about what share they are.
    """

    def __init__(self, model: Model) -> None:
        with lock_for(model):
            self._model, self._left = model, model._fitted().counts.copy()
        self._cells, self._could_be_learnt = _filled(self._left.tally), True
        self._is_weighted = not np.array_equal(self._left.classes.weight, self._left.classes.rows)
        self._rows_judged, self._rows_learnt = 0, 0.0
        self._sum: Counts[Any] | None = None

    def add(self, X: Any, y: Any) -> None:
        model, state = self._model, self._model._fitted()
        try:
            with lock_for(model):
                rows, labels = model._read_batch(X, y, None, state)
                self._rows_judged += len(rows)
                self._rows_learnt += len(rows) and len(rows) * model._share_learnt(rows, labels)
                if not self._could_be_learnt:
                    return
                batch = model._count(rows, labels, state.counts.tally)
                if hasattr(batch.tally, "known_to"):  # Pruning has dropped features of the rows that were learnt.
                    batch.tally = batch.tally.known_to(state.counts.tally)
            if self._is_weighted:
                self._sum = batch if self._sum is None else self._sum.add(batch)
                self._could_be_learnt = self._sum.classes.all_rows <= state.counts.classes.all_rows
            else:
                self._left = self._left.subtract(batch, np.ones(len(self._left.classes), bool))
        except InputError:
            self._could_be_learnt = False

    def caveats(self) -> list[str]:
        """A sentence for the reader of these rows' figures, if the model has learnt them or many of them."""
        advice = "so these figures flatter it. Evaluate on rows that are new to it."
        if self._rows_judged and self._are_all_learnt():
            return [f"The model has learnt these rows, {advice}"]
        if self._rows_learnt >= max(_TELLING_ROWS, TELLING_SHARE * self._rows_judged):
            share = math.floor(10 * self._rows_learnt / self._rows_judged - 0.49) / 10  # Less a margin for chance.
            return [f"The model has learnt at least {share:.0%} of these rows, {advice}"]
        return []

    def _are_all_learnt(self) -> bool:
        if self._sum is not None:
            return (
                self._could_be_learnt
                and np.array_equal(self._sum.classes.rows, self._left.classes.rows)
                and _filled(self._sum.tally) == self._cells >= TELLING_CELLS
            )
        emptied = self._cells - _filled(self._left.tally)
        return self._could_be_learnt and (not self._left.classes.all_rows or emptied >= TELLING_CELLS)


def _filled(tally: Any) -> int:
    return int(getattr(tally, "cell_count", 0))
