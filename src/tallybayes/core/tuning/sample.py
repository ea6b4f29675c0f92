"""A bounded sample of rows that does not depend on their order: in each class, those with the smallest hashes.

A row is kept if the rows of its class with smaller hashes do not already fill the class's share of the limits. Shares
only shrink as classes appear, so the sample of two samples is the sample of all their rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.inputs.labels import Labels
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import scramble

_COLUMNS = ("codes", "hashes", "sizes", "copies", "weights")


class SampledRows(Protocol):
    """The sampled rows themselves, in whatever form a model can score."""

    def take(self, places: Ints) -> Self: ...

    def followed_by(self, other: Self) -> Self: ...


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that a sample holds: rows, rows times classes, and the sum of the rows' sizes.

    With few classes each row is cheap to score, so the sizes may pass `size` until they reach `work` over the classes.
    """

    rows: int
    cells: int
    size: float = np.inf
    work: float = 0

    def size_a_class(self, classes: int) -> float:
        return max(self.size, self.work / classes) / classes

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
        cls,
        take: Callable[[Ints], SampledRows],
        hashes: Ints,
        labels: Labels,
        limits: Limits,
        sizes: Ints | None = None,
    ) -> "Sample":
        """The sample of one batch. `take` fetches rows by their places, and `hashes` are spread over all of int64."""
        places, copies, weights = _candidates(hashes, labels, limits.rows_a_class(max(1, len(labels.values))))
        codes, size = labels.codes[places].astype(np.int64), np.ones_like(copies) if sizes is None else sizes[places]
        every = cls(None, codes, hashes[places], size, copies, weights, limits)
        return every._trimmed(lambda kept: take(places[kept]), len(labels.values))

    @classmethod
    def of_each(cls, rows: Any, codes: Ints, weights: Floats) -> "Sample":
        """These very rows, in their own order and with copies apart. It can be scored, but not added to or trimmed."""
        ones = np.ones(len(codes), np.int64)
        return cls(rows, codes, 0 * ones, ones, ones, weights, Limits(len(codes), 1 << 62))

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.codes)

    def with_places(self, places: Ints) -> "Sample":
        """The same sample where class `i` has become class `places[i]`."""
        return replace(self, codes=places[self.codes])

    def plus(self, other: "Sample", classes: int) -> "Sample":
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _COLUMNS
        }
        return replace(self, **joined)._trimmed(self.rows.followed_by(other.rows).take, classes)

    def within(self, limits: Limits, classes: int) -> "Sample":
        """The part of this sample that fits tighter limits.

        With thousands of classes even two rows of each are too many cells, and only those of least hash stay.
        """
        sample = self if limits == self.limits else replace(self, limits=limits)._trimmed(self.rows.take, classes)
        most = max(4 * limits.cells // classes, 50)
        return sample if len(sample) <= most else sample.taking(np.sort(np.argsort(sample.hashes)[:most]))

    def rehashed(self, hashes: Ints, classes: int) -> "Sample":
        """The same rows under other hashes, by which more of them may be copies."""
        return replace(self, hashes=hashes)._trimmed(self.rows.take, classes)

    def taking(self, places: Ints) -> "Sample":
        columns: dict[str, Any] = {name: getattr(self, name)[places] for name in _COLUMNS}
        return replace(self, rows=self.rows.take(places), **columns)

    def _trimmed(self, take: Callable[[Ints], SampledRows], classes: int) -> "Sample":
        order = np.lexsort((self.hashes, self.codes))
        codes, hashes = self.codes[order], self.hashes[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (codes[1:] != codes[:-1]) | (hashes[1:] != hashes[:-1])
        entry = np.cumsum(is_first) - 1
        first, codes = order[is_first], codes[is_first]
        class_start = np.searchsorted(codes, codes)
        size_before = np.cumsum(self.sizes[first]) - self.sizes[first]
        kept = (np.arange(len(first)) - class_start < self.limits.rows_a_class(max(1, classes))) & (
            size_before - size_before[class_start] < self.limits.size_a_class(max(1, classes))
        )
        copies = np.bincount(entry, self.copies[order])[kept].astype(np.int64)
        weights = np.bincount(entry, self.weights[order])[kept].astype(np.float64)
        first = first[kept]
        return Sample(take(first), codes[kept], self.hashes[first], self.sizes[first], copies, weights, self.limits)


def _candidates(hashes: Ints, labels: Labels, wanted: int) -> tuple[Ints, Ints, Floats]:
    """The places, copies and weights of distinct rows among which the sample lies, found without sorting them all."""
    weights = np.empty(0) if labels.weights is None else labels.weights
    rows = np.bincount(labels.codes, minlength=len(labels.values))
    share = (1.25 * wanted + 50) / np.maximum(rows, 1)
    room = min(len(hashes), 2 * int(np.minimum(rows, 1.25 * wanted + 50).sum())) + 1
    while True:
        tops = np.where(share < 1, np.minimum(share, 0.999) * 2.0**64 - 2.0**63, 0).astype(np.int64)
        tops[share >= 1] = np.iinfo(np.int64).max
        places, copies, summed = np.empty(room, np.int64), np.zeros(room, np.int64), np.zeros(room)
        slots = np.full(2 << room.bit_length(), -1, np.int32)
        found = _distinct(hashes, labels.codes, weights, tops, slots, places, copies, summed)
        if found == room:
            room *= 4
            continue
        # Copies fill one entry between them, so a class may need a wider net.
        distinct = np.bincount(labels.codes[places[:found]], minlength=len(share))
        short = (distinct < wanted) & (share < 1)
        if not short.any():
            return places[:found], copies[:found], summed[:found]
        share[short] *= 1.25 * wanted / np.maximum(distinct[short], 1)


@kernel
def _distinct(
    hashes: Ints, codes: Codes, weights: Floats, tops: Ints, slots: Codes, places: Ints, copies: Ints, summed: Floats
) -> int:
    """Gather the rows whose hashes are up to their class's top. Returns how many differ, and stops if they fill up."""
    found, mask = 0, len(slots) - 1
    for row in range(len(hashes)):
        weight = weights[row] if len(weights) else 1.0
        if hashes[row] > tops[codes[row]] or weight == 0:
            continue
        slot = scramble(hashes[row] + codes[row]) & mask
        while slots[slot] >= 0 and (
            hashes[places[slots[slot]]] != hashes[row] or codes[places[slots[slot]]] != codes[row]
        ):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], places[found] = found, row
            found += 1
            if found == len(places):
                break
        copies[slots[slot]] += 1
        summed[slots[slot]] += weight
    return found
