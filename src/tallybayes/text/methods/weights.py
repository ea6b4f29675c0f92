"""A linear text model's weights, and the kernels that add them up for each document.

Most features occur in few classes. So a weight is held in two parts: what it would be if the class had never seen the
feature, which factors into a few terms of the feature times a few of the class, and a correction for each class that
has. Memory then follows the counts that are not zero.
"""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats, Ints
from tallybayes.jit import simd
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import OVERRUN, add_rows, index, prefetch
from tallybayes.text.tokenize.encoder import EncodedBlock

_STRIP = 256
_WORTH_TRIMMING = 1 << 14
NO_ROWS = np.zeros((0, 0))
NONE_CHOSEN = np.zeros(0, bool)


class SparseWeights(NamedTuple):
    """The weight of feature `f` in class `c` is `terms[f] @ factors[:, c]`, plus its corrections for that class."""

    ends: Ints  # Of each feature's corrections.
    codes: Codes
    corrections: Floats
    terms: Floats
    factors: Floats

    def dense(self) -> Floats:
        """The weights as features × classes."""
        weights = self.terms @ self.factors
        features = np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))
        np.add.at(weights, (features, self.codes), self.corrections)
        return weights

    def plus(self, ends: Ints, sizes: Ints, codes: Codes, corrections: Array) -> "SparseWeights":
        """With more corrections: for each feature, the `sizes` of these that come just before its place in `ends`."""
        added = np.cumsum(sizes)
        size = len(self.codes) + (int(added[-1]) if len(added) else 0)
        both = SparseWeights(self.ends + added, np.empty(size, np.int32), np.empty(size), self.terms, self.factors)
        _interleave(tuple(self), (ends, sizes, codes, corrections), tuple(both))
        return both


class WeightTable(NamedTuple):
    """Weights packed so that all of one feature's lie together.

    `rows` holds twice each feature's place in `pool`, plus one if a weight for each class lies there. Otherwise there
    lie the length of its corrections, its terms, and a class and a value for each correction. At 0 is an empty row.
    """

    rows: Ints
    pool: Floats
    factors: Floats

    @classmethod
    def of(
        cls, weights: SparseWeights, places: Codes, size: int, chosen: Bools = NONE_CHOSEN, extra: Floats = NO_ROWS
    ) -> "WeightTable":
        """A table of `size` rows, with each feature at its place. The `chosen` gain the rows of `extra`."""
        features, terms = weights.terms.shape
        rows = np.zeros(size, np.int64)
        pool = np.empty(1 + terms + 2 * (features * (1 + terms) + 2 * len(weights.corrections)) + extra.size + OVERRUN)
        filled = _pack(tuple(weights), places, chosen, extra, rows, pool)
        if len(pool) > _WORTH_TRIMMING:
            pool.resize(filled + OVERRUN, refcheck=False)
        return cls(rows, pool, weights.factors)

    def add_up(
        self, block: EncodedBlock, start: Floats, bias: Floats, power: float, extra: Floats, out: Floats
    ) -> None:
        """Write `start + bias + (the sum of its features' weights) / length ** power` for each document of a block.

        Each section has its own sum and length. `extra` has a row to add for each document, or has no rows. A document
        with no known feature and nothing extra gets `start` alone. All the arrays must be contiguous and in C order.
        """
        scratch = np.empty(2 * (len(start) + OVERRUN + len(self.factors))), np.empty(2 * _STRIP, np.int64)
        documents = block.ids, block.ends, block.lengths, block.section_ends
        _add_up(tuple(self), documents, (start, bias, power), extra, scratch, out)


@kernel
def _interleave(weights: Fields, more: Fields, both: Fields) -> None:
    ends, codes, values, _, _ = SparseWeights(*weights)
    more_ends, sizes, more_codes, more_values = more
    _, all_codes, all_values, _, _ = SparseWeights(*both)
    at = 0
    for feature in range(len(ends)):
        for entry in range(ends[feature - 1] if feature else 0, ends[feature]):
            all_codes[at], all_values[at] = codes[entry], values[entry]
            at += 1
        for entry in range(more_ends[feature] - sizes[feature], more_ends[feature]):
            all_codes[at], all_values[at] = more_codes[entry], more_values[entry]
            at += 1


