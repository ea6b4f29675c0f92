"""A linear text model's weights, and the kernels that add them up for each document.

Most features occur in few classes. So a weight is held in two parts: what it would be if the class had never seen the
feature, which factors into a few terms of the feature times a few of the class, and a correction for each class that
has. Memory then follows the counts that are not zero.
"""

from typing import NamedTuple

import numpy as np

from tallybayes.core.jit import kernel, vector_kernel
from tallybayes.core.machine import index, prefetch
from tallybayes.core.types import Array, Codes, Floats, Ints
from tallybayes.text.counts import Gathered

_DENSE = -1.0


class Weights(NamedTuple):
    """The weight of feature `f` in class `c` is `terms[f] @ factors[groups[f], :, c]`, plus its correction if any."""

    counts: Gathered
    corrections: Floats  # One for each count.
    terms: Floats
    groups: Array
    factors: Floats

    def dense(self) -> Floats:
        """The weights as features × classes."""
        weights: Floats = np.einsum("ft,ftc->fc", self.terms, self.factors[self.groups])
        weights[self.counts.rows(), self.counts.codes] += self.corrections
        return weights


class WeightTable(NamedTuple):
    """Weights packed so that all of one feature's lie together.

    A row of `pool` is `_DENSE` and a weight for each class; or else its number of corrections and its group, its terms,
    and a class and a correction for each. The row at 0 has no weights.
    """

    rows: Ints
    pool: Floats
    factors: Floats

    @classmethod
    def of(cls, weights: Weights, places: Codes, size: int) -> "WeightTable":
        """A table of `size` rows, with each feature at its place."""
        features, terms = weights.terms.shape
        rows = np.zeros(size, np.int64)
        pool = np.empty(1 + terms + 2 * (features * (1 + terms) + 2 * len(weights.corrections)))
        _pack(weights.counts.ends, weights.counts.codes, *weights[1:], places, rows, pool)
        return cls(rows, pool, weights.factors)


@kernel
def _pack(
    ends: Ints, codes: Codes, corrections: Floats, terms: Floats, groups: Array, factors: Floats,
    places: Codes, rows: Ints, pool: Floats,
) -> None:  # fmt: skip
    _, width, classes = factors.shape
    for at in range(1 + width):
        pool[at] = 0
    at, start = 1 + width, 0
    for feature in range(len(ends)):
        end, group = ends[feature], groups[feature]
        rows[index(places[feature])] = at
        if classes <= 2 * (width + 2 * (end - start)):
            pool[at] = _DENSE
            for c in range(classes):
                weight = 0.0
                for term in range(width):
                    weight += terms[feature, term] * factors[group, term, c]
                pool[index(at + 1 + c)] = weight
            for entry in range(start, end):
                pool[index(at + 1 + codes[entry])] += corrections[entry]
            at += 1 + classes
        else:
            pool[at] = 2 * (end - start) + group
            for term in range(width):
                pool[index(at + 1 + term)] = terms[feature, term]
            at += 1 + width
            for entry in range(start, end):
                pool[index(at)], pool[index(at + 1)] = codes[entry], corrections[entry]
                at += 2
        start = end


@vector_kernel
def add_up(
    rows: Ints, pool: Floats, factors: Floats, ids: Codes, ends: Ints, lengths: Codes,
    start: Floats, bias: Floats, power: float, sums: Floats, out: Floats,
) -> None:  # fmt: skip
    """Write `start + bias + (the sum of its features' weights) / length ** power` for each document of a block.

    A document with no known feature gets `start` alone. `sums` is scratch, with room for the terms of every group.
    """
    groups, width, classes = factors.shape
    first, last_row = 0, len(rows) - 1
    for document in range(len(ends)):
        scores = out[document]
        for c in range(classes):
            scores[c] = 0
        for term in range(groups * width):
            sums[term] = 0
        known = 0
        for place in range(first, ends[document]):
            prefetch(rows, ids[index(min(place + 24, len(ids) - 1))])
            prefetch(pool, rows[index(min(ids[index(min(place + 10, len(ids) - 1))], last_row))])
            # The last row is empty, and stands for any feature that came after the table was made.
            at = rows[index(min(ids[index(place)], last_row))]
            known |= at
            if pool[index(at)] == _DENSE:
                for c in range(classes):
                    scores[c] += pool[index(at + 1 + c)]
                continue
            header = int(pool[index(at)])
            for term in range(width):
                sums[index((header & 1) * width + term)] += pool[index(at + 1 + term)]
            for entry in range(at + 1 + width, at + 1 + width + (header & -2), 2):
                scores[index(int(pool[index(entry)]))] += pool[index(entry + 1)]
        first = ends[document]
        for group in range(groups):
            for term in range(width):
                for c in range(classes):
                    scores[c] += sums[group * width + term] * factors[group, term, c]
        scale = max(lengths[document], 1) ** -power if power else 1.0
        for c in range(classes):
            scores[c] = start[c] + (bias[c] + scale * scores[c] if known else 0.0)
