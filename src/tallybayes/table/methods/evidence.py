"""What one feature says of the classes under `auto`: a smoothed curve and, for numbers, a straight line.

Both take the rows' cells and return classes × rows. Given `LeftOut`, each row is first taken out of its own class.
"""

from collections import defaultdict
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
        counts, ranks = self.feature.counts, self._ranks[1]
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
            gaps = -0.5 * np.subtract.outer(self._ranks[0], self._ranks[0]) ** 2
            spread = counts[:, FIRST:] @ np.exp(np.maximum(gaps / width**2, -50))
            self._last = width, np.concatenate([counts[:, :FIRST], spread], axis=1)
        return self._last[1]

    @cached_property
    def _ranks(self) -> tuple[Floats, Floats]:
        return _ranks(self.feature.counts)


def chi_squares(features: list[FeatureEvidence], observation: float) -> Floats:
    """Two tests of whether the classes differ, in each feature's cells and along its line.

    Returns features × 2 × 2: Pearson's statistic, and its degrees of freedom. `observation` is the weight of one
    independent row.
    """
    tests, alike = np.empty((len(features), 2, 2)), defaultdict(list)
    for place, evidence in enumerate(features):
        alike[evidence.has_line, evidence.feature.cells].append(place)
    for (has_line, cells), places in alike.items():
        counts = np.array([features[place].feature.counts[:, :cells] for place in places]) / observation
        if not has_line:
            tests[places] = _chi_square(counts)[:, None]
            continue
        ranks, normal = _ranks(counts)
        in_band = np.floor(ranks * _BANDS)[:, :, None] == np.arange(_BANDS + 1)
        tests[places, 0] = _chi_square(np.concatenate([counts[:, :, :FIRST], counts[:, :, FIRST:] @ in_band], axis=2))
        sums, rows = (counts @ normal[:, :, None])[:, :, 0], counts[:, :, FIRST:].sum(axis=2)
        tests[places, 1, 0] = (sums**2 * (rows > 0) / np.maximum(rows, _TINY)).sum(axis=1)
        tests[places, 1, 1] = np.maximum((rows > 0).sum(axis=1) - 1, 0)
    return tests


def _chi_square(counts: Floats) -> Floats:
    """Tables × 2, for counts of tables × classes × cells."""
    of_class, of_cell = counts.sum(axis=2), counts.sum(axis=1, keepdims=True)
    freedom = np.maximum((of_class > 0).sum(axis=1) - 1, 0) * np.maximum((of_cell > 0).sum(axis=(1, 2)) - 1, 0)
    ratio = ((counts**2 / np.maximum(of_cell, _TINY)).sum(axis=2) / np.maximum(of_class, _TINY)).sum(axis=1)
    return np.array([np.maximum(of_class.sum(axis=1) - 1, 0) * (ratio - 1) * (freedom > 0), freedom]).T


def _ranks(counts: Floats) -> tuple[Floats, Floats]:
    """The share of the rows below each bin's middle, and each cell's normal score. `counts` may be a stack."""
    rows = counts[..., FIRST:].sum(axis=-2)
    shares = rows / np.maximum(rows.sum(axis=-1, keepdims=True), _TINY)
    ranks = shares.cumsum(axis=-1) - shares / 2
    within = np.minimum(np.maximum(ranks, 1e-3), 1 - 1e-3)
    scores = within**0.14 - (1 - within) ** 0.14  # Tukey's approximation to the normal quantiles, up to scale.
    scores -= np.vecdot(shares, scores)[..., None]
    scores /= np.sqrt(np.vecdot(shares, scores**2) + 1e-12)[..., None]
    normal = np.zeros((*ranks.shape[:-1], counts.shape[-1]))
    np.minimum(np.maximum(scores, -4), 4, out=normal[..., FIRST:])
    return ranks, normal
