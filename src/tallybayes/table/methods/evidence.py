"""What one feature says of the classes under `auto`: a smoothed curve and, for numbers, a straight line.

Both take the rows' cells and return classes × rows. Given `LeftOut`, each row is first taken out of its own class.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.table.features.base import FIRST, Feature
from tallybayes.table.features.bins import Bins

_WIDTHS = (0.0, 0.01, 0.025, 0.06, 0.2)
_PSEUDO_ROWS = np.array([1.0, 2.0, 4.0, 16.0])
_PSEUDO_ROWS_OF_A_LINE = 2
_LUCKY_NATS = 3.0  # A smoothing must beat the rule of thumb by more than the best of many would by luck.
_BANDS = 6  # Into which bins are gathered for a test.
_TINY = 1e-300


class Smoothing(NamedTuple):
    width: float  # Of the kernel across bins, as a share of the rows.
    pseudo_rows: float  # Spread over the classes like the prior.


class LeftOut(NamedTuple):
    classes: Ints
    weights: Floats


@dataclass
class FeatureEvidence:
    feature: Feature
    weight: Floats  # Of each class.
    unit: float  # The mean weight of a row.
    _last: tuple[float, Floats] | None = field(default=None, init=False)  # A width, and the counts smoothed by it.

    @property
    def has_line(self) -> bool:
        return isinstance(self.feature, Bins) and len(self.feature.cuts) > 1

    def rule_of_thumb(self) -> Smoothing:
        return Smoothing(0.3 * max(self.weight.sum() / self.unit, 1.0) ** -0.25 if self.has_line else 0.0, 2.0)

    def best_smoothing(self, observation: Floats) -> Smoothing:
        """The smoothing with which this feature alone best predicts the rows learnt.

        Each row is left out with the weight that `observation` gives for its class.
        """
        label, cell = self.feature.counts[:, : self.feature.cells].nonzero()
        held = self.feature.counts[label, cell]
        taken, mass = (
            np.minimum(observation[label], held),
            held * self.weight.sum() / (self.weight @ observation + _TINY),
        )
        prior = np.maximum(self.weight[label] - taken, 1e-3 * self.unit) / np.maximum(self.weight.sum() - taken, _TINY)
        usual = self.rule_of_thumb()
        tried, gains = [], []
        for width in dict.fromkeys((usual.width, *_WIDTHS) if self.has_line else (usual.width,)):
            counts, pseudo = self._smoothed(width), self.unit * _PSEUDO_ROWS[:, None]
            own, every = np.maximum(counts[label, cell] - taken, 0), np.maximum(counts.sum(axis=0)[cell] - taken, 0)
            gains += (np.log((own / prior + pseudo) / (every + pseudo)) @ mass).tolist()
            tried += [Smoothing(width, rows) for rows in _PSEUDO_ROWS.tolist()]
        gains[tried.index(usual)] += _LUCKY_NATS
        return tried[int(np.argmax(np.round(gains, 6)))]

    def chi_squares(self, observation: float) -> list[tuple[float, float]]:
        """Two tests of whether the classes differ, in its cells and along its line: Pearson's statistic, and its
        degrees of freedom. `observation` is the weight of one independent row.
        """
        counts = self.feature.counts[:, : self.feature.cells] / observation
        if not self.has_line:
            return [_chi_square(counts)] * 2
        bands = np.floor(self._ranks * _BANDS)
        starts = np.concatenate([(0, FIRST), (bands[1:] != bands[:-1]).nonzero()[0] + FIRST + 1])
        sums, rows = counts @ self._normal_ranks, counts[:, FIRST:].sum(axis=1)
        along = float(sums**2 @ (1 / np.maximum(rows, _TINY) * (rows > 0))), max(np.count_nonzero(rows) - 1.0, 0)
        return [_chi_square(np.add.reduceat(counts, starts, axis=1)), along]

    def curve(self, smoothing: Smoothing, cells: Array, left_out: LeftOut | None = None) -> Floats:
        """`log P(class | cell) / P(class)`, shrunk toward zero."""
        counts, pseudo = self._smoothed(smoothing.width), smoothing.pseudo_rows * self.unit
        rarity = self.weight.sum() / pseudo
        few = len(cells) < counts.shape[1]
        part = counts[:, cells] if few else counts
        scores = np.log1p(part / np.maximum(self.weight, _TINY)[:, None] * rarity)
        if left_out is None:
            scores -= np.log1p(part.sum(axis=0) / pseudo)
        scores = scores if few else scores.take(cells, axis=1)
        if left_out is not None:
            own = np.maximum(counts[left_out.classes, cells] - left_out.weights, 0)
            rest = np.maximum(self.weight[left_out.classes] - left_out.weights, 1e-6 * self.unit)
            scores[left_out.classes, np.arange(len(cells))] = np.log1p(own / rest * rarity)
        result: Floats = scores
        return result

    def line(self, cells: Array, left_out: LeftOut | None = None) -> Floats:
        """The log density of each class, were the bins' ranks normal about its mean. Zero for a missing value."""
        counts, ranks = self.feature.counts, self._normal_ranks
        sums, rows = counts @ ranks, counts[:, FIRST:].sum(axis=1) + _PSEUDO_ROWS_OF_A_LINE * self.unit
        mean, present = (sums / rows)[:, None], np.arange(len(ranks)) >= FIRST
        scores: Floats = (mean * (ranks - mean / 2) * present).take(cells, axis=1)
        if left_out is not None:
            rank, (label, taken) = ranks[cells], left_out
            own = (sums[label] - taken * rank) / np.maximum(rows[label] - taken, self.unit)
            scores[label, np.arange(len(cells))] = own * (rank - own / 2) * present[cells]
        return scores

    def _smoothed(self, width: float) -> Floats:
        """The counts, where each bin also takes in its neighbours'. A bin's own count has a weight of one."""
        counts = self.feature.counts[:, : self.feature.cells]
        if not width or not self.has_line:
            return counts
        if self._last is None or self._last[0] != width:
            gaps = -0.5 * (self._ranks[:, None] - self._ranks) ** 2
            spread = counts[:, FIRST:] @ np.exp(np.maximum(gaps / width**2, -50))
            self._last = width, np.concatenate([counts[:, :FIRST], spread], axis=1)
        return self._last[1]

    @cached_property
    def _shares(self) -> Floats:
        rows = self.feature.counts[:, FIRST:].sum(axis=0)
        shares: Floats = rows / max(rows.sum(), _TINY)
        return shares

    @cached_property
    def _ranks(self) -> Floats:
        """The share of the rows that lie below the middle of each bin."""
        return np.cumsum(self._shares) - self._shares / 2

    @cached_property
    def _normal_ranks(self) -> Floats:
        ranks = self._ranks.clip(1e-3, 1 - 1e-3)
        scores = ranks**0.14 - (1 - ranks) ** 0.14  # Tukey's approximation to the normal quantiles, up to scale.
        scores -= self._shares @ scores
        return np.concatenate([np.zeros(FIRST), np.clip(scores / np.sqrt(self._shares @ scores**2 + 1e-12), -4, 4)])


def _chi_square(counts: Floats) -> tuple[float, float]:
    of_class, of_cell = counts.sum(axis=1), counts.sum(axis=0)
    classes, cells = int(np.count_nonzero(of_class)), int(np.count_nonzero(of_cell))
    if min(classes, cells) < 2:
        return 0.0, 0.0
    ratio = (counts**2 / np.maximum(of_cell, _TINY)).sum(axis=1) @ ((of_class > 0) / np.maximum(of_class, _TINY))
    return max(of_class.sum() - 1, 0) * (ratio - 1), (classes - 1) * (cells - 1)
