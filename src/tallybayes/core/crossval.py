"""Cross-validation of a model's settings on rows in memory."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.decisions.folds import Indexed, dealt, labels_at, scores_of, without_each_fold
from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.model import Model
from tallybayes.core.tuning.sample import Limits
from tallybayes.errors import InputError
from tallybayes.explain.description import left_out_of_tuning
from tallybayes.jit.threads import read_ahead, thread_count
from tallybayes.printable import counted

MEASURES = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "roc_auc",
    "average_precision",
    "log_loss",
    "calibration_error",
)

_NANOSECONDS_A_SCORE = 50  # To measure it.
_NEAR_CHANCE = 0.9  # Of the log loss of the prior alone.
_THINNING = 5  # A shared tuning takes this much smaller a sample: it is most of the cost, and hardly moves the figures.
_ROWS_TO_SHARE_A_TUNING = 500  # Outside the largest class. With fewer, a fold's own rows would sway the weights.


class CrossValidation:
    """A model's results on each fold of some rows, when it has learnt only the other folds.

    Attributes
    ----------
    folds
        The `Evaluation` of each fold.
    overall
        One `Evaluation` of all the rows that were scored.
    fold_of_row
        Each row's place among `folds`. It is -1 for the earliest rows in time, which are learnt and never scored.
    """

    def __init__(self, folds: list[Evaluation], overall: Evaluation, fold_of_row: Ints) -> None:
        self.folds, self.overall, self.fold_of_row = folds, overall, fold_of_row

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            The mean over the folds of `accuracy`, `balanced_accuracy`, `macro_f1`, `roc_auc`, `average_precision`,
            `log_loss` and `calibration_error`; their standard deviations in `std`; each fold's own in `folds`; and the
            `rows`, `positive` and `classes` of all the folds together.
        """
        folds = [{"rows": fold.rows} | {name: getattr(fold, name) for name in MEASURES} for fold in self.folds]
        known = {name: [fold[name] for fold in folds if fold[name] is not None] for name in MEASURES}
        return {
            "rows": self.overall.rows,
            **{name: float(np.mean(values)) if values else None for name, values in known.items()},
            "std": {name: float(np.std(values, ddof=1)) if values[1:] else None for name, values in known.items()},
            "positive": self.overall.positive,
            "folds": folds,
            "classes": self.overall.by_class(),
            "caveats": self.overall.caveats,
        }


def cross_validate(
    model: Model, rows: Indexed, labels: Labels, folds: int, groups: Ints | None, times: Ints | None
) -> CrossValidation:
    """`groups` and `times` number each row's group, or its moment in order. The model is fitted over and over."""
    if len(labels.values) < 2:
        raise InputError("Cross-validation needs rows of at least two classes.")
    if times is not None:
        fold_of_row = _forward(times, folds)
    else:
        together = rows.copies() if groups is None else groups
        if (units := int(np.count_nonzero(np.bincount(together)))) < folds:
            found = counted(units, "distinct row" if groups is None else "group")
            raise InputError(f"Cannot make {folds:,} folds of {found}. Ask for fewer.")
        fold_of_row = dealt(labels.codes, together, folds)
    classes, sizes = as_list(labels.values), np.bincount(labels.codes)
    positive = classes[len(sizes) - 1 - int(sizes[::-1].argmin())]
    overall, each = Evaluation(classes, positive=positive), []
    if times is None and model._can_subtract_folds:
        scored = _subtracted(model, rows, labels, fold_of_row)
    else:
        scored = _refitted(model, rows, labels, fold_of_row, forward=times is not None)
    # The model lacks any class that its own rows lack.
    known = Classes.of(labels)
    placed = ((places, probabilities, known.locate(model.classes_)) for places, probabilities in scored)
    is_large = thread_count(model.n_jobs, _NANOSECONDS_A_SCORE * rows.size * len(classes) / folds) > 1
    for places, probabilities, columns in read_ahead(placed) if is_large else placed:
        every = np.zeros((len(places), len(classes)))
        every[:, columns] = probabilities
        each.append(fold := Evaluation(classes, positive=positive))
        fold.add(labels.values[labels.codes[places]], every)
        fold._areas()  # Here, while the next fold is being scored.
        overall._include(fold)
    if lacking := sum(len({label for label, _ in fold.confusion}) < 2 for fold in each):
        overall.caveats.append(f"{lacking} of the {folds} folds have rows of only one class, and so no ROC AUC.")
    is_plain = groups is None and times is None and labels.weights is None
    if is_plain and not left_out_of_tuning(model.settings, None) and _seems_misled(model, overall.accuracy):
        overall.caveats.append(
            "These figures are far from the estimate of train, so rows probably have near copies in other folds. "
            "Keep them together with --group, or groups=."
        )
    return CrossValidation(each, overall, fold_of_row)


def _forward(times: Ints, folds: int) -> Ints:
    """Runs of about equal size, numbered from -1. The rows of one moment stay together."""
    sizes = np.bincount(times)
    if len(sizes) <= folds:
        raise InputError(
            f"{folds:,} folds forward in time need {folds + 1:,} distinct times, but there are {len(sizes):,}."
        )
    even = np.searchsorted(sizes.cumsum() - sizes / 2, np.arange(1, folds + 1) * len(times) / (folds + 1))
    steps = np.arange(folds)
    firsts = np.maximum.accumulate(np.clip(even - steps, 1, len(sizes) - folds)) + steps  # No run is left empty.
    return np.searchsorted(firsts, times, side="right") - 1


def _subtracted(model: Model, rows: Indexed, labels: Labels, fold_of_row: Ints) -> Iterator[tuple[Ints, Floats]]:
    counts = model._count(rows.take(np.arange(rows.size)), labels, sampled=True)
    is_small = counts.classes.all_rows - counts.classes.rows.max() < _ROWS_TO_SHARE_A_TUNING
    if sample := counts.sample:
        limits = Limits(*(limit // _THINNING for limit in astuple(sample.limits)))
        counts.sample = sample.within(replace(limits, cells=sample.limits.cells // 2), len(counts.classes))
    model._adopt(counts)
    retune = sample is not None and (is_small or _is_near_chance(model))
    return without_each_fold(model, rows, labels, fold_of_row, retune)


def _is_near_chance(model: Model) -> bool:
    """Where there is little to learn, weights that have seen a fold's rows would add points to its accuracy."""
    state = model._fitted()
    shares = state.counts.classes.weight[state.counts.classes.rows > 0] / state.counts.classes.weight.sum()
    estimate = state.tuning and state.tuning.estimate
    return not estimate or bool(estimate.log_loss > _NEAR_CHANCE * -(shares @ np.log(shares)))


def _seems_misled(model: Model, accuracy: float) -> bool:
    """Whether an accuracy is far from the tuning's own estimate, which leaves near copies out together."""
    tuning = model._fitted().tuning if model.kind == "text" else None
    return bool(
        tuning and tuning.accuracy and tuning.margin and abs(accuracy - tuning.accuracy) > 3 * tuning.margin + 0.02
    )


def _refitted(
    model: Model, rows: Indexed, labels: Labels, fold_of_row: Ints, forward: bool
) -> Iterator[tuple[Ints, Floats]]:
    model._estimates = False
    for fold in range(fold_of_row.max() + 1):
        learnt = np.flatnonzero(fold_of_row < fold if forward else fold_of_row != fold)
        model._fit([(rows.take(learnt), labels_at(labels, learnt))].copy, None)
        places = np.flatnonzero(fold_of_row == fold)
        held = rows.take(places)
        yield places, scores_of(model, model._read(held, model._fitted()) if model._passes == 2 else held)
