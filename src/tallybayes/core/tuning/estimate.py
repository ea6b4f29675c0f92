"""How well a tuned model will do on new rows, judged from rows that were scored before anything was fitted to them."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Record
from tallybayes.core.classes import Classes
from tallybayes.core.curves import UNEVEN, Curve
from tallybayes.core.tuning.memory import Memory
from tallybayes.core.tuning.outcomes import LEAST_LEFT, Outcomes
from tallybayes.explain.description import RareClass

_Z = 1.96  # For 95% confidence.
_MOST_UNSCORED = 0.1
_LEAST_ROWS, _LEAST_RARE_ROWS = 30, 4.5


class Estimate(NamedTuple):
    """How well a tuned model is expected to do on new rows that are like those it has learnt."""

    accuracy: float
    margin: float | None  # Half the width of a 95% confidence interval for the accuracy.
    log_loss: float
    baseline: float  # The accuracy of always guessing the largest class.
    rare: RareClass | None = None

    @classmethod
    def from_record(cls, record: Record) -> "Estimate":
        margin = None if record["margin"] is None else float(record["margin"])
        rare = None
        if record["rare"] is not None:
            label, *figures = RareClass(**record["rare"])
            rare = RareClass(label, *(None if figure is None else float(figure) for figure in figures))  # type: ignore[arg-type]
        return cls(float(record["accuracy"]), margin, float(record["log_loss"]), float(record["baseline"]), rare)

    def to_record(self) -> Record:
        return self._asdict() | {"rare": self.rare and self.rare._asdict()}


def scores_of(probabilities: Array, outcomes: Outcomes) -> Floats:
    """For each class: its effective rows, how many of them are predicted rightly, and their summed log loss.

    `probabilities` is classes × rows.
    """
    classes, codes = len(probabilities), outcomes.codes
    right = probabilities[codes, np.arange(len(codes))].astype(np.float64)
    figures = np.ones(len(codes)), probabilities.argmax(axis=0) == codes, -np.log(np.clip(right, 1e-15, 1))
    sums = np.column_stack([np.bincount(codes, outcomes.importance * figure, classes) for figure in figures])
    scores: Floats = sums * (outcomes.effective_rows(classes) / np.maximum(sums[:, 0], 1e-300))[:, None]
    return scores


def rare_class(classes: Classes, memory: Memory, folds: list[tuple[Array, Outcomes]]) -> RareClass | None:
    """The figures of the rarest class, if the classes are uneven. `folds` are all the rows in the memory, or none."""
    at = int(np.where(classes.weight > 0, classes.weight, np.inf).argmin())
    rows, hits, _ = memory.scores[at]
    if classes.weight[at] >= UNEVEN * classes.weight.max() or rows < _LEAST_RARE_ROWS:
        return None
    rare = RareClass(
        list(classes.places)[at], float(classes.weight[at] / classes.weight.sum()), min(float(hits / rows), 1.0)
    )
    if not folds:
        return rare
    parts = [
        (_ranking(chances, held, at), chances.argmax(axis=0) == at, held.codes, held.importance)
        for chances, held in folds
    ]
    chances, is_flagged, codes, weights = map(np.concatenate, zip(*parts, strict=True))
    weights = weights * (classes.weight / np.maximum(np.bincount(codes, weights, len(classes)), 1e-300))[codes]
    curve, flagged = Curve.of(chances, codes == at, weights), weights[is_flagged].sum()
    precision = float(weights[is_flagged & (codes == at)].sum() / flagged) if flagged else None
    # Each fold has its own bias, which is lower where more of the class was held out. So rows are ranked within folds.
    ends = np.cumsum([len(part[0]) for part in parts])[:-1]
    curves = map(Curve.of, *(np.split(column, ends) for column in (chances, codes == at, weights)))
    areas = np.array([(fold.roc_auc, fold.positives) for fold in curves if fold.roc_auc is not None])
    roc_auc = float(np.average(areas[:, 0], weights=areas[:, 1])) if len(areas) else curve.roc_auc
    return rare._replace(precision=precision, roc_auc=roc_auc, average_precision=curve.average_precision)


def _ranking(probabilities: Array, rows: Outcomes, at: int) -> Floats:
    """The log odds of one class under the whole prior. With each row left out of that, its own would rank lowest."""
    whole = probabilities.astype(np.float64)
    whole[rows.codes, np.arange(len(rows.codes))] /= np.maximum(rows.left, LEAST_LEFT)
    odds: Floats = np.log((whole[at] + 1e-300) / (np.delete(whole, at, axis=0).sum(axis=0) + 1e-300)).round(3)
    return odds


def estimate_from(memory: Memory, weights: Floats, is_fresh: bool) -> Estimate | None:
    """The estimate for classes of these summed weights. `is_fresh` says that the counts are those that were scored.

    Otherwise scores fade as the counts change, and there is no estimate once too few are left of any common class.
    """
    rows, hits, loss = memory.scores.T
    shares, is_scored = weights / weights.sum(), rows > (0 if is_fresh else 0.9)
    if not is_scored.any() or not (is_fresh or (rows.sum() >= _LEAST_ROWS and shares @ ~is_scored <= _MOST_UNSCORED)):
        return None
    scored = shares[is_scored] / shares[is_scored].sum()
    means = scored / rows[is_scored]
    accuracy, effective = min(float(means @ hits[is_scored]), 1.0), 1 / (scored @ means)
    # Agresti and Coull's interval, which does not shrink to nothing when every row is right.
    centre = (accuracy * effective + _Z**2 / 2) / (effective + _Z**2)
    margin = _Z * np.sqrt(centre * (1 - centre) / (effective + _Z**2))
    if accuracy + margin < (chance := float(shares[shares > 0].min())) < 1:
        # With even classes and no evidence, leaving a row out makes its class the smallest, and every answer wrong.
        accuracy = chance
    return Estimate(accuracy, float(margin), float(means @ loss[is_scored]), float(shares.max()))
