"""The terms of one row's score, as each kind of model hands them over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tallybayes.core.types import Floats
from tallybayes.core.working import formulas
from tallybayes.core.working.factors import Factor


class Term(NamedTuple):
    """What one word or column adds to the log score of each class."""

    feature: str
    scores: Floats
    value: Any = None  # The column's.
    times: float = 1  # How often the word is counted.
    factor: Factor | None = None  # Only where the arithmetic was asked for.

    @property
    def label(self) -> str:
        if self.value is None:
            return self.feature
        return f"{self.feature} = {formulas.number(self.value).text if type(self.value) is float else self.value}"


class Placed(NamedTuple):
    """A document's tokens and features, by where they stand in it."""

    text: str
    spans: Sequence[tuple[int, int]]  # Of each token.
    unknown: Sequence[bool]  # For each token.
    occurrences: dict[str, list[list[int]]]  # For each feature, the tokens of each of its occurrences.
    written: Callable[[str], str]  # A feature as the document spells it.


class Absent(NamedTuple):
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
    absent: Absent | None = None
    noun: str = "column"
    left_out: dict[str, list[str]] = field(default_factory=dict)  # By the reason, such as "unknown" or "missing".
    placed: Callable[[], Placed] | None = None  # It reads nothing of the model, and so can wait until it is needed.


def summed(terms: Sequence[Term], classes: int) -> Floats:
    total: Floats = np.sum([term.scores for term in terms], axis=0) if terms else np.zeros(classes)
    return total


def remainder(whole: Floats, terms: Sequence[Term]) -> Floats:
    """What is left of a sum without some of its terms. A class that those rule out has nothing left to lose."""
    part = summed(terms, len(whole))
    return np.where(np.isinf(part), 0.0, whole - np.nan_to_num(part, neginf=0.0))
