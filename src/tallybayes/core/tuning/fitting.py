"""Weighing a model's channels of evidence so that its probabilities are honest.

A model scores each sampled row in each channel, with that row subtracted from the tally: exact leave-one-out. One
weight a channel and one bias a class are then fitted by log loss, with a penalty that pulls them toward the model's
defaults. The penalty is fixed while the loss grows with the rows, so with few rows the defaults stand.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Record
from tallybayes.core.bayes.priors import learnt_prior
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tuning.sample import Sample

OUTGROWN = 10
"""A tuning is outgrown once the model has this many times the rows that it had when it was tuned."""

_BIAS_PENALTY = 4.0
_MOST_BIASES = 300  # With more classes, each has too few sampled rows to fit a bias.
_MOST_STEPS = 25
_SETTLED_NATS = 0.02
_HESSIAN_CELLS = 1_000_000
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fall evenly between whole numbers.


@dataclass(frozen=True)
class Tuning:
    """Fitted weights, and how well they did on the sample. A class with no bias has a bias of zero."""

    weights: Floats
    biases: dict[Any, float]
    rows: int  # How many the model had learnt.
    accuracy: float
    log_loss: float
    baseline: float  # The accuracy of always guessing the largest class.
    choices: Record = field(default_factory=dict)  # Whatever else a model picks by leave-one-out.

    @classmethod
    def from_record(cls, record: Record) -> "Tuning":
        biases = {label: float(bias) for label, bias in record["biases"].items()}
        require(np.isfinite(list(biases.values())).all(), "a bias")
        figures = [float(record[name]) for name in ("accuracy", "log_loss", "baseline")]
        weights = stored(record, "weights", np.float64, None)
        return cls(weights, biases, int(record["rows"]), figures[0], figures[1], figures[2], dict(record["choices"]))

    def bias_for(self, classes: Classes) -> Floats:
        return np.array([self.biases.get(label, 0.0) for label in classes.places])

    def is_outgrown(self, classes: Classes) -> bool:
        return classes.all_rows >= max(OUTGROWN * self.rows, 100)


def row_importance(sample: Sample, classes: Classes) -> Floats:
    """What each sampled row stands for: summed over a class, that class's share of all that was learnt."""
    # Copies say nothing new, and one row with thousands of them must not decide the tuning alone.
    weights = sample.weights / np.sqrt(sample.copies)
    sampled = np.bincount(sample.codes, weights, len(classes))
    importance: Floats = weights * (classes.weight / np.maximum(sampled, 1e-300))[sample.codes]
    return importance / max(importance.sum(), 1e-300)


def fit_tuning(
    evidence: Array,
    sample: Sample,
    classes: Classes,
    default: Floats,
    l2_penalty: Floats | float,
    *,
    lowest: Floats | float = -np.inf,
    left_out: bool = True,
    counts_as: Floats | None = None,
    start: Tuning | None = None,
    settled: float = _SETTLED_NATS,
) -> Tuning:
    """Fit a score of `log prior + bias + weights @ evidence` to the sample.

    `evidence` is float32, finite and shaped channels × classes × sampled rows. The penalty is
    `pull * (weights - default) ** 2 / 2` nats, and no weight goes under `lowest`. `left_out` says that the sampled rows
    are among those that `classes` counts. `counts_as` is how many independent rows each of them counts as, where the
    model knows better than `row_importance`. The search begins at `start`, whose channels are the first of these,
    and ends when under `settled` nats are left to gain.
    """
    importance = row_importance(sample, classes) if counts_as is None else counts_as / counts_as.sum()
    # A row that is all its class has cannot be recognised once it is left out, whatever the weights.
    fair = importance * (classes.rows[sample.codes] > sample.copies * left_out)
    effective_rows = fair.sum() ** 2 / max((fair**2).sum(), 1e-300)
    effective_rows = effective_rows if counts_as is None else fair.sum() * counts_as.sum()
    prior = learnt_prior(classes.weight, 0.0)
    biases = len(classes) if len(classes) <= _MOST_BIASES else 0
    # A class that the sample lacks stays out of the fit, or its bias would learn that it never comes.
    takes_part = np.bincount(sample.codes, minlength=len(classes)) > 0 if biases else True
    loss = _Loss(
        evidence,
        np.log(np.maximum(prior * takes_part, 1e-300)),
        sample.codes,
        fair * effective_rows / max(fair.sum(), 1e-300),
        np.pad(default, (0, biases)),
        np.pad(np.broadcast_to(l2_penalty, default.shape), (0, biases), constant_values=_BIAS_PENALTY),
    )
    floor = np.pad(np.broadcast_to(lowest, default.shape).astype(float), (0, biases), constant_values=-np.inf)
    first = loss.default
    if start is not None:
        first = np.concatenate([start.weights, default[len(start.weights) :], start.bias_for(classes)[:biases]])
    best, probabilities = _minimise(loss, floor, first, settled)
    right = probabilities[sample.codes, np.arange(len(sample))].astype(np.float64)
    return Tuning(
        weights=best[: len(default)].copy(),
        biases=dict(zip(classes.places, best[len(default) :].tolist(), strict=False)),
        rows=classes.all_rows,
        accuracy=max(1 - float(importance @ (probabilities.argmax(axis=0) != sample.codes)), 0.0),
        log_loss=float(-importance @ np.log(np.maximum(right, 1e-15))),
        baseline=float(prior.max()),
    )


