"""The formula behind each term of a score. Methods take the index of the class to write it for.

These only spell the working out. Every result that is printed beside them is the scorer's own.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.explain import formulas as f
from tallybayes.explain.formulas import Formula

_LARGEST_EXACT_POWER = 20


@dataclass
class Factor(ABC):
    """The arithmetic of one term, which a derivation writes out for each class."""

    @abstractmethod
    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        """The steps from the counts to the likelihood, given the log of the whole factor."""

    def in_product(self, place: int, log: float) -> Formula:
        return f.chance(log, is_density=True)

    def exactly(self, place: int) -> Fraction | None:
        return None


@dataclass
class GivenLikelihood(Factor):
    """A likelihood with no formula to show."""

    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        return [f.probability(event, label), f.chance(log, is_density=True)]


@dataclass
class SmoothedShare(Factor):
    """`(count + alpha) / (total + total_alpha)`, to the power of `times`; or, if `absent`, one less that share."""

    count: Floats
    total: Floats
    alpha: float
    total_alpha: float
    times: Any = 1.0  # A number, or one for each class.
    absent: bool = False
    of_others: bool = False  # The share is that of all the other classes together.

    def complement(self, scale: Any = 1.0) -> "SmoothedShare":
        """The factor of a complement model, whose logs are divided by `scale`."""
        return replace(self, times=-self.times / scale, of_others=True)

    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        title = f.probability(_negated(event, self.absent), _negated(label, self.of_others))
        steps = self.steps(place) if self._has_rows(place) else []
        steps = [f.filled("1 - %s", "1 - %s", step) for step in steps] if self.absent else steps
        return [title, *steps, f.chance(log / self._times(place))]

    def steps(self, place: int) -> list[Formula]:
        """The fraction as it is counted, then added up, and then reduced."""
        count, total = self._counts(place)
        steps = [f.fraction(f.smoothed(count, self.alpha), f.smoothed(total, self.total_alpha)), self._added_up(place)]
        if 1 < (share := self._share(place)).denominator < 100:
            steps.append(f.fraction(f.number(share.numerator), f.number(share.denominator)))
        return list(dict.fromkeys(steps))

    def in_product(self, place: int, log: float) -> Formula:
        if not self._has_rows(place):
            return f.chance(log)
        if self.absent:
            return f.bracketed(f.filled("1-%s", "1-%s", self._added_up(place)))
        return f.power(self._added_up(place), self._times(place))

    def exactly(self, place: int) -> Fraction | None:
        times = self._times(place)
        if not self._has_rows(place) or times % 1 or abs(times) > _LARGEST_EXACT_POWER:
            return None
        share = self._share(place)
        return 1 - share if self.absent else share ** int(times) if share else share

    def _times(self, place: int) -> float:
        return float(self.times[place] if np.ndim(self.times) else self.times)

    def _counts(self, place: int) -> tuple[float, float]:
        count, total = float(self.count[place]), float(self.total[place])
        return (self.count.sum() - count, self.total.sum() - total) if self.of_others else (count, total)

    def _has_rows(self, place: int) -> bool:
        return self._counts(place)[1] + self.total_alpha > 0

    def _share(self, place: int) -> Fraction:
        count, total = self._counts(place)
        return Fraction(count + self.alpha) / Fraction(total + self.total_alpha)

    def _added_up(self, place: int) -> Formula:
        count, total = self._counts(place)
        return f.fraction(f.number(count + self.alpha), f.number(total + self.total_alpha))


@dataclass
class NormalDensity(Factor):
    value: float
    mean: Floats
    variance: Floats

    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        numbers = self.value, self.mean[place], math.sqrt(self.variance[place]), self.variance[place]
        density = f.filled(
            "N(%s; μ = %s, σ = %s, σ² = %s)",
            r"\mathcal{N}(%s;\ \mu = %s,\ \sigma = %s,\ \sigma^2 = %s)",
            *map(f.number, numbers),
        )
        return [f.filled("p(%s | %s)", r"p(%s \mid %s)", event, label), density, self.in_product(place, log)]


@dataclass
class PoissonMass(Factor):
    value: float
    rate: Floats
    count: Floats  # The column's sum.

    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        rate, value = f.number(self.rate[place]), f.number(self.value)
        mass = f.filled("%s · exp(-%s) / %s!", r"\frac{%s \, e^{-%s}}{%s!}", f.power(rate, self.value), rate, value)
        return [f.probability(event, label), mass, self.in_product(place, log)]


@dataclass
class TunedScore(Factor):
    """A term of a tuned model, which is a score and no likelihood."""

    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        return [f.filled("s(%s, %s)", "s(%s, %s)", event, label), f.number(log, 6)]


@dataclass
class WeightedChannels(TunedScore):
    """The sum of its channels' evidence, each times its weight, over a `divisor`."""

    weights: Floats
    evidence: Floats  # Channels × classes.
    count: Floats | None = None
    divisor: float = 1.0

    def equation(self, event: Formula, label: Formula, place: int, log: float) -> list[Formula]:
        pairs = zip(self.weights.tolist(), self.evidence[:, place].tolist(), strict=True)
        parts = [f.product([f.number(weight, 4), _signed(evidence)]) for weight, evidence in pairs if weight * evidence]
        title, result = super().equation(event, label, place, log)
        if not parts:
            return [title, result]
        whole = f.total(parts)
        if self.divisor != 1:
            whole = f.filled("(%s) / %s", r"\left(%s\right) / %s", whole, f.number(self.divisor, 4))
        return [title, whole, result]


def _signed(value: float) -> Formula:
    return f.bracketed(f.number(value, 4)) if value < 0 else f.number(value, 4)


def _negated(event: Formula, is_negated: bool) -> Formula:
    return f.filled("not %s", r"\text{not }%s", event) if is_negated else event
