"""`tallybayes.evaluate`."""

from collections.abc import Iterator
from typing import Any

from tallybayes.core.labels import read_labels
from tallybayes.core.metrics import Evaluation
from tallybayes.core.model import Model
from tallybayes.core.overlap import Overlap
from tallybayes.core.readable import Readable
from tallybayes.core.types import Rows, Targets
from tallybayes.errors import listed
from tallybayes.pipeline.log import note


def evaluate(model: Model, X: Rows, y: Targets | None = None) -> Evaluation:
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
    Evaluation
        Its `accuracy`, `log_loss` and more. `to_dict()` gives the keys of `evaluate --json`.

    Examples
    --------
    >>> import tallybayes
    >>> model = tallybayes.TextNB().fit(["good", "slow"], ["up", "down"])
    >>> tallybayes.evaluate(model, ["good", "slow"], ["up", "up"]).to_dict()["accuracy"]
    0.5
    """
    evaluation = Evaluation(model.classes_)
    for rows, labels in labelled_batches(model, X, y, evaluation.caveats):
        evaluation.add(labels, model.predict_proba(rows))
    if unknown := evaluation.unknown_labels:
        note(f"The model has no class {listed(unknown)}, so those rows are errors. It has: {listed(model.classes_)}.")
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
    if caveats is not None and overlap and overlap.are_learnt:
        caveats.append(
            "The model has learnt these rows, so these figures flatter it. Evaluate on rows that are new to it."
        )
