"""The probabilities that labelled rows would have had, had the model not learnt them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tallybayes.arrays import Bools, Floats
from tallybayes.core.bayes.softmax import softmax
from tallybayes.core.decisions.folds import MOST_COPIES, Indexed, dealt, labels_at, scores_of, without_each_fold
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError, listed

TELLING_SHARE = 0.15
"""Of some rows. If the model has learnt as many, they flatter it."""
TELLING_CELLS = 20
_FOLDS, _FOLDS_TO_RETUNE = 20, 10
_ROWS_TO_KEEP_A_TUNING = 3000  # Outside the largest class. Fewer are flattered by the weights that were fitted to them.


def scored(
    model: Any, batches: Iterable[tuple[Any, Any, Any]], place: int, learnt: bool | None
) -> tuple[Floats, Bools]:
    """For the rows of some batches: the probability of the class at this place, and whether they are of that class."""
    state = model._fitted()
    classes, found, are_positive = state.counts.classes, [np.zeros(0)], [np.zeros(0, bool)]
    for X, y, weights in batches:
        rows, labels = model._indexed(X, state), classes.matching(model._read_labels(y, weights), loosely=True)
        labels.check_rows(rows.size)
        if len(unknown := labels.values[classes.locate(labels.values) < 0]):
            raise InputError(f"The model has no class {listed(unknown)}. Its classes are {listed(classes.places)}.")
        if rows.size:
            found.append(model._held_out(rows, labels, place, learnt))
            are_positive.append(classes.coding(labels).codes == place)
    return np.concatenate(found), np.concatenate(are_positive)


def holds(model: Any, rows: Indexed, labels: Labels, learnt: bool | None) -> bool:
    """Whether the model has learnt these rows, which unless `learnt` says so is whether it could forget them."""
    if learnt is False:
        return False
    state, every = model._fitted(), np.arange(rows.size)
    counts, classes = state.counts, state.counts.classes
    batch = model._as_learnt(rows.take(every), state), labels_at(labels, every)
    part = model._count(*batch, counts.tally)
    if _cells_emptied(counts, part) is not None:
        return True
    known = replace(part, tally=part.tally.known_to(counts.tally)) if hasattr(part.tally, "known_to") else part
    are_as_many = part.classes.places == classes.places and (part.classes.rows == classes.rows).all()
    if learnt or are_as_many or (_cells_emptied(counts, known) or 0) >= TELLING_CELLS:
        doubt = "The model seems to have learnt these rows, but was pruned or gave them other weights."
    elif (_cells_emptied(part, counts) or 0) >= TELLING_CELLS or model._share_learnt(*batch) >= TELLING_SHARE:
        doubt = "These rows seem to mix those that the model has learnt with new ones, which it cannot tell apart."
    else:
        return False
    raise InputError(f"{doubt} Give only rows that are new to it. If these are, say --no-learnt, or learnt=False.")


def _cells_emptied(whole: Counts[Any], part: Counts[Any]) -> int | None:
    """How many counts fall to zero if one tally is taken from another. None if it cannot be."""
    try:
        left = whole.copy().subtract(part, np.ones(len(whole.classes), bool))
    except InputError:
        return None
    return int(getattr(whole.tally, "cell_count", 0) - getattr(left.tally, "cell_count", 0))


def one_by_one(model: Any, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
    """Each row's probability of one class by a tuned model's own leave-one-out, which judges each row by itself."""
    every = rows.take(np.arange(rows.size))
    scores = model._left_out_scores(every, labels, learnt)
    softmax(scores, model._scorer().log_prior)
    return _unless_common(scores[:, place], scores_of(model, every)[:, place])


def by_folds(model: Any, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
    """Each row's probability of one class, with a twentieth of the model's rows left out at a time."""
    as_they_are = scores_of(model, rows.take(np.arange(rows.size)))[:, place]
    if not holds(model, rows, labels, learnt):
        return as_they_are
    state = model._fitted()
    classes = state.counts.classes
    given = np.bincount(classes.coding(labels).codes, minlength=len(classes))
    is_small = classes.all_rows - classes.rows.max() < _ROWS_TO_KEEP_A_TUNING
    retune = state.tuning is not None and is_small and 2 * rows.size >= classes.all_rows
    folds = _FOLDS_TO_RETUNE if retune else math.ceil(_FOLDS * min((given / np.maximum(classes.rows, 1)).max(), 1))
    fold_of_row = dealt(labels.codes, rows.copies(), folds)
    if np.bincount(fold_of_row).max() >= classes.all_rows:
        raise InputError("The model has learnt too few distinct rows for any to be left out. Give rows that are new.")

    def left_out(retune: bool) -> Floats:
        found = np.empty(rows.size)
        for places, probabilities in without_each_fold(model._copy(), rows, labels, fold_of_row, retune):
            found[places] = probabilities[:, place]
        return found

    found = left_out(False)
    if retune:
        # New weights rank the rows honestly, but on their own scale. The model's may differ, above all if it has grown.
        ranked = left_out(True)
        found = np.interp(ranked, np.sort(ranked), np.sort(found))
    return _unless_common(found, as_they_are)


def _unless_common(left_out: Floats, as_they_are: Floats) -> Floats:
    """The model gives all the rows of a common case one answer, so a cutoff must not fall among their scores."""
    _, alike, sizes = np.unique(as_they_are, return_inverse=True, return_counts=True)
    is_common = (sizes[alike] > MOST_COPIES) & (as_they_are > 0) & (as_they_are < 1 - 1e-9)
    return np.where(is_common, as_they_are, left_out)
