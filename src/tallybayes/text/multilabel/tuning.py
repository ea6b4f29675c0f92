"""Fitting a multi-label model's weights and its cutoff, on pairs of a row and a label scored by leave-one-out.

The weights are shared by all the labels, so a label with three rows gains from what the others have shown.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.estimate import estimate_from
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.newton import Minimum, bounded_step, minimise
from tallybayes.core.tuning.sample import Sample
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.methods import auto, near_copies
from tallybayes.text.methods.channels import SampledDocuments
from tallybayes.text.multilabel import channels
from tallybayes.text.multilabel.channels import CONSTANT, LEADER
from tallybayes.text.multilabel.scorer import LabelScorer, sigmoid, smoothed_share
from tallybayes.text.multilabel.tally import MultiLabelTally
from tallybayes.text.tokenize.encoder import EncodedBlock, encode_all

NAMES = (*channels.NAMES, "cutoff")
CUTOFF = len(channels.NAMES)

# As `python -m benchmarks.labels defaults` prints them: a fit to public training rows, cut to sizes from a dozen up.
DEFAULTS = np.array([-1.2, 1.15, 0, 0.15, 4.4, 0.05, 3.7, 0.55, 0, 0.55, 0, -0.1, 0.3])
_PENALTY = np.array([0.5, 2, 1, 8, 0.5, 8, 0.5, 4, 4, 4, 4, 40])
# A feature must count for the labels that it goes with. Leaving out near copies can hint at the opposite.
LOWEST = np.array([-np.inf, 0.25, -np.inf, 0.05, 0, 0, 0, 0, -np.inf, -np.inf, -np.inf, -0.7])
_ROWS_OF_THE_DEFAULT_CUTOFF = 20
_LIKELY_LABELS, _OTHER_LABELS = 12, 4  # About how many false labels each row is scored for.
_MOST_SCORES = 10_000_000
_FOLDS = 5


class ScoredPairs(NamedTuple):
    """Pairs of a row and a label: every true one, and a sample of the others. Each row has at least one."""

    evidence: Array  # Pairs × channels, as if the row had not been learnt. All zero if none of its features is known.
    is_true: Bools
    stands_for: Floats  # How many pairs of its row each one stands for.
    priors: Floats  # Zero for a label that no other row has.
    rows: Ints
    labels: Ints
    importance: Floats  # Of each row, in rows.
    true_labels: Ints  # How many each row has, with those that the model lacks.

    def leaders(self, scores: Array) -> Ints:
        """For each row, its pair of the highest score."""
        starts = np.searchsorted(self.rows, np.arange(len(self.importance)))
        is_highest = scores == np.maximum.reduceat(scores, starts)[self.rows]
        return np.maximum.reduceat(is_highest * np.arange(len(scores)), starts)

    def log_odds(self, weights: Floats) -> tuple[Array, Ints]:
        """Those of the pairs, and each row's likeliest pair."""
        scores = self.evidence @ weights[:LEADER].astype(np.float32)
        leaders = self.leaders(np.where(self.priors > 0, scores, -np.inf))
        return scores + np.float32(weights[LEADER]) * scores[leaders][self.rows], leaders

    def probabilities(self, log_odds: Array) -> Floats:
        is_known = (self.evidence[:, CONSTANT] > 0) & (self.priors > 0)
        return np.where(is_known, sigmoid(log_odds.astype(np.float64)), self.priors)