@kernel
def _pack(weights: Fields, places: Codes, chosen: Bools, extra: Floats, rows: Ints, pool: Floats) -> int:
    ends, codes, corrections, terms, factors = SparseWeights(*weights)
    width, classes = factors.shape
    for at in range(1 + width):
        pool[at] = 0
    at, start, taken = 1 + width, 0, 0
    for feature in range(len(ends)):
        end = ends[feature]
        is_chosen = len(chosen) > 0 and chosen[feature]
        is_dense = is_chosen or classes <= 2 * (width + 2 * (end - start))
        rows[index(places[feature])] = 2 * at + is_dense
        if is_dense:
            for c in range(classes):
                weight = extra[taken, c] if is_chosen else 0.0
                for term in range(width):
                    weight += terms[feature, term] * factors[term, c]
                pool[index(at + c)] = weight
            for entry in range(start, end):
                pool[index(at + codes[entry])] += corrections[entry]
            at += classes
        else:
            pool[at] = 2 * (end - start)
            for term in range(width):
                pool[index(at + 1 + term)] = terms[feature, term]
            at += 1 + width
            for entry in range(start, end):
                pool[index(at)], pool[index(at + 1)] = codes[entry], corrections[entry]
                at += 2
        start, taken = end, taken + is_chosen
    return int(at)


@kernel
def _add_up(table: Fields, block: Fields, rule: Fields, extra: Floats, scratch: Fields, out: Floats) -> None:
    rows, pool, factors = WeightTable(*table)
    (ids, ends, lengths, section_ends), (start, bias, power), (sums, found) = block, rule, scratch
    classes, term_sums, totals = len(start), len(start) + OVERRUN, len(sums) // 2 + simd.LANES
    first = opening = 0
    for document in range(len(section_ends)):
        is_known, row = False, document * classes
        for section in range(opening, section_ends[document]):
            is_known |= _sum_weights(rows, pool, factors, ids, first, ends[section], sums, found)
            first, scale = ends[section], max(lengths[section], 1) ** -power if power else 1.0
            for c in range(0, classes, simd.LANES):
                before = simd.load_some(bias, c, classes - c) if section == opening else simd.load(sums, totals + c)
                weights = simd.load(sums, c)
                for term in range(len(factors)):
                    weights = weights + sums[term_sums + term] * simd.load_some(
                        factors, term * classes + c, classes - c
                    )
                simd.store(sums, totals + c, scale * weights + before)
        opening = section_ends[document]
        for c in range(classes if len(extra) and not is_known else 0):
            is_known |= extra[document, c] != 0
        for c in range(0, classes, simd.LANES):
            total = simd.load(sums, totals + c) if is_known else simd.splat(0.0)
            if len(extra):
                total = total + simd.load_some(extra, row + c, classes - c)
            simd.store_some(out, row + c, classes - c, simd.load_some(start, c, classes - c) + total)


@inline
def _sum_weights(
    rows: Ints, pool: Floats, factors: Floats, ids: Codes, first: int, last: int, sums: Floats, found: Ints
) -> bool:
    """Write the sums of `ids[first:last]`: by class, and after a gap by term. Returns whether the table has any."""
    width, classes = factors.shape
    term_sums, last_row, known = classes + OVERRUN, len(rows) - 1, 0
    for place in range(0, term_sums + width, simd.LANES):
        simd.store(sums, place, simd.splat(0.0))
    for strip in range(first, last, _STRIP):
        # Sort the rows into dense and sparse without a branch, and then take each kind in a loop of its own.
        dense, sparse = 0, _STRIP
        for place in range(strip, min(strip + _STRIP, last)):
            prefetch(rows, ids[index(min(place + 32, len(ids) - 1))])
            ahead = rows[index(min(ids[index(min(place + 16, len(ids) - 1))], last_row))]
            prefetch(pool, ahead >> 1)
            prefetch(pool, (ahead >> 1) + simd.LANES)
            prefetch(pool, (ahead >> 1) + (ahead & 1) * (classes - 1))
            # The last row is empty, and stands for any feature that came after the table was made.
            row = rows[index(min(ids[index(place)], last_row))]
            found[index(dense)] = found[index(sparse)] = row >> 1
            dense, sparse, known = dense + (row & 1), sparse + 1 - (row & 1), known | row
        add_rows(sums, classes, pool, 1, found, 0, dense)
        for at in found[_STRIP:sparse]:
            for term in range(width):
                sums[index(term_sums + term)] += pool[index(at + 1 + term)]
            for entry in range(at + 1 + width, at + 1 + width + int(pool[index(at)]), 2):
                sums[index(int(pool[index(entry)]))] += pool[index(entry + 1)]
    return known != 0
