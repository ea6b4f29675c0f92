"""Which labels are most likely wrong, and which rows are most worth labelling."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.bayes.softmax import softmax
from tallybayes.core.decisions.folds import Indexed, dealt, labels_at, scores_of, without_each_fold
from tallybayes.core.decisions.held_out import holds
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels
from tallybayes.errors import InputError
from tallybayes.jit.threads import lock_for

_FOLDS = 20
_SCORES_AT_A_TIME = 1 << 23


class Doubts(NamedTuple):
    """For some rows: each one's number, its label, the probability of that, and its likeliest class."""

    choices: list[Any]  # The classes, and then any labels that are no class.
    rows: Ints
    labels: Ints  # Places among the choices, as are the suggestions.
    probabilities: Floats
    suggestions: Ints

    def order(self) -> Ints:
        """The places of the rows, the most doubtful first."""
        return np.argsort(self.probabilities, kind="stable")

    def to_arrow(self) -> Any:
        import pyarrow as pa

        order, is_mixed = self.order(), len({*map(type, self.choices)}) > 1
        choices = pa.array([*map(str, self.choices)] if is_mixed else self.choices)
        labels, suggestions = (choices.take(places[order]) for places in (self.labels, self.suggestions))
        return pa.table(
            {
                "row": self.rows[order],
                "label": labels,
                "probability": self.probabilities[order],
                "suggestion": suggestions,
            }
        )


def doubts(model: Any, batches: Iterable[tuple[Any, Any, Any, Ints | None]], learnt: bool | None) -> Doubts:
    """Score batches of `(X, y, sample_weight, row numbers)`, each row as if the model had not learnt it."""
    if model.kind == "multilabel":
        raise InputError("An audit is for models that give each row one class, and this is a multi-label model.")
    parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64))]
    with lock_for(model):
        state = model._fitted()
        classes, choices = state.counts.classes, dict(state.counts.classes.places)
        for X, y, weights, numbers in batches:
            rows, labels = model._indexed(X, state), classes.matching(model._read_labels(y, weights), loosely=True)
            labels.check_rows(rows.size)
            places = np.array([choices.setdefault(x, len(choices)) for x in as_list(labels.values)], int)[labels.codes]
            # A row of a class that the model lacks cannot have been learnt, and its label has no probability.
            is_known = np.append(classes.rows, np.zeros(len(choices) - len(classes)))[places] > 0
            own, best = np.zeros(rows.size), np.zeros(rows.size, np.int64)
            if len(new := np.flatnonzero(~is_known)):
                best[new] = scores_of(model, rows.take(new)).argmax(axis=1)
            known, step = np.flatnonzero(is_known), _SCORES_AT_A_TIME // len(classes) + 1
            for some in (known[top : top + step] for top in range(0, len(known), step)):
                probabilities = _left_out(model, rows.only(some), labels_at(labels, some), learnt)
                own[some], best[some] = probabilities[np.arange(len(some)), places[some]], probabilities.argmax(axis=1)
            parts.append((np.arange(rows.size) if numbers is None else numbers, places, own, best))
    return Doubts([*choices], *map(np.concatenate, zip(*parts, strict=True)))


def _left_out(model: Any, rows: Indexed, labels: Labels, learnt: bool | None) -> Floats:
    """Rows × classes: exactly by leave-one-out where the model tunes itself so, and otherwise by folds."""
    state, every = model._fitted(), np.arange(rows.size)
    if learnt is not False and state.tuning is not None and model._is_tuned():
        scores: Floats = model._left_out_scores(model._as_learnt(rows.take(every), state), labels, learnt)
        softmax(scores, model._scorer().log_prior)
        return scores
    if not holds(model, rows, labels, learnt):
        return scores_of(model, rows.take(every))
    if model.settings.get("method") == "nbsvm":
        raise InputError('A model with method="nbsvm" cannot leave out rows that it has learnt. Audit with "auto".')
    fold_of_row = dealt(labels.codes, rows.copies(), _FOLDS)
    if np.bincount(fold_of_row).max() >= state.counts.classes.all_rows:
        raise InputError("The model has learnt too few distinct rows for any to be left out.")
    found = np.empty((rows.size, len(state.counts.classes)))
    for places, probabilities in without_each_fold(model._copy(), rows, labels, fold_of_row, False):
        found[places] = probabilities
    return found


def margins(model: Any, probabilities: Floats) -> Floats:
    """How far each row is from another answer: its likeliest class's lead, or its nearest label's from the cutoff."""
    if model.kind == "multilabel":
        nearest: Floats = abs(probabilities - model.min_confidence_).min(axis=1, initial=1)
        return nearest
    if (cutoff := model.cutoff_) is not None:
        place: int = model._fitted().counts.classes.places[cutoff.positive]
        return abs(probabilities[:, place] - float(cutoff.probability))
    two = np.partition(np.pad(probabilities, ((0, 0), (1, 0))), -2, axis=1)[:, -2:]
    return two[:, 1] - two[:, 0]


def least_sure(margins: Array, most: int) -> Ints:
    """The places of the smallest margins. Rows with one margin are copies, or alike to the model, and one will do."""
    return np.unique(margins, return_index=True)[1][:most]
