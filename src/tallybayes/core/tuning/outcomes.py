"""The labels that a tuning is fitted to, and how much each row counts."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bools, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.memory import Memory
from tallybayes.core.tuning.sample import Sample

_MOST_EFFECTIVE_ROWS = 100_000
_SLACK = 3
_TINY = 1e-300
LEAST_LEFT = 0.1  # Of its prior, for a class whose only row is left out.


class Outcomes(NamedTuple):
    """For each sampled row: its class, what it stands for, and how many independent observations it is."""

    codes: Ints
    importance: Floats  # Summed over a class, in proportion to that class's share of all that was learnt.
    observations: Floats
    left: Floats  # The share of its class's weight that remains when it is left out.

    @classmethod
    def none(cls) -> "Outcomes":
        return cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0))

    @classmethod
    def of(cls, sample: Sample, classes: Classes, was_learnt: Bools | bool) -> "Outcomes":
        """Each sampled row, with its copies, as one observation."""
        # Copies say nothing new, and one row with thousands of them must not decide the tuning alone.
        weights = sample.weights / np.sqrt(sample.copies)
        sampled = np.bincount(sample.codes, weights, len(classes))
        importance = weights * (classes.weight / np.maximum(sampled, _TINY))[sample.codes]
        left = left_of_class(sample.codes, sample.weights * was_learnt, classes)
        return cls(sample.codes, importance / max(importance.sum(), _TINY), np.ones(len(sample)), left)

    def part(self, places: Ints, shares: Floats) -> "Outcomes":
        """These shares of the rows at these places."""
        importance, observations = self.importance[places] * shares, self.observations[places] * shares
        return Outcomes(self.codes[places], importance, observations, self.left[places])

    def effective_rows(self, classes: int) -> Floats:
        """For each class, how many rows of equal weight would say as much as its rows do (Kish's measure)."""
        squares = np.bincount(self.codes, self.importance**2 / self.observations, classes)
        rows: Floats = np.bincount(self.codes, self.importance, classes) ** 2 / np.maximum(squares, _TINY)
        return rows


def left_of_class(codes: Ints, taken: Floats, classes: Classes) -> Floats:
    return np.maximum(1 - taken / classes.weight[codes], 0)


class Balance(NamedTuple):
    masses: Floats  # Each row's weight in the loss, in rows.
    takes_part: Bools  # For each class. One that the rows lack stays out, or its bias would learn that it never comes.
    surplus: Floats


def balanced(outcomes: Outcomes, classes: Classes, memory: Memory) -> Balance:
    """Weigh the rows so that their classes are in the model's own proportions.

    Rows that come a few at a time cannot be. So each class may run ahead of its share, or behind it, by a few
    rows, and beyond that its rows wait for the others'. A thousand rows of one class change nothing.
    """
    # A row that is all its class has cannot be recognised once it is left out, whatever the weights.
    outcomes = outcomes._replace(importance=outcomes.importance * (outcomes.left > 1e-9))
    summed = np.bincount(outcomes.codes, outcomes.importance, len(classes))
    if not memory.mass:
        rows = summed.sum() ** 2 / max((outcomes.importance**2 / outcomes.observations).sum(), _TINY)
        masses = outcomes.importance * min(rows, _MOST_EFFECTIVE_ROWS) / max(summed.sum(), _TINY)
        return Balance(masses, np.bincount(outcomes.codes, minlength=len(classes)) > 0, memory.surplus)
    offered, shares = outcomes.effective_rows(len(classes)), classes.weight / classes.weight.sum()
    offered *= min(1, _MOST_EFFECTIVE_ROWS / max(offered.sum(), 1))
    ahead, behind = np.maximum(_SLACK - memory.surplus, 0), np.maximum(_SLACK + memory.surplus, 0)
    takes_part = (shares > 0) & ((offered > 0) | (shares * offered.sum() <= behind))
    if np.count_nonzero(takes_part) < 2:
        return Balance(np.zeros(len(outcomes.codes)), takes_part, memory.surplus)
    shares = shares * takes_part / (shares @ takes_part)
    total = min(offered.sum(), ((offered + behind)[takes_part] / shares[takes_part]).min())
    for _ in range(8):
        taken = np.minimum(offered, shares * total + ahead / 2)
        total = min(total, taken.sum())
    masses = outcomes.importance * (taken / np.maximum(summed, _TINY))[outcomes.codes]
    return Balance(masses, takes_part, memory.surplus + taken - shares * taken.sum())
