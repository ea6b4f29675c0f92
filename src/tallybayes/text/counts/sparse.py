"""Counts of features by class, as plain arrays."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats, Ints
from tallybayes.text.counts.kernels import UNIT


class SparseCounts(NamedTuple):
    """A sparse matrix of features × classes, in fixed point. Each feature's counts are in order of class."""

    ids: Codes
    ends: Ints
    codes: Codes
    units: Ints

    def sizes(self) -> Ints:
        return np.diff(self.ends, prepend=0)

    def rows(self) -> Ints:
        """For each count, its place in `ids`."""
        return np.repeat(np.arange(len(self.ids)), self.sizes())

    def totals(self) -> Floats:
        """Each feature's count over all classes."""
        return np.bincount(self.rows(), self.units / UNIT, len(self.ids)).astype(np.float64, copy=False)

    def take(self, places: Ints) -> "SparseCounts":
        """Some of the features, in this order."""
        sizes = self.sizes()[places]
        ends = np.cumsum(sizes)
        entries = np.repeat(self.ends[places] - ends, sizes) + np.arange(ends[-1] if len(ends) else 0)
        return SparseCounts(self.ids[places], ends, self.codes[entries], self.units[entries])

    def units_at(self, rows: Array, codes: Array) -> Ints:
        """The count of each of these features, given by its place in `ids`, in the class beside it."""
        classes = int(max(self.codes.max(initial=0), codes.max(initial=0))) + 1
        if len(self.ids) * classes < 8 * len(rows):  # A table of them all is then quicker than searching.
            table = np.zeros(len(self.ids) * classes, np.int64)
            table[self.rows() * classes + self.codes] = self.units
            return table[rows.astype(np.int64) * classes + codes]
        places, wanted = self.rows() << 32 | self.codes, rows.astype(np.int64) << 32 | codes
        at = np.searchsorted(places, wanted)
        return np.where(np.append(places, -1)[at] == wanted, np.append(self.units, 0)[at], 0)

    def dense(self, classes: int) -> Floats:
        """The counts as features × classes."""
        counts = np.zeros((len(self.ids), classes))
        counts[self.rows(), self.codes] = self.units / UNIT
        return counts


class CountChange(NamedTuple):
    """Counts that were added or subtracted, in groups: each feature of a group gained each of the group's counts."""

    ids: Codes
    id_ends: Ints  # Of each group's features.
    ends: Ints  # Of each group's counts.
    codes: Codes
    units: Ints
    sign: int

    @classmethod
    def of(cls, counts: SparseCounts, sign: int) -> Fields:
        return tuple(cls(counts.ids, np.arange(1, len(counts.ids) + 1), *counts[1:], sign))


class CountHistogram(NamedTuple):
    """How many features each class has with each count above zero.

    A Bernoulli model sums over every word that a document lacks. With this, that sum need not visit the vocabulary.
    """

    codes: Codes
    units: Ints
    features: Ints

    @classmethod
    def of(cls, counts: SparseCounts) -> "CountHistogram":
        return cls(counts.codes, counts.units, np.ones(len(counts.codes), np.int64))._summed()

    def changed(self, before: SparseCounts, change: SparseCounts, sign: int) -> "CountHistogram":
        """The profile once `change` is added to, or subtracted from, the same features' counts `before`."""
        old = before.units_at(change.rows(), change.codes)
        return CountHistogram(
            np.concatenate([self.codes, change.codes, change.codes]),
            np.concatenate([self.units, old, old + sign * change.units]),
            np.concatenate([self.features, np.repeat([-1, 1], len(old))]),
        )._summed()

    def _summed(self) -> "CountHistogram":
        order = np.lexsort((self.units, self.codes))
        codes, units = self.codes[order], self.units[order]
        is_first: Bools = np.ones(len(order), bool)
        is_first[1:] = (codes[1:] != codes[:-1]) | (units[1:] != units[:-1])
        features = np.bincount(np.cumsum(is_first) - 1, self.features[order]).astype(np.int64)
        kept = (features > 0) & (units[is_first] > 0)
        return CountHistogram(codes[is_first][kept], units[is_first][kept], features[kept])
