"""What one feature says of the classes under `auto`: a smoothed curve and, for numbers, a straight line.

Both take the rows' cells and return classes × rows. Given `LeftOut`, each row is first taken out of its own class.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.table.features.base import FIRST, Feature
from tallybayes.table.features.bins import Bins

_WIDTHS = (0.0, 0.01, 0.02, 0.04, 0.08, 0.16, 0.3)
_PSEUDO_ROWS = np.array([1.0, 4.0, 16.0])
_PSEUDO_ROWS_OF_A_LINE = 2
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

    @property
    def has_line(self) -> bool:
        return isinstance(self.feature, Bins) and len(self.feature.cuts) > 1

    def rule_of_thumb(self) -> Smoothing:
        return Smoothing(0.3 * (self.weight.sum() / self.unit) ** -0.25 if self.has_line else 0.0, 2.0)

    def best_smoothing(self, cells: Array, left_out: LeftOut, importance: Floats) -> tuple[Smoothing, float]:
        """The smoothing with which this feature alone best predicts these rows, and the nats that it then gains."""
        classes = len(self.weight)
        # Rows of one class in one cell are scored as one.
        keys = cells.astype(np.int64) * classes + left_out.classes
        if self.feature.cells * classes > 4 * len(keys):
            held, keys = np.unique(keys, return_inverse=True)
        else:
            held = np.arange(keys.max() + 1)
        mass, summed = np.bincount(keys, importance), np.bincount(keys, importance * left_out.weights)
        cell, label = np.divmod(held[mass > 0], classes)
        taken, mass = summed[mass > 0] / mass[mass > 0], mass[mass > 0]
        prior = np.maximum(self.weight[label] - taken, 1e-3 * self.unit) / np.maximum(self.weight.sum() - taken, _TINY)
        pseudo, widths, gains = self.unit * _PSEUDO_ROWS[:, None], _WIDTHS if self.has_line else _WIDTHS[:1], []
        for width in widths:
            counts = self._smoothed(width)
            own, every = np.maximum(counts[label, cell] - taken, 0), np.maximum(counts.sum(axis=0)[cell] - taken, 0)
            gains.append(np.log((own / prior + pseudo) / (every + pseudo)) @ mass)
        width_at, pseudo_at = divmod(int(np.argmax(np.round(gains, 6))), len(_PSEUDO_ROWS))
        return Smoothing(widths[width_at], float(_PSEUDO_ROWS[pseudo_at])), float(np.max(gains))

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
        gaps = (self._ranks[:, None] - self._ranks) / width
        return np.hstack([counts[:, :FIRST], counts[:, FIRST:] @ np.exp(np.maximum(-0.5 * gaps * gaps, -50))])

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
        ranks = np.clip(self._ranks, 1e-3, 1 - 1e-3)
        scores = ranks**0.14 - (1 - ranks) ** 0.14  # Tukey's approximation to the normal quantiles, up to scale.
        scores -= self._shares @ scores
        return np.concatenate([np.zeros(FIRST), np.clip(scores / np.sqrt(self._shares @ scores**2 + 1e-12), -4, 4)])
