"""The most telling features of each class.

A feature's score is `log((count + m) / (expected + m))`, where `expected` is the count that the class would have at
the rate of all the other classes. A word that is common everywhere has a ratio near 1, and so has one that is rare
beside `m`, which is half the root of the class's rows. A tuned model lists only what it counts for that class.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Floats, Ints
from tallybayes.explain.blocks import Block, Table
from tallybayes.explain.page import Page
from tallybayes.printable import shortened

_CANDIDATES = 8  # For each place in a list, since some will only repeat a stronger one.
_NOISE = 1e-9
_ALMOST = 0.85
_BETWEEN_WORDS = re.compile("[ ,.!?。、]")


class RankedFeature(NamedTuple):
    feature: str
    score: float


class FeatureCounts(NamedTuple):
    """The counts that are not zero, each with its feature and its class."""

    features: Array
    codes: Array
    counts: Floats
    totals: Floats  # What each class's counts are shares of.
    names: Callable[[Ints], Sequence[Any]]
    unit: float = 1.0  # What a row of weight 1 adds to a feature that it has once.
    phrases_of: str | None = None  # If the features are words and phrases, what goes before their names.
    weights: Callable[[Ints], Floats] | None = None  # What a tuned model makes of some, as features × classes.

    @classmethod
    def of(cls, counts: Floats, totals: Floats, names: Sequence[Any]) -> "FeatureCounts":
        """From classes × features."""
        codes, features = np.nonzero(counts)
        return cls(features, codes, counts[codes, features], totals, lambda places: [names[at] for at in places])


class TopFeatures(Page, dict[Any, list[RankedFeature]]):
    """A dict from each class to its most telling features, best first.

    >>> from tallybayes import TextNB
    >>> TextNB(method="multinomial").fit(["good food", "slow food"], ["up", "down"]).top_features()
    class  most telling
    down   slow
    up     good
    """

    def blocks(self, most: int | None) -> list[Block]:
        rows = [
            [shortened(label), ", ".join(shortened(feature) for feature, _ in features)]
            for label, features in self.items()
        ]
        return [Table(["class", "most telling"], rows)]


def top_features(
    sources: Sequence[FeatureCounts], labels: list[Any], weight: Floats, rows: Ints, n: int
) -> TopFeatures:
    candidates: list[list[RankedFeature]] = [[] for _ in range(len(labels))]
    for source in sources:
        scores = _scores(source, weight, rows)
        best = best_of_each_class(scores, source.codes, len(labels), _CANDIDATES * n)
        best = (
            best if source.weights is None or np.count_nonzero(rows) < 2 else best[_count_for(source, best, rows > 0)]
        )
        keys = zip(source.codes[best].tolist(), source.names(source.features[best]), strict=True)
        found = dict(zip(keys, scores[best].tolist(), strict=True))
        for (code, name), score in found.items():
            if source.phrases_of is None or not _repeats_a_word(code, name, found):
                candidates[code].append(RankedFeature((source.phrases_of or "") + name, score))
    return TopFeatures(zip(labels, (sorted(found, key=_rank)[:n] for found in candidates), strict=True))


def _count_for(source: FeatureCounts, places: Ints, has_rows: Bools) -> Bools:
    """Whether the model counts each of these features for its class. Tuning may ignore one, or turn it round."""
    assert source.weights is not None
    features, rows = np.unique(source.features[places], return_inverse=True)
    weights = source.weights(features)
    favours: Bools = weights[rows, source.codes[places]] > weights[:, has_rows].mean(axis=1)[rows] + _NOISE
    return favours


def _scores(source: FeatureCounts, weight: Floats, rows: Ints) -> Floats:
    others = source.totals.sum() - source.totals
    scale = np.divide(source.totals, others, out=np.zeros(len(others)), where=others > 0)
    expected = (np.bincount(source.features, source.counts)[source.features] - source.counts) * scale[source.codes]
    row_weight = weight.sum() / rows.sum()
    extra = (source.unit * row_weight * np.sqrt(np.maximum(rows, 4)) / 2)[source.codes]
    scores: Floats = np.log((source.counts + extra) / (np.maximum(expected, 0) + extra))
    return scores


def best_of_each_class(scores: Array, codes: Array, classes: int, most: int) -> Ints:
    """The places of each class's `most` highest scores above zero."""
    telling = np.flatnonzero(scores > _NOISE)
    telling = telling[np.argsort(codes[telling].astype(np.min_scalar_type(classes)), kind="stable")]
    groups = np.split(telling, np.searchsorted(codes[telling], np.arange(1, classes)))
    return np.concatenate([at if len(at) <= most else at[np.argpartition(-scores[at], most)[:most]] for at in groups])


def _repeats_a_word(code: int, name: str, scores: dict[tuple[int, str], float]) -> bool:
    """Whether a phrase such as "the car" says little more of a class than "car" does."""
    words = set(_BETWEEN_WORDS.split(name)) - {name}
    return any(scores.get((code, word), 0) >= _ALMOST * scores[code, name] for word in words)


def _rank(telling: RankedFeature) -> tuple[float, str]:
    return -round(telling.score, 9), telling.feature
