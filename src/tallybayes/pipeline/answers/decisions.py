"""Each row's answer, and the columns that go with it. PyArrow is loaded only to write them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.decisions.audit import margins
from tallybayes.core.decisions.rule import chosen, in_order
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.jit.threads import lock_for

UNSURE = "unsure"
MAIL_CONFIDENCE = 0.95
_LISTS = "prediction", "probability"


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What to say of each row, as the options of `tallybayes predict` ask for it."""

    min_confidence: float | None = None
    top: int = 0
    """How many of the likeliest classes to give. With 0, just the answer, which may be a list of labels."""
    probabilities: bool = False
    reasons: int = 0
    worth_labelling: int | None = None
    """If given, only so many rows are wanted, the least sure, each with its `margin`."""
    rank: Any = None
    """A class whose probability is to be given, and for which the reasons are to speak."""


@dataclass(frozen=True)
class AnswerColumns:
    """The columns to add to some rows."""

    choices: list[Any]
    columns: dict[str, Array]
    """By name: probabilities, counts, places among `choices`, or objects, which are reasons, lists or None."""

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row as plain values."""
        cells = (
            [self.choices[place] for place in column.tolist()] if column.dtype.kind == "i" else column.tolist()
            for column in self.columns.values()
        )
        return (dict(zip(self.columns, row, strict=True)) for row in zip(*cells, strict=True))

    def for_writing(self) -> dict[str, Any]:
        """The columns as `OutputBatch` takes them."""
        from tallybayes.schema.arrow import strings
        from tallybayes.sources.writers.batch import Choices, lists_like

        forms: dict[str, Any] = {
            "i": lambda places: Choices(self.choices, places),
            "O": strings,
            "u": np.ascontiguousarray,
            "f": np.ascontiguousarray,
        }
        items = {"prediction": self.choices, "probability": [0.0]}
        return {
            name: lists_like(column, items[name])
            if column.dtype == object and name in _LISTS
            else forms[column.dtype.kind](column)
            for name, column in self.columns.items()
        }


def answers(model: Model) -> list[Any]:
    """What `decide` chooses among: the classes, and then `unsure`."""
    return [*as_list(model.classes_), UNSURE]


def decide(model: Model, X: Any, min_confidence: float | None) -> tuple[Array, Floats]:
    """Each row's place among `answers`, and the probability of the class that it has or would have had."""
    columns = answer_columns(model, X, Wanted(min_confidence=min_confidence)).columns
    return columns["prediction"], columns["probability"]


def decide_text(model: Model, text: str, min_confidence: float | None) -> tuple[Any, float]:
    if model.kind == "multilabel":
        raise InputError("This is a multi-label model, and a verdict needs one that gives each message one class.")
    best, confidence = decide(model, one_text(model, text), min_confidence)
    return answers(model)[best[0]], float(confidence[0])


def decide_message(model: Model, text: str, min_confidence: float | None = None) -> tuple[Any, float]:
    """`decide_text` for a mail filter, which by default is unsure of a doubtful message unless there is a cutoff."""
    if min_confidence is None and model.cutoff_ is None:
        min_confidence = MAIL_CONFIDENCE
    return decide_text(model, text, min_confidence)


def one_text(model: Model, text: str) -> list[str]:
    if not model._reads_text:
        raise InputError(f"This is a {model.kind} model, which classifies rows of a file, not one text or message.")
    return [text]


def answer_columns(model: Model, X: Any, wanted: Wanted) -> AnswerColumns:
    """The columns for a batch of rows. With None for `X`, the same columns with no rows."""
    state = model._fitted()
    places = state.counts.classes.places
    if wanted.reasons and model.kind == "multilabel":
        raise InputError("--reasons is for models that give each row one class. See explain for a row's labels.")
    is_list = model.kind == "multilabel" and not wanted.top
    columns: dict[str, Array] = _lists_of_labels(model, X, wanted) if is_list else {}
    if is_list and not (wanted.probabilities or wanted.worth_labelling or wanted.rank is not None):
        return AnswerColumns([*places], columns)
    probabilities = np.empty((0, len(places))) if X is None else model.predict_proba(X)
    best, rows = chosen(probabilities, places, state.cutoff), np.arange(len(probabilities))
    for number, classes in enumerate(
        () if is_list else in_order(probabilities, best, min(wanted.top or 1, len(places))).T, 1
    ):
        suffix = f"_{number}" * (number > 1)
        columns |= {f"prediction{suffix}": classes, f"probability{suffix}": probabilities[rows, classes]}
    if wanted.min_confidence is not None and not is_list:
        columns["prediction"] = np.where(columns["probability"] < wanted.min_confidence, len(places), best)
    ranked = None if wanted.rank is None else state.counts.classes.place_of(wanted.rank)
    if wanted.probabilities or ranked is not None:
        names = enumerate(probability_names(list(places), wanted.top))
        columns |= {name: probabilities[:, at] for at, name in names if wanted.probabilities or at == ranked}
    if wanted.worth_labelling:
        columns["margin"] = margins(model, probabilities)
    if wanted.reasons:
        argued = best if ranked is None else np.full_like(best, ranked)
        found = _reasons(model, X, in_order(probabilities, argued, 2), wanted.reasons)
        columns |= {f"reason_{number}": column for number, column in enumerate(found.T, 1)}
    return AnswerColumns([*places, *[UNSURE] * (wanted.min_confidence is not None)], columns)


def _lists_of_labels(model: Any, X: Any, wanted: Wanted) -> dict[str, Array]:
    """A multi-label model's `prediction` and `probability`: for each row a list, the likeliest label first."""
    labels, probabilities = model._chosen([] if X is None else X, wanted.min_confidence)
    lists = labels.in_form("lists"), labels.split(probabilities.tolist())
    return {name: np.fromiter(cells, object, len(labels)) for name, cells in zip(_LISTS, lists, strict=True)}


def probability_names(classes: list[Any], top: int) -> list[str]:
    """The column of each class's probability. Where the class 2 would take the second answer's, all are longer."""
    labels = list(map(str, classes))
    if len(set(labels)) < len(labels):
        raise InputError("Two of the model's classes are spelt alike, so their columns cannot be told apart.")
    is_taken = not set(labels).isdisjoint(map(str, range(2, min(top, len(classes)) + 1)))
    return [f"probability_{'of_' * is_taken}{label}" for label in labels]


def _reasons(model: Model, X: Any, pairs: Ints, most: int) -> Array:
    found = np.full((len(pairs), most), None, object)
    if len(pairs) and pairs.shape[1] == 2:
        with lock_for(model):
            for row, reasons in enumerate(model._explainer().reasons(X, pairs, most)):
                found[row, : len(reasons)] = reasons
    return found
