"""A bounded sample of rows that does not depend on their order: in each class, those with the smallest hashes.

A row is kept if the rows of its class with smaller hashes do not already fill the class's share of the limits. Shares
only shrink as classes appear, so the sample of two samples is the sample of all their rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from tallybayes.core.labels import Labels
from tallybayes.core.types import Floats, Ints


class Rows(Protocol):
    """The sampled rows themselves, in whatever form a model can score."""

    def take(self, places: Ints) -> Self: ...

    def followed_by(self, other: Self) -> Self: ...


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that a sample holds: rows, rows times classes, and the sum of the rows' sizes."""

    rows: int
    cells: int
    size: float = np.inf

    def rows_a_class(self, classes: int) -> int:
        return max(2, min(self.rows, self.cells // classes) // classes)


@dataclass(frozen=True, slots=True)
class Sample:
    """Distinct rows in order of class and hash. Exact copies of a row in its class are one entry."""

    rows: Any
    codes: Ints
    hashes: Ints
    sizes: Ints
    copies: Ints
    weights: Floats  # Summed over the copies.
    limits: Limits

    @classmethod
    def draw(
        cls, take: Callable[[Ints], Rows], hashes: Ints, labels: Labels, limits: Limits, sizes: Ints | None = None
    ) -> "Sample":
        """The sample of one batch. `take` fetches rows by their places, and `hashes` are spread over all of int64."""
        places = _candidates(hashes, labels, limits.rows_a_class(max(1, len(labels.values))))
        ones = np.ones(len(places), np.int64)
        weights = ones.astype(np.float64) if labels.weights is None else labels.weights[places]
        codes = labels.codes[places].astype(np.int64)
        every = cls(None, codes, hashes[places], ones if sizes is None else sizes[places], ones, weights, limits)
        return every._trimmed(lambda kept: take(places[kept]), len(labels.values))

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.codes)

    def with_places(self, places: Ints) -> "Sample":
        """The same sample where class `i` has become class `places[i]`."""
        return replace(self, codes=places[self.codes])

    def plus(self, other: "Sample", classes: int) -> "Sample":
        columns = ("codes", "hashes", "sizes", "copies", "weights")
        joined: dict[str, Any] = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in columns}
        return replace(self, **joined)._trimmed(self.rows.followed_by(other.rows).take, classes)

    def _trimmed(self, take: Callable[[Ints], Rows], classes: int) -> "Sample":
        order = np.lexsort((self.hashes, self.codes))
        codes, hashes = self.codes[order], self.hashes[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (codes[1:] != codes[:-1]) | (hashes[1:] != hashes[:-1])
        entry = np.cumsum(is_first) - 1
        first, codes = order[is_first], codes[is_first]
        class_start = np.searchsorted(codes, codes)
        size_before = np.cumsum(self.sizes[first]) - self.sizes[first]
        kept = (np.arange(len(first)) - class_start < self.limits.rows_a_class(max(1, classes))) & (
            size_before - size_before[class_start] < self.limits.size / max(1, classes)
        )
        copies = np.bincount(entry, self.copies[order])[kept].astype(np.int64)
        weights = np.bincount(entry, self.weights[order])[kept].astype(np.float64)
        first = first[kept]
        return Sample(take(first), codes[kept], self.hashes[first], self.sizes[first], copies, weights, self.limits)


def _candidates(hashes: Ints, labels: Labels, wanted: int) -> Ints:
    """Places of rows among which the sample must lie, found without sorting them all."""
    weighed = np.ones(len(hashes), bool) if labels.weights is None else labels.weights > 0
    share = (1.25 * wanted + 50) / np.maximum(np.bincount(labels.codes, minlength=len(labels.values)), 1)
    while (share < 1).any():
        tops = np.where(share < 1, np.minimum(share, 0.999) * 2.0**64 - 2.0**63, 0).astype(np.int64)
        tops[share >= 1] = np.iinfo(np.int64).max
        places = np.flatnonzero(weighed & (hashes <= tops[labels.codes]))
        # Copies fill one entry between them, so a class may need a wider net.
        distinct = np.unique(hashes[places], return_index=True)[1]
        short = (np.bincount(labels.codes[places[distinct]], minlength=len(share)) < wanted) & (share < 1)
        if not short.any():
            return places
        share[short] *= 8
    return np.flatnonzero(weighed)
