"""A model's results on labelled rows: their evaluation, and the mistakes of which it was surest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tallybayes.core.decisions.audit import doubts
from tallybayes.core.decisions.folds import taken
from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.decisions.rule import chosen
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import read_labels
from tallybayes.core.inputs.types import Rows, Targets
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.explain.explanation import Explanation
from tallybayes.pipeline.evaluation import labelled_batches
from tallybayes.text.tokenize.documents import read_documents

MISTAKES = 10


class Mistake(NamedTuple):
    doubt: float  # The log of the probability that was left for all the other classes.
    row: int  # From 1, among the labelled rows.
    label: Any
    explanation: Explanation


class Doubtful(NamedTuple):
    probability: float  # Of its label, with the row left out.
    row: int  # From 1, among the labelled rows.
    label: Any
    suggestion: Any
    text: str


class Results(Evaluation):
    """An `Evaluation` that also keeps the most confident `mistakes`, each explained against its true label."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.classes_, model.cutoff_)
        self.model = model
        self.mistakes: list[Mistake] = []
        self.doubtful: list[Doubtful] | None = []  # None if the model cannot leave rows out.

    def include(self, X: Any, y: Any) -> None:
        X = list(X) if isinstance(X, Iterator) else X
        logs, truth, first_row = self.model.predict_log_proba(X), read_labels(y), self.rows + 1
        self.add(y, probabilities := self.model.predict_proba(X))
        self._audit(X, y, first_row)
        labels, best = as_list(truth.values), chosen(probabilities, self._places, self.cutoff)
        wrong = np.flatnonzero(np.array([self._places.get(label, -1) for label in labels])[truth.codes] != best)
        rivals = logs[wrong]
        rivals[np.arange(len(wrong)), best[wrong]] = -np.inf
        # Copies of one row have the same doubt, and are shown once.
        doubts, firsts = np.unique(np.logaddexp.reduce(rivals, axis=1), return_index=True)
        for doubt, row in zip(doubts[:MISTAKES].tolist(), wrong[firsts[:MISTAKES]].tolist(), strict=True):
            if len(self.mistakes) == MISTAKES and doubt >= self.mistakes[-1].doubt:
                break
            if all(doubt != mistake.doubt for mistake in self.mistakes):
                label = labels[truth.codes[row]]
                explanation = self.model.explain(
                    taken(X, slice(row, row + 1)), label if label in self._places else None
                )
                self.mistakes = sorted([*self.mistakes, Mistake(doubt, first_row + row, label, explanation)])[:MISTAKES]

    def _audit(self, X: Any, y: Any, first_row: int) -> None:
        if self.doubtful is None:
            return
        try:
            found = doubts(self.model, [(X, y, None, None)], None)
        except InputError:
            self.doubtful = None
            return
        order, model = found.order(), self.model
        for at in order[(found.labels != found.suggestions)[order]][:MISTAKES].tolist():
            text = (
                read_documents(model._explainer().as_batch(taken(X, slice(at, at + 1)))).text(0)
                if model._reads_text
                else ""
            )
            label, suggestion = found.choices[found.labels[at]], found.choices[found.suggestions[at]]
            self.doubtful.append(Doubtful(float(found.probabilities[at]), first_row + at, label, suggestion, text))
        self.doubtful = sorted(self.doubtful)[:MISTAKES]


def evaluate(model: Model, X: Rows, y: Targets | None = None) -> Results:
    """A model's results on labelled rows, which the plots of its quality take.

    Parameters
    ----------
    model
        A fitted model.
    X
        The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
    y
        One label for each row. A source that holds its labels needs none.

    Returns
    -------
    Results
        What `tallybayes.evaluate` returns, and the ten most confident `mistakes`, each with its explanation.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["good", "slow"], ["up", "up"])
    >>> results.accuracy, [mistake.row for mistake in results.mistakes]
    (0.5, [2])
    """
    if model.kind == "multilabel":
        raise InputError("These plots are for one class a row. See tallybayes.evaluate and write_report.")
    results = Results(model)
    for rows, labels in labelled_batches(model, X, y, results.caveats):
        results.include(rows, labels)
    return results
