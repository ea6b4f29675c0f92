"""Dealing rows into folds, and scoring each fold by a tally from which it has been subtracted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.bayes import posterior
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.fitting import Lesson

MOST_COPIES = 24
"""A row that comes more often than this is a common case, which will come again, and not one case entered twice."""


class Indexed(NamedTuple):
    """Rows in memory, from which any can be taken in the form that a model counts and scores."""

    size: int
    take: Callable[[Ints], Any]
    hashes: Callable[[], Ints] | None = None  # Equal for equal rows.

    def only(self, places: Ints) -> "Indexed":
        """The rows at these places."""
        hashes = self.hashes
        return Indexed(len(places), lambda some: self.take(places[some]), hashes and (lambda: hashes()[places]))

    def copies(self) -> Ints:
        """A number for each row, which it shares with its exact copies unless they are many."""
        alone = np.arange(self.size)
        if self.hashes is None:
            return alone
        _, places, sizes = np.unique(self.hashes(), return_inverse=True, return_counts=True)
        return np.where(sizes[places] <= MOST_COPIES, places, len(sizes) + alone)


def taken(X: Any, places: Ints | slice) -> Any:
    """Some rows of an array, a sparse matrix, a frame, a dict of columns or a list."""
    if isinstance(X, Mapping):
        return {name: taken(cells, places) if np.ndim(cells) else cells for name, cells in X.items()}
    if isinstance(X, list | tuple) and not isinstance(places, slice):
        return [X[place] for place in places.tolist()]
    if type(X).__module__.startswith("pyarrow") and not isinstance(places, slice):
        from tallybayes.schema.arrow import from_numpy

        return X.take(from_numpy(places))
    return (X.iloc if hasattr(X, "iloc") else X.tocsr() if hasattr(X, "tocsr") else X)[places]


def labels_at(labels: Labels, places: Ints) -> Labels:
    """Some rows' labels, with only the values that they have."""
    codes = labels.codes[places]
    is_present = np.bincount(codes, minlength=len(labels.values)) > 0
    weights = None if labels.weights is None else labels.weights[places]
    return Labels(labels.values[is_present], (is_present.cumsum(dtype=np.int32) - 1)[codes], weights)


def dealt(codes: Codes, groups: Ints, folds: int) -> Ints:
    """Each row's fold. A group stays together, and the groups of each class go to the folds in turn, largest first."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[codes])
    order = np.lexsort((np.random.default_rng(0).permutation(len(sizes)), -sizes, rarest))
    fold_of_group = np.empty(len(sizes), np.int64)
    fold_of_group[order] = np.arange(len(sizes)) % folds
    return fold_of_group[groups]


def scores_of(model: Any, rows: Any) -> Floats:
    """`predict_proba` for rows from an `Indexed`."""
    return posterior.scores(model._job(model._scorer(), rows), posterior.Output.PROBABILITY, model.n_jobs)


def without_each_fold(
    model: Any, rows: Indexed, labels: Labels, fold_of_row: Ints, retune: bool
) -> Iterator[tuple[Ints, Floats]]:
    """Each fold's places and probabilities, by a model that has learnt all the rows and then forgotten that fold.

    The model is used up, so pass a copy. With `retune`, its weights are fitted anew to the rows of the other folds.
    """
    state, model._estimates = model._fitted(), False
    counts, last = state.counts, fold_of_row.max()
    for fold in np.flatnonzero(np.bincount(fold_of_row)):
        places = np.flatnonzero(fold_of_row == fold)
        held = rows.take(places)
        part = model._count(model._as_learnt(held, state), labels_at(labels, places), counts.tally)
        counts, tuning = counts.subtract(part, np.ones(len(counts.classes), bool)), state.tuning
        if retune:
            others = np.flatnonzero(fold_of_row != fold)
            coded = counts.classes.coding(labels_at(labels, others))
            sample = model._sample(model._as_learnt(rows.take(others), state), coded, counts.tally)
            tuning = model._tuning(counts, Lesson(sample))
        model._state = replace(state, counts=counts, tuning=tuning, scorer=None)
        yield places, scores_of(model, held)
        if fold != last:
            counts = counts.add(part)