@dataclass
class PairLoss:
    """The log loss of the pairs, plus a quadratic penalty that has this `slope` and `curvature` at its `centre`."""

    pairs: ScoredPairs
    centre: Floats
    slope: Floats
    curvature: Floats

    def __post_init__(self) -> None:
        pairs = self.pairs
        # A label that no other row has cannot be recognised, whatever the weights.
        counts = (pairs.priors > 0) * pairs.evidence[:, CONSTANT]
        self.masses = (counts * pairs.stands_for * pairs.importance[pairs.rows]).astype(np.float32)
        self.slopes = np.empty((len(self.masses), LEADER + 1), np.float32)

    def at(self, point: Floats) -> tuple[float, Array]:
        """The loss, and the pairs' probabilities."""
        log_odds, self._leaders = self.pairs.log_odds(point)
        probabilities = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
        margins = np.where(self.pairs.is_true, -log_odds, log_odds)
        losses = np.maximum(margins, 0) - np.log(np.maximum(probabilities, 1 - probabilities))
        offset = point - self.centre
        return float(
            self.masses @ losses.astype(np.float64) + offset @ (self.slope + self.curvature @ offset / 2)
        ), probabilities

    def gradient(self, point: Floats, probabilities: Array) -> Floats:
        """At the point that `at` was last given. Leaves in `slopes` those of each pair's log odds."""
        leading = self.pairs.evidence[self._leaders]
        through_leader = np.column_stack([point[LEADER] * leading, leading @ point[:LEADER]]).astype(np.float32)
        through_leader.take(self.pairs.rows, axis=0, out=self.slopes, mode="clip")
        self.slopes[:, :LEADER] += self.pairs.evidence
        gradient: Floats = (
            self.errors(probabilities) @ self.slopes + self.slope + self.curvature @ (point - self.centre)
        )
        return gradient

    def errors(self, probabilities: Array) -> Array:
        errors: Array = self.masses * (probabilities - self.pairs.is_true)
        return errors

    def hessian(self, probabilities: Array) -> Floats:
        """Gauss and Newton's, of the log loss alone. The small ridge covers what float32 sums lose."""
        scaled = self.slopes * np.sqrt(self.masses * probabilities * (1 - probabilities))[:, None]
        hessian: Floats = (scaled.T @ scaled).astype(np.float64)
        return hessian + np.diag(1e-5 * hessian.diagonal())


def tuning(tally: MultiLabelTally, classes: Classes, lesson: Lesson, alpha: float | None, n_jobs: int | None) -> Tuning:
    """The best weights for some rows and for the memory of earlier ones. The cutoff is kept as a last weight."""
    sample, learnt, memory = lesson
    is_fresh, all_rows = not memory.labels, tally.all_rows
    memory = (memory.aged(all_rows) if is_fresh else memory).over(NAMES, all_rows.places, DEFAULTS)
    point, choices = memory.point.copy(), {}
    if sample is not None and classes.rows.any():
        pairs = left_out(tally, classes, sample, learnt, LabelScorer(tally, classes, point, alpha), n_jobs)
        rows, slope, curvature = pairs.importance.sum(), memory.slope.copy(), memory.curvature.copy()
        # Among a handful of rows, leaving one out tips the rest against its labels. So there the pull is far stronger.
        penalty = np.diag(_PENALTY * (1 + 4000 / max(memory.mass + rows, 1) ** 2))
        loss = PairLoss(pairs, point[:CUTOFF].copy(), slope[:CUTOFF], curvature[:CUTOFF, :CUTOFF] + penalty)
        best = minimise(loss, LOWEST, loss.centre, max(0.02, 1e-4 * rows))
        probabilities = _cross_validated(loss, best)
        said = curvature[CUTOFF, CUTOFF] + _ROWS_OF_THE_DEFAULT_CUTOFF
        point[CUTOFF] += (_best_cutoff(pairs, probabilities) - point[CUTOFF]) * rows / (rows + said)
        point[:CUTOFF], slope[:CUTOFF] = best.point, best.gradient
        curvature[:CUTOFF, :CUTOFF] += best.hessian
        curvature[CUTOFF, CUTOFF] += rows
        scores = memory.scores + _scores(pairs, probabilities)
        memory = replace(memory, point=point, slope=slope, curvature=curvature, mass=memory.mass + rows, scores=scores)
        choices = {"micro_f1": _micro_f1(pairs, probabilities, point[CUTOFF])} if is_fresh else {}
    estimate = estimate_from(memory, all_rows.weight, is_fresh)
    baseline = float(classes.weight.max(initial=0) / all_rows.weight.item())
    estimate = estimate and estimate._replace(baseline=baseline)
    return Tuning(point[: len(NAMES)].copy(), {}, all_rows.all_rows, estimate, choices, memory)


