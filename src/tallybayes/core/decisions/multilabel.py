"""How well a model does that gives a row any number of labels."""

from collections import Counter
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.settings import check_number

TOPS = (1, 3, 5)
_BANDS = 10
_LEAST = 1e-15


class MultiLabelEvaluation:
    """A multi-label model's results on labelled rows. A true label that the model lacks counts as missed.

    Attributes
    ----------
    rows : int
        How many rows were scored.
    cutoff : float
        The probability from which a row was given a label.
    micro_precision, micro_recall, micro_f1 : float
        Over all the pairs of a row and a label.
    macro_f1 : float
        The mean F1 of the labels that were true of some row or given to one.
    log_loss : float
        For an average row, the sum over the model's labels.

    Examples
    --------
    >>> import tallybayes
    >>> model = tallybayes.MultiLabelNB().fit(["melt the cheese", "knead the dough"], [["cheese"], ["bread"]])
    >>> found = tallybayes.evaluate(model, ["knead dough"], [["bread", "baking"]])
    >>> found.precision_at(1), found.micro_recall
    (1.0, 0.5)
    """

    def __init__(self, classes: Array, cutoff: float) -> None:
        self.classes, self.cutoff, self.rows = as_list(classes), cutoff, 0
        self._true, self._given, self._right = np.zeros((3, len(classes)), np.int64)
        self._unknown, self._right_at, self._loss = Counter[Any](), np.zeros(max(TOPS), np.int64), 0.0
        self.caveats: list[str] = []
        self._bands = np.zeros((3, _BANDS))

    def _add(self, probabilities: Floats, rows: Ints, places: Ints, unknown: list[Any]) -> None:
        """Take in some rows: their probabilities, their true pairs, and each true label that is no class."""
        true, given = np.zeros(probabilities.shape, bool), probabilities >= self.cutoff
        true[rows, places] = True
        self.rows += len(true)
        self._unknown.update(unknown)
        self._true += true.sum(axis=0)
        self._given += given.sum(axis=0)
        self._right += (true & given).sum(axis=0)
        self._loss -= float(np.log(np.maximum(np.where(true, probabilities, 1 - probabilities), _LEAST)).sum())
        bands = np.minimum(probabilities * _BANDS, _BANDS - 1).astype(np.intp).ravel()
        self._bands += [np.bincount(bands, values, _BANDS) for values in (None, probabilities.ravel(), true.ravel())]
        left, every = probabilities.copy(), np.arange(len(true))
        for rank in range(min(max(TOPS), len(self.classes))):
            best = left.argmax(axis=1)
            self._right_at[rank] += np.count_nonzero(true[every, best])
            left[every, best] = -1

    @property
    def unknown_labels(self) -> list[Any]:
        """The true labels that the model lacks."""
        return list(self._unknown)

    @property
    def micro_precision(self) -> float:
        """The share of the labels given that are true."""
        return _ratio(self._right.sum(), self._given.sum())

    @property
    def micro_recall(self) -> float:
        """The share of the true labels that were given."""
        return _ratio(self._right.sum(), self._all_true)

    @property
    def micro_f1(self) -> float:
        """The harmonic mean of `micro_precision` and `micro_recall`."""
        both = self._given.sum() + self._all_true
        return _ratio(2 * self._right.sum(), both) if both else 1.0

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that were true of some row or given to one."""
        scores = [row["f1"] for row in self.by_class()]
        return float(np.mean(scores)) if scores else 1.0

    @property
    def log_loss(self) -> float:
        """For an average row, the sum over the model's labels."""
        return _ratio(self._loss, self.rows)

    def precision_at(self, k: int) -> float:
        """How precise each row's likeliest labels are, whatever the cutoff.

        Parameters
        ----------
        k
            How many labels to take for each row, from 1 to 5.

        Returns
        -------
        float
            The share of them that are true.
        """
        return _ratio(self._right_among(k), self.rows * min(k, len(self.classes)))

    def recall_at(self, k: int) -> float:
        """How complete each row's likeliest labels are, whatever the cutoff.

        Parameters
        ----------
        k
            How many labels to take for each row, from 1 to 5.

        Returns
        -------
        float
            The share of all the true labels that are among them.
        """
        return _ratio(self._right_among(k), self._all_true)

    def by_class(self) -> list[dict[str, Any]]:
        """Each label that was true of some row or given to one, the commonest first.

        Returns
        -------
        list of dict
            `class`, `rows`, `precision`, `recall` and `f1`.
        """
        counts = [*zip(self.classes, self._true.tolist(), self._given.tolist(), self._right.tolist(), strict=True)]
        counts += [(label, rows, 0, 0) for label, rows in self._unknown.items()]
        return [
            {"class": label, "rows": true, "precision": _ratio(right, given), "recall": _ratio(right, true)}
            | {"f1": _ratio(2 * right, true + given)}
            for label, true, given, right in sorted(counts, key=lambda row: -row[1])
            if true or given
        ]

    def calibration(self) -> list[dict[str, Any]]:
        """How often labels were true, by the probability that they were given.

        Returns
        -------
        list of dict
            For each tenth of the range that has any: `pairs`, their mean `probability`, and the share that are `true`.
        """
        return [
            {"pairs": int(pairs), "probability": summed / pairs, "true": true / pairs}
            for pairs, summed, true in self._bands.T.tolist()
            if pairs
        ]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            The keys of `tallybayes evaluate --json`.
        """
        names = "rows", "cutoff", "micro_f1", "micro_precision", "micro_recall", "macro_f1", "log_loss"
        found = {name: getattr(self, name) for name in names}
        found |= {f"precision_at_{k}": self.precision_at(k) for k in TOPS}
        found |= {f"recall_at_{k}": self.recall_at(k) for k in TOPS}
        return found | {"classes": self.by_class(), "calibration": self.calibration()}

    def __repr__(self) -> str:
        return f"MultiLabelEvaluation(rows={self.rows}, micro_f1={self.micro_f1:.4f}, macro_f1={self.macro_f1:.4f})"

    @property
    def _all_true(self) -> int:
        return int(self._true.sum()) + self._unknown.total()

    def _right_among(self, k: int) -> int:
        check_number("k", k, 1, max(TOPS), whole=True)
        return int(self._right_at[:k].sum())


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else 0.0
