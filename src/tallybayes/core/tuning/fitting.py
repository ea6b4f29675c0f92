"""Weighing a model's channels of evidence so that its probabilities are honest.

A model scores each sampled row in each channel, with that row subtracted from the tally: exact leave-one-out. One
weight a channel and one bias a class are then fitted by log loss, with a penalty that pulls them toward what earlier
rows chose or, at first, toward the model's defaults. With few rows the defaults therefore stand.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Record
from tallybayes.core.bayes.priors import learnt_prior
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tuning.estimate import Estimate, estimate_from, rare_class, scores_of
from tallybayes.core.tuning.memory import Memory, biases
from tallybayes.core.tuning.newton import Loss, Minimum, bounded_step, minimise, normalise, scores_at, slopes_of
from tallybayes.core.tuning.outcomes import LEAST_LEFT, Outcomes, balanced
from tallybayes.core.tuning.sample import Sample
from tallybayes.jit.blas import one_blas_thread

_BIAS_PENALTY = 4.0
_SETTLED_NATS, _SETTLED_NATS_A_ROW = 0.02, 2e-5
_FOLDS = 5
_ROWS_TO_KNOW = 100
_STALE, _MOST_TUNED_ON = 0.25, 10_000  # A memory is stale if it is worth under this share of the rows.
_COMPARABLE = 0.3  # The share of the other class's rows from which a class is scored fairly.
_WORTH_ALONE, _SCALE_PENALTY, _LEAST_SCALE = 0.3, 10.0, 0.7


@dataclass(frozen=True)
class Tuning:
    """How a model weighs its evidence, and how well it is expected to do on new rows.

    Attributes
    ----------
    accuracy, log_loss : float or None
        Measured on rows to which nothing had been fitted. None if too few have been scored since the counts changed.
    margin : float or None
        The true accuracy lies within this much of `accuracy`, with 95% confidence.
    baseline : float or None
        The accuracy of always guessing the largest class.
    rows : int
        How many rows the model had when its weights last changed.
    weights : ndarray
        The weight of each channel of evidence.
    biases : dict
        What is added to each class's score, by label. A class that is not here has a bias of zero.
    """

    weights: Floats = field(default_factory=lambda: np.zeros(0))
    biases: dict[Any, float] = field(default_factory=dict)
    rows: int = 0
    estimate: Estimate | None = None
    choices: Record = field(default_factory=dict, repr=False)  # Whatever else a model picks by leave-one-out.
    memory: Memory = field(default_factory=Memory, repr=False)

    @classmethod
    def from_record(cls, record: Record) -> "Tuning":
        biases = {label: float(bias) for label, bias in record["biases"].items()}
        require(np.isfinite(list(biases.values())).all(), "a bias")
        figures = record["estimate"]
        estimate = None if figures is None else Estimate.from_record(figures)
        weights, memory = stored(record, "weights", np.float64, None), Memory.from_record(record["memory"])
        return cls(weights, biases, int(record["rows"]), estimate, dict(record["choices"]), memory)

    def to_record(self) -> Record:
        return vars(self) | {"estimate": self.estimate and self.estimate.to_record(), "memory": self.memory.to_record()}

    @property
    def accuracy(self) -> float | None:
        return None if self.estimate is None else self.estimate.accuracy

    @property
    def margin(self) -> float | None:
        return None if self.estimate is None else self.estimate.margin

    @property
    def log_loss(self) -> float | None:
        return None if self.estimate is None else self.estimate.log_loss

    @property
    def baseline(self) -> float | None:
        return None if self.estimate is None else self.estimate.baseline

    def bias_for(self, classes: Classes) -> Floats:
        return np.array([self.biases.get(label, 0.0) for label in classes.places])

    def relabelled(self, names: dict[Any, Any]) -> "Tuning":
        """The same weights for classes that have new labels, with no estimate."""
        memory = replace(self.memory, labels=tuple(names.get(label, label) for label in self.memory.labels))
        biases = {names.get(label, label): bias for label, bias in self.biases.items()}
        return replace(self, biases=biases, estimate=None, memory=memory)

    def unscored(self) -> "Tuning":
        """The same weights with no estimate, for a model whose answers are no longer those that were scored."""
        return replace(self, estimate=None, memory=self.memory.unscored())

    def without_estimate(self, classes: Classes) -> "Tuning":
        """For counts that have lost rows or features. Nothing is kept of a class that is not among these."""
        memory = self.memory.over(self.memory.channels, [x for x in self.memory.labels if x in classes.places])
        kept = {label: bias for label, bias in self.biases.items() if label in classes.places}
        return replace(self, biases=kept, memory=memory.rewound(classes)).unscored()


class Lesson(NamedTuple):
    """What a model is to tune itself on."""

    sample: Sample | None  # None if only the counts have changed.
    learnt: bool | None = True  # Whether the counts include the sampled rows. None where that is not known.
    memory: Memory = Memory()


class Channels(NamedTuple):
    """The sorts of evidence that a model weighs. The penalty on a weight is `l2_penalty * (it - default) ** 2 / 2`."""

    names: Sequence[Hashable]
    default: Floats
    l2_penalty: Floats
    lowest: Floats
    fading: float = 0.0  # How fast the weights go back to their defaults as the mix of classes moves.
    bias: Floats | float = 0.0  # Each class's default bias, which follows the counts. The fitted one is added to it.


@dataclass(frozen=True)
class Fit:
    """The best weights and biases for some rows and for the `memory` of earlier ones, which now includes them."""

    memory: Memory
    classes: Classes
    default_bias: Floats | float
    log_prior: Floats  # Plus the default bias.
    loss: Loss
    floor: Floats
    minimum: Minimum

    @property
    def weights(self) -> Floats:
        return self.memory.point[: len(self.memory.channels)].copy()

    @one_blas_thread()
    def probabilities(self, evidence: Array, outcomes: Outcomes, step: Floats | float = 0.0) -> Array:
        """Classes × rows, with each row left out of the prior too. `step` is added to the weights and biases."""
        scores = scores_at(self.memory.point + step, evidence, self.log_prior)
        scores[outcomes.codes, np.arange(len(outcomes.codes))] += np.log(np.maximum(outcomes.left, LEAST_LEFT))
        normalise(scores)
        return scores

    @one_blas_thread()
    def cross_validated(self, outcomes: Outcomes) -> Array:
        """The probabilities of the rows themselves, each fifth under the weights that the other four would give.

        Those lie one Newton step from the weights for all the rows, so they cost far less than five fits.
        """
        loss, best = self.loss, self.minimum
        errors, probabilities = loss.errors(best.probabilities), np.empty_like(best.probabilities)
        for fold in range(_FOLDS):
            evidence = np.ascontiguousarray(loss.evidence[:, :, fold::_FOLDS])
            gradient = best.gradient - slopes_of(evidence, errors[:, fold::_FOLDS])[: len(best.point)]
            step = bounded_step(gradient, best.hessian * (1 - 1 / _FOLDS) + loss.curvature, self.floor - best.point)
            held = Outcomes._make(values[fold::_FOLDS] for values in outcomes)
            probabilities[:, fold::_FOLDS] = self.probabilities(evidence, held, step)
        return probabilities

    def tuning(self, probabilities: list[Array], scored: list[Outcomes], is_fresh: bool) -> Tuning:
        """The tuning, with an estimate that takes in the held-out probabilities of some folds."""
        classes, memory = self.classes, self.memory
        memory = replace(memory, scores=sum(map(scores_of, probabilities, scored), memory.scores))
        if np.array_equal(memory.rows, classes.rows):  # The memory has just been aged, so these weights will be used.
            memory = memory.marked()
        fitted = memory.point[len(memory.channels) :] if biases(len(classes)) else np.zeros(len(classes))
        bias = dict(zip(classes.places, (fitted + self.default_bias).tolist(), strict=True))
        if estimate := estimate_from(memory, classes.weight, is_fresh):
            folds = list(zip(probabilities, scored, strict=True)) if is_fresh else []
            estimate = estimate._replace(rare=rare_class(classes, memory, folds))
        return Tuning(self.weights, bias, classes.all_rows, estimate, {}, memory)


def fit_weights(
    channels: Channels, evidence: Array, outcomes: Outcomes, classes: Classes, memory: Memory, start: Fit | None = None
) -> Fit:
    """Fit a score of `log prior + bias + weights @ evidence` to some rows.

    `evidence` is float32, finite and shaped channels × classes × rows. The search begins at the weights of `start`.
    """
    memory = memory if memory.labels else memory.aged(classes)
    # A new channel may only repeat the others, so beside weights that are well known it must earn its own.
    memory = memory.over(channels.names, classes.places, channels.default / (1 + memory.mass / _ROWS_TO_KNOW))
    masses, takes_part, surplus = balanced(outcomes, classes, memory)
    default, l2_penalty, floor = (
        np.append(values, np.full(biases(len(classes)), of_a_bias))
        for values, of_a_bias in zip(channels[1:4], (0, _BIAS_PENALTY, -np.inf), strict=True)
    )
    centre = memory.point.copy()
    centre[: len(channels.names)] += (
        -np.expm1(-channels.fading * memory.shift) * (default - centre)[: len(channels.names)]
    )
    if 4 * masses.sum() < len(masses) and _can_rescale(outcomes, classes, memory):
        centre = _rescaled(centre, channels.bias, evidence, outcomes)
    log_prior = np.log(np.maximum(learnt_prior(classes.weight, 0.0), 1e-300)) + channels.bias
    masked = np.where(takes_part, log_prior, -700) if biases(len(classes)) and takes_part.any() else log_prior
    loss = Loss(evidence, masked, outcomes.codes, masses, centre, memory.slope, memory.curvature + np.diag(l2_penalty))
    first = centre if start is None else start.memory.over(channels.names, classes.places, channels.default).point
    best = minimise(loss, floor, first, max(_SETTLED_NATS, masses.sum() * _SETTLED_NATS_A_ROW))
    curvature, mass = memory.curvature + best.hessian, memory.mass + float(masses.sum())
    memory = replace(
        memory, point=best.point, slope=best.gradient, curvature=curvature, mass=mass, surplus=surplus, shift=0.0
    )
    return Fit(memory, classes, channels.bias, log_prior, loss, floor, best)


def _can_rescale(outcomes: Outcomes, classes: Classes, memory: Memory) -> bool:
    """Whether the weights have been outgrown, and the rows are of one of two classes of comparable size.

    Among more classes, one may be far easier to tell than the others.
    """
    is_stale = 0 < memory.mass < _STALE * min(classes.all_rows, _MOST_TUNED_ON)
    are_of_one = len(classes) == 2 and not np.ptp(outcomes.codes)
    return bool(is_stale and are_of_one and classes.rows[outcomes.codes[0]] > _COMPARABLE * classes.rows.max())


def _rescaled(point: Floats, default_bias: Floats | float, evidence: Array, outcomes: Outcomes) -> Floats:
    """The weights and two biases, times the one factor that best suits rows of a single class.

    Such rows cannot choose among the channels, or a bias. But under even priors they show how sure the model may be.
    """
    even = np.zeros(2)
    whole = point + np.append(np.zeros(len(evidence)), even + default_bias)
    masses = outcomes.importance / outcomes.importance.sum() * outcomes.effective_rows(2).sum() * _WORTH_ALONE
    one, penalty = np.ones(1), np.full((1, 1), _SCALE_PENALTY)
    loss = Loss(scores_at(whole, evidence, even)[None], even, outcomes.codes, masses, one, 0 * one, penalty)
    rescaled: Floats = point + whole * (minimise(loss, _LEAST_SCALE * one, one, _SETTLED_NATS).point - 1)
    return rescaled