def left_out(
    tally: MultiLabelTally,
    classes: Classes,
    sample: Sample,
    learnt: bool | None,
    scorer: LabelScorer,
    n_jobs: int | None,
) -> ScoredPairs:
    """Score the sampled rows as if neither they nor their near copies had been learnt.

    Most labels are plainly false of a row. So `scorer` picks the likely ones, and a few others stand for the rest.
    """
    sample = sample.taking(np.arange(min(len(sample), max(_MOST_SCORES // len(classes), 500))))
    text, (documents, labels), count = tally.text, sample.rows, len(sample)
    block = encode_all(documents, text.recipe, text.vocabulary)
    present = np.zeros(len(text.vocabulary), bool)
    present[block.ids] = True
    counts = text.gather(np.flatnonzero(present).astype(np.int32))
    features = (np.cumsum(present, dtype=np.int32) - 1)[block.ids]
    plain = replace(sample, rows=documents, codes=np.full(count, tally.labels))
    was_learnt = auto.seem_learnt(text, plain, block, features, counts) if learnt is None else np.full(count, learnt)
    taken = _with_copies(replace(plain, codes=np.zeros(count, np.int64)), block, features, counts, was_learnt)
    times = np.maximum(taken / sample.weights, 1)

    scores, true = np.empty((count, len(classes))), np.zeros((count, len(classes)), bool)
    scorer.add_up(
        scorer.table_of(counts, np.arange(len(counts.ids), dtype=np.int32), len(counts.ids)), features, block, scores
    )
    places = classes.locate(labels.values)[labels.codes]
    true[labels.rows()[places >= 0], places[places >= 0]] = True
    rows, codes, chances = _picked(scores, true, classes.rows > 0)
    is_true, whole = true[rows, codes], tally.all_rows.weight.item()
    weight = classes.weight[codes] - taken[rows] * is_true
    priors = smoothed_share(
        np.maximum(weight, 0), np.maximum(whole - taken[rows], weight), whole / tally.all_rows.all_rows
    )

    own = taken * UNIT / np.sqrt(np.maximum(block.lengths, 1))
    pair_ends = np.searchsorted(rows, np.arange(count), side="right")
    pairs = channels.RowLabelPairs(
        features, block.ends, block.lengths, own, pair_ends, codes.astype(np.int32), is_true, priors
    )
    kinds, evidence = text.is_sequence(counts.ids).view(np.uint8), np.zeros((len(rows), LEADER), np.float32)

    def work(first: int, last: int) -> None:
        channels.leave_out(tuple(pairs), tuple(counts), kinds, tuple(scorer.corpus), first, last, evidence)

    spread(work, even_bounds(count, thread_count(n_jobs, 300 * len(features))))
    # Copies say nothing new, and one row with thousands of them must not decide the tuning alone.
    importance = sample.weights / np.sqrt(sample.copies)
    importance *= importance.sum() / (importance**2 @ times.round())
    priors[weight <= 0.02 * taken[rows]] = 0
    return ScoredPairs(evidence, is_true, 1 / chances, priors, rows, codes, importance, np.diff(labels.ends, prepend=0))


def _with_copies(sample: Sample, block: EncodedBlock, features: Codes, counts: SparseCounts, learnt: Bools) -> Floats:
    """The weight that the counts hold of each row and of its copies, exact or near, whatever their labels."""
    has_any = counts.sizes() > 0
    units = counts.units[counts.ends[has_any] - 1]
    in_all_rows = SparseCounts(counts.ids, np.cumsum(has_any), np.zeros(len(units), np.int32), units)
    copied = near_copies.same_texts(sample, learnt, 1, np.inf)
    sections = features, block.ends, block.lengths, block.section_ends
    sampled = SampledDocuments(*sections, sample.codes, sample.weights, sample.copies, learnt, copied)
    # These documents have one section each. To take out more than was put in would mark the labels that are true.
    return np.maximum(copied, near_copies.near_copies(sampled, in_all_rows) / near_copies.MARGIN)[:, 0]


def _picked(log_odds: Floats, true: Bools, has_rows: Bools) -> tuple[Ints, Ints, Floats]:
    """The rows and labels of the pairs to score, and the chance that each had of being picked."""
    odds = np.exp(np.clip(log_odds, -60, -1, out=log_odds).astype(np.float32))
    odds[true] = 0
    chances = odds * (_LIKELY_LABELS / np.maximum(odds.sum(axis=1, keepdims=True), 1e-30))
    chances += np.float32(_OTHER_LABELS / np.count_nonzero(has_rows))
    chances[true] = chances[np.arange(len(odds)), log_odds.argmax(axis=1)] = 1
    chances[:, ~has_rows] = 0
    rows, codes = np.nonzero(np.random.default_rng(0).random(chances.shape, np.float32) < chances)
    return rows, codes, np.minimum(chances[rows, codes], 1).astype(np.float64)


def _cross_validated(loss: PairLoss, best: Minimum) -> Floats:
    """The pairs' probabilities, each fifth of the rows under weights one Newton step toward those of the others."""
    pairs, errors = loss.pairs, loss.errors(best.probabilities)
    folds, log_odds = pairs.rows % _FOLDS, pairs.log_odds(best.point)[0]
    for fold in range(_FOLDS):
        gradient = best.gradient - (errors * (folds == fold)) @ loss.slopes
        step = bounded_step(gradient, best.hessian * (1 - 1 / _FOLDS) + loss.curvature, LOWEST - best.point)
        log_odds += (loss.slopes @ step.astype(np.float32)) * (folds == fold)
    return pairs.probabilities(log_odds)


def _best_cutoff(pairs: ScoredPairs, probabilities: Floats) -> float:
    """The cutoff of the highest micro F1, to a hundredth.

    Near its top that curve is flat, and chance would pick the place. So a pair counts as true half by its label and
    half by its probability.
    """
    masses, bins = pairs.stands_for * pairs.importance[pairs.rows], np.minimum(probabilities * 100, 99).astype(np.intp)
    chosen, right = (
        np.cumsum(np.bincount(bins, values, 100)[::-1])[::-1]
        for values in (masses, masses * (pairs.is_true + probabilities) / 2)
    )
    f1 = right / np.maximum(chosen + pairs.importance @ pairs.true_labels, 1e-300)
    # Cutoffs that choose the same pairs tie, and the middle one is the safest. None over a half can be the best.
    return float(np.median(1 + np.flatnonzero(f1[1:51] >= f1[1:51].max() * (1 - 1e-9))) / 100)


def _micro_f1(pairs: ScoredPairs, probabilities: Floats, cutoff: float) -> float:
    chosen = (probabilities >= cutoff) * pairs.stands_for * pairs.importance[pairs.rows]
    return float(2 * chosen @ pairs.is_true / max(chosen.sum() + pairs.importance @ pairs.true_labels, 1e-300))


def _scores(pairs: ScoredPairs, probabilities: Floats) -> Floats:
    """As a tuning's memory keeps them: the rows, those whose likeliest label is true, and their summed log loss."""
    is_known, leaders = pairs.priors > 0, pairs.leaders(probabilities)
    losses = -np.log(np.maximum(np.where(pairs.is_true, probabilities, 1 - probabilities), 1e-15))
    loss = (losses * is_known * pairs.stands_for) @ pairs.importance[pairs.rows]
    return np.array([[pairs.importance.sum(), pairs.importance @ (pairs.is_true & is_known)[leaders], loss]])
