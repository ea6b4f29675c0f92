"""`tallybayes.evaluate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np

from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.decisions.multilabel import MultiLabelEvaluation
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import read_labels
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import Rows, Targets
from tallybayes.core.model import Model
from tallybayes.core.overlap import Overlap
from tallybayes.errors import InputError, listed
from tallybayes.pipeline.log import note
from tallybayes.printable import counted

if TYPE_CHECKING:
    from tallybayes.text.multilabel.model import MultiLabelModel

_MOST_SCORES = 1 << 20  # At a time.


@overload
def evaluate(model: "MultiLabelModel", X: Rows, y: Targets | None = None) -> MultiLabelEvaluation: ...  # type: ignore[overload-overlap]
@overload
def evaluate(model: Model, X: Rows, y: Targets | None = None) -> Evaluation: ...
def evaluate(model: Model, X: Rows, y: Targets | None = None) -> Evaluation | MultiLabelEvaluation:
    """Measure a model on labelled rows, as `tallybayes evaluate` does. A label that is no class counts as an error.

    Parameters
    ----------
    model : any fitted model
        The model to measure.
    X : rows as the model's `predict` takes them, or a source from `read`
        Rows that the model has not learnt. A source is read one batch at a time.
    y : list or column, optional
        Each row's label. A source has its own.

    Returns
    -------
    Evaluation or MultiLabelEvaluation
        Its `accuracy`, `log_loss` and more. `to_dict()` gives the keys of `evaluate --json`.

    Examples
    --------
    >>> import tallybayes
    >>> model = tallybayes.TextNB().fit(["good", "slow"], ["up", "down"])
    >>> tallybayes.evaluate(model, ["good", "slow"], ["up", "up"]).to_dict()["accuracy"]
    0.5
    """
    if model.kind == "multilabel":
        return _evaluate_tags(cast("MultiLabelModel", model), X, y)
    evaluation = Evaluation(model.classes_, model.cutoff_)
    for rows, labels in labelled_batches(model, X, y, evaluation.caveats):
        evaluation.add(labels, model.predict_proba(rows))
    if unknown := evaluation.unknown_labels:
        note(f"The model has no class {listed(unknown)}, so those rows are errors. It has: {listed(model.classes_)}.")
    return evaluation


def _evaluate_tags(model: "MultiLabelModel", X: Any, y: Any) -> MultiLabelEvaluation:
    state = model._fitted()
    evaluation, classes = MultiLabelEvaluation(model.classes_, model.min_confidence_), state.counts.classes
    step = _MOST_SCORES // (len(classes) + 1) + 1
    overlap = Overlap(model)
    for batch in model._examples(X, y, None, "Evaluating"):
        documents, every = model._read_batch(*batch, state)
        overlap.add(documents, every.in_form("lists"))
        for top in range(0, len(documents), step):
            labels = every.take(np.arange(top, min(top + step, len(documents))))
            places = classes.locate(labels.values)[labels.codes]
            probabilities, unknown = model.predict_proba(cast(Any, documents.view(slice(top, top + step)))), places < 0
            evaluation._add(
                probabilities, labels.rows()[~unknown], places[~unknown], as_list(labels.values[labels.codes[unknown]])
            )
    evaluation.caveats += overlap.caveats()
    if not evaluation.rows:
        raise InputError("There is nothing to evaluate: there are no rows.")
    if lacking := evaluation.unknown_labels:
        note(f"The model lacks {counted(len(lacking), 'label')}, so these count as missed: {listed(lacking)}.")
    return evaluation


def labelled_batches(model: Model, X: Any, y: Any, caveats: list[str] | None = None) -> Iterator[tuple[Any, Any]]:
    """Batches of rows and their labels, each label as the model's class that it spells.

    If the model turns out to have learnt these rows, a sentence that says so is added to `caveats`.
    """
    overlap = None if caveats is None else Overlap(model)
    drift = model._drift() if isinstance(X, Readable) else None
    for rows, given, _ in model._examples(list(X) if isinstance(X, Iterator) else X, y, None, "Evaluating"):
        read = model._fitted().counts.classes.matching(read_labels(given), loosely=True)
        labels = read.values[read.codes]
        yield rows, labels
        if overlap:
            overlap.add(rows, labels)
        if drift:
            drift.add(rows)
    if drift:
        drift.warn()
    if caveats is not None and overlap:
        caveats += overlap.caveats()
