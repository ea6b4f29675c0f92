"""How good a model's answers are on labelled rows, added up one batch at a time."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.factorize import as_list
from tallybayes.core.labels import read_labels
from tallybayes.errors import InputError

CALIBRATION_BINS = 10
THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)
LEAST_PROBABILITY = 1e-15
"""Log loss clips here, so that one impossible row does not make it infinite."""


class Evaluation:
    """Accuracy, log loss, confusion and calibration. A label that is not among `classes` counts as an error.

    Attributes
    ----------
    rows
        How many rows were scored.
    confusion
        The number of rows for each `(label, prediction)` that occurs.

    Examples
    --------
    >>> evaluation = Evaluation(["ham", "spam"])
    >>> evaluation.add(["ham", "spam"], np.array([[0.9, 0.1], [0.6, 0.4]]))
    >>> evaluation.accuracy, evaluation.confusion
    (0.5, Counter({('ham', 'ham'): 1, ('spam', 'ham'): 1}))
    """

    def __init__(self, classes: Iterable[Any]) -> None:
        self.classes = as_list(classes) if isinstance(classes, np.ndarray) else list(classes)
        self.rows = 0
        self.confusion: Counter[tuple[Any, Any]] = Counter()
        """Rows by (label, prediction). Only the pairs that occur are held, as there may be thousands of classes."""
        self._places = {label: place for place, label in enumerate(self.classes)}
        self._loss = 0.0
        self._bins = np.zeros((3, CALIBRATION_BINS))  # Rows, right answers and summed confidence.
        self._bands = np.zeros((2, len(THRESHOLDS)))  # Rows and right answers, from each threshold to the next.

    def add(self, labels: Any, probabilities: Floats) -> None:
        """Count rows, given their true labels and `predict_proba`."""
        truth = read_labels(labels)
        truth.check_rows(len(probabilities))
        values, rows = as_list(truth.values), np.arange(len(probabilities))
        true = np.array([self._places.get(label, -1) for label in values], np.int64)[truth.codes]
        best = probabilities.argmax(axis=1)
        confidence, right = probabilities[rows, best], best == true
        self.rows += len(rows)
        self._loss -= np.log(np.maximum(np.where(true < 0, 0, probabilities[rows, true]), LEAST_PROBABILITY)).sum()
        pairs, counts = np.unique(truth.codes.astype(np.int64) * len(self.classes) + best, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            label, prediction = divmod(pair, len(self.classes))
            self.confusion[values[label], self.classes[prediction]] += count
        bins = np.minimum((confidence * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
        self._bins += [np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, right, confidence)]
        bands = np.searchsorted(THRESHOLDS, confidence, side="right") - 1
        self._bands += [np.bincount(bands, weights, len(THRESHOLDS)) for weights in (None, right)]

    @property
    def accuracy(self) -> float:
        """The share of the rows whose label was predicted."""
        return self._per_row(self._bins[1].sum())

    @property
    def log_loss(self) -> float:
        """The mean negative log of the probability given to the true label."""
        return self._per_row(self._loss)

    @property
    def calibration_error(self) -> float:
        """The mean gap between the top label's probability and how often it is right, over ten equal bins."""
        return self._per_row(np.abs(self._bins[1] - self._bins[2]).sum())

    @property
    def unknown_labels(self) -> list[Any]:
        """The labels seen that are no class of the model."""
        return list(dict.fromkeys(label for label, _ in self.confusion if label not in self._places))

    def by_class(self) -> list[dict[str, Any]]:
        """The figures of each class.

        Returns
        -------
        list of dict
            `class`, `rows`, `precision`, `recall` and `f1`. A ratio of no rows is None.
        """
        labelled, predicted = Counter[Any](), Counter[Any]()
        for (label, prediction), count in self.confusion.items():
            labelled[label] += count
            predicted[prediction] += count
        return [
            {
                "class": label,
                "rows": labelled[label],
                "precision": _ratio(self.confusion[label, label], predicted[label]),
                "recall": _ratio(self.confusion[label, label], labelled[label]),
                "f1": _ratio(2 * self.confusion[label, label], labelled[label] + predicted[label]),
            }
            for label in self.classes + self.unknown_labels
        ]

    def calibration(self) -> list[dict[str, float]]:
        """How often the answers of each confidence are right.

        Returns
        -------
        list of dict
            For each bin of confidence that holds rows: `rows`, their mean `confidence` and their `accuracy`.
        """
        return [
            {"rows": int(rows), "confidence": confidence / rows, "accuracy": right / rows}
            for rows, right, confidence in self._bins.T.tolist()
            if rows
        ]

    def coverage(self) -> list[dict[str, Any]]:
        """What is gained and lost by abstaining below each `min_confidence`.

        Returns
        -------
        list of dict
            `min_confidence`, the share of rows that get an answer as `coverage`, and the `accuracy` of those answers.
        """
        answered, right = self._bands[:, ::-1].cumsum(axis=1)[:, ::-1].tolist()
        return [
            {"min_confidence": least, "coverage": self._per_row(rows), "accuracy": _ratio(hits, rows)}
            for least, rows, hits in zip(THRESHOLDS, answered, right, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            The keys of `tallybayes evaluate --json`.
        """
        cells = sorted(self.confusion.items(), key=lambda cell: (-cell[1], str(cell[0])))
        return {
            "rows": self.rows,
            "accuracy": self.accuracy,
            "log_loss": self.log_loss,
            "calibration_error": self.calibration_error,
            "classes": self.by_class(),
            "confusion": [{"label": label, "prediction": guess, "rows": rows} for (label, guess), rows in cells],
            "calibration": self.calibration(),
            "coverage": self.coverage(),
        }

    def _per_row(self, total: float) -> float:
        if not self.rows:
            raise InputError("There is nothing to evaluate: there are no labelled rows.")
        return float(total) / self.rows


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
