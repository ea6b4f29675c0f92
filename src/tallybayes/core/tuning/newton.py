"""Minimising the log loss of weighted channels of evidence, by Newton's method with a floor under each weight."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.jit.blas import one_blas_thread

GOLDEN = (5**0.5 - 1) / 2
"""Its multiples fall evenly between whole numbers."""

_MOST_STEPS = 25
_HESSIAN_CELLS = 1_000_000


@dataclass(frozen=True)
class Loss:
    """Log loss, as a function of the channels' weights followed by the classes' biases, plus a quadratic penalty.

    The penalty has this `slope` and `curvature` at its `centre`.
    """

    evidence: Array
    log_prior: Floats
    codes: Array
    importance: Floats
    centre: Floats
    slope: Floats
    curvature: Floats

    def at(self, point: Floats) -> tuple[float, Array]:
        """The loss, and the probabilities as classes × rows."""
        scores = scores_at(point, self.evidence, self.log_prior)
        right = scores[self.codes, np.arange(len(self.codes))]
        total = normalise(scores)
        offset = point - self.centre
        penalty = offset @ (self.slope + self.curvature @ offset / 2)
        return float(self.importance @ (np.log(total) - right) + penalty), scores

    def errors(self, probabilities: Array) -> Array:
        """The slope of the log loss in each score, as classes × rows."""
        errors = probabilities.copy()
        errors[self.codes, np.arange(len(self.codes))] -= 1
        errors *= self.importance.astype(np.float32)
        return errors

    def gradient(self, point: Floats, probabilities: Array) -> Floats:
        slopes = slopes_of(self.evidence, self.errors(probabilities))
        gradient: Floats = slopes[: len(point)] + self.slope + self.curvature @ (point - self.centre)
        return gradient

    def hessian(self, probabilities: Array) -> Floats:
        """That of the log loss alone. It is estimated from the least certain rows and a share of the others."""
        channels, classes, rows = self.evidence.shape
        doubt = self.importance * (1 - probabilities.max(axis=0)) + 1e-12
        wanted = max(_HESSIAN_CELLS // (max(channels, 1) * classes), 8 * len(self.centre))
        chance = doubt * wanted / doubt.sum() if rows > wanted else np.full(rows, 2.0)
        # A row fades out and is not cut off, or rounding that tipped it over the edge would change the result.
        presence = np.minimum(5.5 - 5 * (np.arange(rows) * GOLDEN % 1) / chance, 1) / np.minimum(chance, 1)
        kept = np.flatnonzero(presence > 0)
        centred, probabilities = self.evidence.take(kept, axis=2), probabilities.take(kept, axis=1)
        mass = probabilities * (self.importance * presence)[kept].astype(np.float32)
        root = np.sqrt(mass)
        centred -= np.einsum("kcn,cn->kn", centred, probabilities)[:, None, :]
        centred *= root
        flat = centred.reshape(channels, root.size)
        hessian = flat @ flat.T
        if len(self.centre) > channels:
            across = np.einsum("kcn,cn->kc", centred, root)
            among = -(mass @ probabilities.T)
            among[np.diag_indices(classes)] -= among.sum(axis=1)
            hessian = np.block([[hessian, across], [across.T, among]])
        # The small ridge covers what float32 sums lose, so that the matrix stays positive definite.
        ridged: Floats = hessian + np.diag(1e-5 * hessian.diagonal().astype(np.float64))
        return ridged


class Objective(Protocol):
    """What `minimise` needs of a loss. `gradient` and `hessian` are asked for at the point that `at` was last given."""

    @property
    def curvature(self) -> Floats: ...
    def at(self, point: Floats) -> tuple[float, Array]: ...
    def gradient(self, point: Floats, probabilities: Array) -> Floats: ...
    def hessian(self, probabilities: Array) -> Floats: ...


class Minimum(NamedTuple):
    point: Floats
    probabilities: Array
    gradient: Floats
    hessian: Floats  # Of the log loss alone.


def scores_at(point: Floats, evidence: Array, log_prior: Floats) -> Array:
    """Each class's score for each row, less the row's highest."""
    channels, classes, rows = evidence.shape
    scores = (point[:channels].astype(np.float32) @ evidence.reshape(channels, classes * rows)).reshape(classes, rows)
    scores += (log_prior + (point[channels:] if len(point) > channels else 0)).astype(np.float32)[:, None]
    scores -= scores.max(axis=0)
    return scores


def slopes_of(evidence: Array, errors: Array) -> Array:
    """The slope of the log loss in each weight and each bias."""
    return np.concatenate([evidence.reshape(len(evidence), errors.size) @ errors.ravel(), errors.sum(axis=1)])


def normalise(scores: Array) -> Array:
    """Turn scores into probabilities in place. Returns what each row's were divided by."""
    # The floor keeps subnormal floats, which are very slow, out of the products that follow.
    total: Array = np.exp(np.maximum(scores, -30, out=scores), out=scores).sum(axis=0)
    scores /= total
    return total


@one_blas_thread()
def minimise(loss: Objective, floor: Floats, first: Floats, settled: float) -> Minimum:
    """Newton's method, until under `settled` nats are left to gain. What is pressed against the floor is held there."""
    point = np.maximum(first, floor)
    value, probabilities = loss.at(point)
    for _ in range(_MOST_STEPS):
        best = Minimum(point, probabilities, loss.gradient(point, probabilities), loss.hessian(probabilities))
        step = bounded_step(best.gradient, best.hessian + loss.curvature, floor - point)
        if -best.gradient @ step < 2 * settled:
            break
        for length in 0.5 ** np.arange(20):
            point = np.maximum(best.point + length * step, floor)
            trial_value, probabilities = loss.at(point)
            if trial_value < value + 0.05 * length * (best.gradient @ step):
                break
        else:
            break
        value = trial_value
    return best


def bounded_step(gradient: Floats, hessian: Floats, least: Floats) -> Floats:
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
