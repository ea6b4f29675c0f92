"""The terms of one row's score, in the form that every kind of model gives them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.explain import formulas
from tallybayes.explain.factors import Factor


class Term(NamedTuple):
    """What one word or column adds to the log score of each class."""

    feature: str
    scores: Floats
    value: Any = None  # The column's, or a tuple of those of several columns that speak together.
    times: float = 1  # How often the word is counted.
    factor: Factor | None = None  # Only where the arithmetic was asked for.
    through: str = ""  # For a word that the model does not know: the spelling or the pieces that spoke for it.

    @property
    def label(self) -> str:
        if self.value is None:
            return f"{self.feature} ({self.through})" if self.through else self.feature
        return with_value(self.feature, self.value)


def with_value(feature: str, value: Any) -> str:
    """`plan = basic`, or for several columns together `plan = basic and age = 31`."""
    if not isinstance(value, tuple):
        return f"{feature} = {formulas.number(value).text if type(value) is float else value}"
    names = feature.split(" × ")
    return " and ".join(map(with_value, names, value)) if len(names) == len(value) else feature


Reason: TypeAlias = tuple[str, float]
"""A term's label, and how far it puts one class ahead of another."""


def leads_of(scores: Floats, pairs: Ints) -> Floats:
    """For each row of scores by class, how far the first class of its pair is ahead of the second."""
    mine, theirs = np.take_along_axis(scores, pairs, axis=1).T
    leads: Floats = np.subtract(mine, theirs, out=np.zeros(len(scores)), where=mine != theirs)  # Both may be -∞.
    return leads * (abs(leads) > 1e-12)


Piece: TypeAlias = tuple[str, float | None]
"""Part of a document, and its evidence. That is None if the model does not know it."""


class FeaturePositions(ABC):
    """Where a document's features occur in it, for quoting and shading them."""

    @abstractmethod
    def written(self, feature: str) -> str:
        """A feature as the document first spells it."""

    @abstractmethod
    def shaded(self, evidence: Mapping[str, float]) -> list[Piece]:
        """The document in pieces, with each feature's evidence shared among its occurrences and their tokens."""


class AbsentFeatures(NamedTuple):
    """All the features that a row lacks, which a Bernoulli model also takes as evidence."""

    size: int
    scores: Floats
    commonest: Callable[[int], list[Term]]  # Up to this many of them, each with its factor.


@dataclass
class Evidence:
    """A score is `prior + bias`, plus the terms' scores, plus those of what is `absent`."""

    prior: Floats  # Its log. A complement model starts from zero instead.
    terms: list[Term]
    bias: Floats | None = None
    absent: AbsentFeatures | None = None
    noun: str = "column"
    left_out: dict[str, list[str]] = field(default_factory=dict)  # By the reason, such as "unknown" or "missing".
    placed: FeaturePositions | None = None


def summed(terms: Sequence[Term], classes: int) -> Floats:
    total: Floats = np.sum([term.scores for term in terms], axis=0) if terms else np.zeros(classes)
    return total


def remainder(whole: Floats, terms: Sequence[Term]) -> Floats:
    """`whole` less the sum of some of its terms. It is zero for a class that those terms make impossible."""
    part = summed(terms, len(whole))
    return np.where(np.isinf(part), 0.0, whole - np.nan_to_num(part, neginf=0.0))