@dataclass(frozen=True)
class _Loss:
    """Penalised log loss, as a function of the channels' weights followed by the classes' biases."""

    evidence: Array
    log_prior: Floats
    codes: Array
    importance: Floats
    default: Floats
    l2_penalty: Floats

    def at(self, point: Floats) -> tuple[float, Array]:
        """The loss, and the probabilities as classes × rows."""
        channels, classes, rows = self.evidence.shape
        scores = (point[:channels].astype(np.float32) @ self.evidence.reshape(channels, classes * rows)).reshape(
            classes, rows
        )
        scores += (self.log_prior + (point[channels:] if len(point) > channels else 0)).astype(np.float32)[:, None]
        scores -= scores.max(axis=0)
        right = scores[self.codes, np.arange(rows)]
        # The floor keeps subnormal floats, which are very slow, out of the products that follow.
        probabilities = np.exp(np.maximum(scores, -30, out=scores), out=scores)
        total = probabilities.sum(axis=0)
        probabilities /= total
        penalty = self.l2_penalty @ (point - self.default) ** 2 / 2
        return float(self.importance @ (np.log(total) - right) + penalty), probabilities

    def gradient(self, point: Floats, probabilities: Array) -> Floats:
        channels, classes, rows = self.evidence.shape
        error = probabilities.copy()
        error[self.codes, np.arange(rows)] -= 1
        error *= self.importance.astype(np.float32)
        slopes = np.concatenate([self.evidence.reshape(channels, classes * rows) @ error.ravel(), error.sum(axis=1)])
        gradient: Floats = slopes[: len(point)] + self.l2_penalty * (point - self.default)
        return gradient

    def hessian(self, probabilities: Array) -> Floats:
        """Estimated from the least certain rows and a share of the others. That bends the path, but not its end."""
        channels, classes, rows = self.evidence.shape
        doubt = self.importance * (1 - probabilities.max(axis=0)) + 1e-12
        wanted = max(_HESSIAN_CELLS // (max(channels, 1) * classes), 8 * len(self.default))
        chance = doubt * wanted / doubt.sum() if rows > wanted else np.full(rows, 2.0)
        # A row fades out and is not cut off, or rounding that tipped it over the edge would change the result.
        presence = np.minimum(5.5 - 5 * (np.arange(rows) * _GOLDEN % 1) / chance, 1) / np.minimum(chance, 1)
        kept = np.flatnonzero(presence > 0)
        centred, probabilities = self.evidence.take(kept, axis=2), probabilities.take(kept, axis=1)
        mass = probabilities * (self.importance * presence)[kept].astype(np.float32)
        root = np.sqrt(mass)
        centred -= np.einsum("kcn,cn->kn", centred, probabilities)[:, None, :]
        centred *= root
        flat = centred.reshape(channels, root.size)
        hessian = flat @ flat.T
        if len(self.default) > channels:
            across = np.einsum("kcn,cn->kc", centred, root)
            among = -(mass @ probabilities.T)
            among[np.diag_indices(classes)] -= among.sum(axis=1)
            hessian = np.block([[hessian, across], [across.T, among]])
        # The small ridge covers what float32 sums lose, so that the matrix stays positive definite.
        ridged: Floats = hessian + np.diag(self.l2_penalty + 1e-5 * hessian.diagonal())
        return ridged


def _minimise(loss: _Loss, floor: Floats, first: Floats, settled: float) -> tuple[Floats, Array]:
    """Newton's method, holding at the floor whatever is pressed against it. The best point and its probabilities."""
    point = np.maximum(first, floor)
    value, probabilities = loss.at(point)
    for _ in range(_MOST_STEPS):
        gradient = loss.gradient(point, probabilities)
        step = _bounded_step(gradient, loss.hessian(probabilities), floor - point)
        if -gradient @ step < 2 * settled:
            break
        for length in 0.5 ** np.arange(20):
            trial = np.maximum(point + length * step, floor)
            trial_value, trial_probabilities = loss.at(trial)
            if trial_value < value + 0.05 * length * (gradient @ step):
                break
        else:
            break
        point, value, probabilities = trial, trial_value, trial_probabilities
    return point, probabilities


def _bounded_step(gradient: Floats, hessian: Floats, least: Floats) -> Floats:
    """A step of at least `least` that goes down the quadratic: slide toward its bottom, fixing each part that stops."""
    step = np.zeros(len(gradient))
    free = (least < 0) | (gradient < 0)
    for _ in range(30):
        change = np.zeros(len(step))
        change[free] = -np.linalg.solve(hessian[np.ix_(free, free)], (gradient + hessian @ step)[free])
        reach = np.divide(least - step, change, out=np.full(len(step), np.inf), where=change < 0)
        step += min(1.0, reach.min(initial=1.0)) * change
        if reach.min(initial=1.0) >= 1:
            break
        free &= reach > reach.min() + 1e-12
    return step
