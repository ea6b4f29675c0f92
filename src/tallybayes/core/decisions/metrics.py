"""How good a model's answers are on labelled rows, added up one batch at a time."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.curves import UNEVEN, Curve, Rankings
from tallybayes.core.decisions.rule import Cutoff, chosen
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import read_labels
from tallybayes.errors import InputError, listed, quoted

CALIBRATION_BINS = 10
THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)
TOP_K = (2, 3, 5, 10)
TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
LEAST_PROBABILITY = 1e-15
"""Log loss clips here, so that one impossible row does not make it infinite."""
_NO_ROWS = "There is nothing to evaluate: there are no labelled rows."


class Evaluation:
    """How good a model's answers and probabilities are. A label that is not among `classes` counts as an error.

    Attributes
    ----------
    rows
        How many rows were scored.
    confusion
        The number of rows for each `(label, prediction)` that occurs.
    cutoff
        The cutoff that the predictions obeyed, if any.
    caveats
        Sentences that a reader of the figures needs.

    Examples
    --------
    >>> evaluation = Evaluation(["ham", "spam"])
    >>> evaluation.add(["ham", "spam"], np.array([[0.9, 0.1], [0.6, 0.4]]))
    >>> evaluation.accuracy, evaluation.confusion
    (0.5, Counter({('ham', 'ham'): 1, ('spam', 'ham'): 1}))
    """

    def __init__(self, classes: Iterable[Any], cutoff: Cutoff | None = None, positive: Any = None) -> None:
        self.classes = as_list(classes) if isinstance(classes, np.ndarray) else list(classes)
        self.cutoff, self._positive = cutoff, cutoff.positive if cutoff else positive
        self.rows = 0
        self.caveats: list[str] = []
        self.confusion: Counter[tuple[Any, Any]] = Counter()
        """Rows by (label, prediction). Only the pairs that occur are held, as there may be thousands of classes."""
        self._places = {label: place for place, label in enumerate(self.classes)}
        self._loss = 0.0
        self._bins = np.zeros((3, CALIBRATION_BINS))  # Rows, right answers and summed confidence.
        self._bands = np.zeros((2, len(THRESHOLDS)))  # Rows and right answers, from each threshold to the next.
        self._ranks = np.zeros(max(TOP_K) + 1)  # Rows by how many classes come before their own.
        self._rankings = Rankings(len(self.classes))
        self._known_areas: list[float | None] | None = None

    def add(self, labels: Any, probabilities: Floats) -> None:
        """Count rows, given their true labels and `predict_proba`."""
        truth = read_labels(labels)
        truth.check_rows(len(probabilities))
        values, rows = as_list(truth.values), np.arange(len(probabilities))
        true = np.array([self._places.get(label, -1) for label in values], np.int64)[truth.codes]
        best = chosen(probabilities, self._places, self.cutoff)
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
        ranks = np.minimum(_ranks(probabilities, true, best)[true >= 0], max(TOP_K))
        self._ranks += np.bincount(ranks, minlength=len(self._ranks))
        self._rankings.add(probabilities, true)
        self._known_areas = None

    def _include(self, other: "Evaluation") -> None:
        """Count the rows of another evaluation of the same classes."""
        self.rows, self._loss, self._known_areas = self.rows + other.rows, self._loss + other._loss, None
        self.confusion.update(other.confusion)
        self._bins += other._bins
        self._bands += other._bands
        self._ranks += other._ranks
        self._rankings.include(other._rankings)

    @property
    def accuracy(self) -> float:
        """The share of the rows whose label was predicted."""
        return self._per_row(self._bins[1].sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the labels' recalls, in which a rare class counts as much as a common one."""
        return self._mean_of("recall")

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the classes that occur, as labels or as predictions."""
        return self._mean_of("f1")

    @property
    def positive(self) -> Any:
        """The class of most interest: the cutoff's, or else the one with the fewest of these rows."""
        if self._positive is not None:
            return self._positive
        rows, absent = self._labelled(), np.inf if len(self.classes) > 2 else 0
        return min(reversed(self.classes), key=lambda label: rows[label] or absent)

    @property
    def is_uneven(self) -> bool:
        """Whether `positive` is so rare that accuracy says little about it."""
        rows = self._labelled()
        return 0 < rows[self.positive] < UNEVEN * max(rows.values(), default=0)

    @property
    def roc_auc(self) -> float | None:
        """The area under the ROC curve: of `positive` among two classes, and otherwise the mean over the classes."""
        return self._areas()[0]

    @property
    def average_precision(self) -> float | None:
        """The area under the precision-recall curve, of the same classes as `roc_auc`."""
        return self._areas()[1]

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
        labelled, predicted = self._labelled(), Counter[Any]()
        for (_, prediction), count in self.confusion.items():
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

    def curve(self, label: Any) -> Curve:
        """What each possible cutoff for one class would flag.

        Parameters
        ----------
        label
            The class.

        Returns
        -------
        Curve
            Arrays `probabilities`, `caught` and `false_alarms`, from the strictest cutoff down, with their `roc_auc`
            and `average_precision`.
        """
        if label not in self._places:
            raise InputError(f"The model has no class {quoted(label)}. Its classes are {listed(self.classes)}.")
        return self._rankings.curve(self._places[label])

    def top_k_accuracy(self) -> dict[int, float]:
        """How often the label is among the first few classes, as `predict --top` lists them.

        Returns
        -------
        dict
            The share of the rows, for each k of 2, 3, 5 and 10 that is less than the number of classes.
        """
        return {k: self._per_row(self._ranks[:k].sum()) for k in TOP_K if k < len(self.classes)}

    def lift(self) -> list[dict[str, float]]:
        """What is found by taking only the rows with the highest probabilities of `positive`.

        Returns
        -------
        list of dict
            For each `share` of the rows that is at least one row: the `recall` and `precision` there, and the `lift`,
            which is how many times as much of the class it holds as a random choice would.
        """
        curve = self.curve(self.positive)
        gains = {share: curve.gain(share) for share in TOP_SHARES if curve.positives and share * self.rows >= 1}
        rate = self._per_row(curve.positives)
        return [
            {"share": share, "recall": gain, "precision": min(gain / share * rate, 1.0), "lift": gain / share}
            for share, gain in gains.items()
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
            "balanced_accuracy": self.balanced_accuracy,
            "macro_f1": self.macro_f1,
            "roc_auc": self.roc_auc,
            "average_precision": self.average_precision,
            "positive": self.positive,
            "cutoff": self.cutoff and self.cutoff.probability,
            "top_k_accuracy": [{"k": k, "accuracy": share} for k, share in self.top_k_accuracy().items()],
            "lift": self.lift(),
            "log_loss": self.log_loss,
            "calibration_error": self.calibration_error,
            "classes": self.by_class(),
            "confusion": [{"label": label, "prediction": guess, "rows": rows} for (label, guess), rows in cells],
            "calibration": self.calibration(),
            "coverage": self.coverage(),
            "caveats": self.caveats,
        }

    def _labelled(self) -> Counter[Any]:
        rows = Counter[Any]()
        for (label, _), count in self.confusion.items():
            rows[label] += count
        return rows

    def _flagged(self, label: Any) -> int:
        return sum(rows for (_, prediction), rows in self.confusion.items() if prediction == label)

    def _areas(self) -> list[float | None]:
        if self._known_areas is None:
            curves = map(self.curve, [self.positive] if len(self.classes) == 2 else self.classes)
            areas = [(curve.roc_auc, curve.average_precision) for curve in curves]
            self._known_areas = [_mean(pair[at] for pair in areas) for at in (0, 1)]
        return self._known_areas

    def _mean_of(self, ratio: str) -> float:
        if (mean := _mean(row[ratio] for row in self.by_class())) is None:
            raise InputError(_NO_ROWS)
        return mean

    def _per_row(self, total: float) -> float:
        if not self.rows:
            raise InputError(_NO_ROWS)
        return float(total) / self.rows


def _ranks(probabilities: Floats, true: Ints, best: Ints) -> Ints:
    """How many classes come before each row's own, in the order of `rule.in_order`."""
    rows = np.arange(len(true))
    own = probabilities[rows, true][:, None]
    before = (probabilities > own) | ((probabilities == own) & (np.arange(probabilities.shape[1]) < true[:, None]))
    before[rows, best] = True
    return np.where(best == true, 0, before.sum(axis=1))


def _mean(figures: Iterable[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return _ratio(sum(known), len(known))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
