"""The channels of evidence of `method="auto"`, for all the counts or with one document's left out.

A feature's counts are first turned into rates: what they would be if every class had as much text as the average one.
A channel is then one likelihood of those rates, times one measure of how much the feature matters, for tokens or for
sequences. A class that lacks the feature scores zero in every channel, so only the counts that exist are visited.
"""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats, Ints
from tallybayes.core.bayes import likelihoods
from tallybayes.jit import simd
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.text.counts.kernels import UNIT, units_of
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.tokenize.keys import order_of

NAMES = tuple(
    f"{kind}, {likelihood}, {emphasis}"
    for kind, likelihood, emphasis in product(
        ("tokens", "pairs"), ("multinomial", "complement"), ("plain", "by rarity", "by purity")
    )
)
_A_KIND = 6
_COMPLEMENT_ALPHAS = 6.0  # The complement pools many classes, and does best with this much more smoothing.
LEAST_CLASS = 0.05  # Added to every class's text, as a share of the average, so that a tiny one's rates stay sane.

# Counts are weighed a strip at a time, so that their logarithms fill whole vectors. The scratch memory has a column for
# each count of the strip, and these rows. `_evaluate` replaces the first four. The last three have one a class.
_STRIP = 256
_RATE, _FEATURE_RATE, _FEATURE_COUNT, _FEATURE_SQUARES, _PLACE, _TAKEN, _SCALES = range(7)
_MULTINOMIAL, _COMPLEMENT, _RARITY, _PURITY = range(4)


class Corpus(NamedTuple):
    """What the channels need to know of all the rows. Counts are in units of an average row's weight."""

    totals: Floats  # Classes × 2: the summed counts of tokens, and of sequences.
    classes: int  # How many have rows.
    documents: float
    unit: float  # An average row's weight, in fixed point.
    alpha: float


class SampledDocuments(NamedTuple):
    """The documents to leave out. `rows` holds their features, section by section, as places in the gathered counts."""

    rows: Codes
    row_ends: Ints  # Of each section.
    lengths: Codes  # Of each section.
    section_ends: Ints  # Of each document, as are the rest.
    labels: Ints
    weights: Floats
    copies: Ints
    learnt: Bools
    others: Floats  # Documents × classes: the weight of its copies in other classes, which are left out too.


def scratch_for(classes: int) -> Floats:
    """One thread's working memory, with the rows that are named above."""
    return np.empty((_SCALES + 2, _STRIP + classes + simd.LANES))


@inline
def _rate_scales(totals: Floats, classes: int, scratch: Floats) -> None:
    """Write what turns a count into a rate, for each kind of feature and class. `classes` is how many have rows."""
    for kind in range(2):
        average = 0.0
        for c in range(len(totals)):
            average += totals[c, kind] / classes
        for c in range(len(totals)):
            scratch[_SCALES + kind, c] = rate_scale(totals[c, kind], average)


@inline
def rate_scale(text: float, average: float) -> float:
    """What turns a count into a rate in a class with this much text, given how much the average class has."""
    return (1 + LEAST_CLASS) * average / max(text + LEAST_CLASS * average, 1e-300)


@inline
def _most_count(totals: Floats, documents: float) -> float:
    """About the count of a token that every document has."""
    tokens = 1e-300
    for c in range(len(totals)):
        tokens += totals[c, 0]
    return documents * documents / tokens + 1


@inline
def purity_of(rate: Any, squares: Any, classes: int) -> Any:
    """How far a feature keeps to one class, from 0 to 1, given its summed rates and squared rates."""
    unevenness = np.maximum(squares / (rate * rate) * classes - 1, 0.0) / max(classes - 1, 1)
    return np.sqrt(unevenness * rate / (rate + 0.5))


@inline
def _note_sums(strip: Floats, first: int, last: int, count: float, rate: float, squares: float) -> None:
    """Give each of one feature's columns in a strip the sums over them all."""
    room = strip.shape[1]
    for at in range(first, last, simd.LANES):
        simd.store(strip, _FEATURE_RATE * room + at, simd.splat(rate))
        simd.store(strip, _FEATURE_COUNT * room + at, simd.splat(count))
        simd.store(strip, _FEATURE_SQUARES * room + at, simd.splat(squares))


@inline
def _evaluate(strip: Floats, size: int, classes: int, most_count: float, alpha: float) -> None:
    """Turn a strip's rates and sums into log likelihoods, less those of a class without the feature, and emphases."""
    room, wide, per_rarest = strip.shape[1], _COMPLEMENT_ALPHAS * alpha, 1 / math.log(most_count / 0.1)
    for at in range(0, size, simd.LANES):
        rate, total = simd.load(strip, _RATE * room + at), simd.load(strip, _FEATURE_RATE * room + at)
        count, squares = simd.load(strip, _FEATURE_COUNT * room + at), simd.load(strip, _FEATURE_SQUARES * room + at)
        simd.store(strip, _MULTINOMIAL * room + at, likelihoods.multinomial(rate, alpha, alpha, 0.0))
        simd.store(strip, _COMPLEMENT * room + at, likelihoods.complement(rate, total, 0.0, total, wide, wide))
        simd.store(strip, _RARITY * room + at, np.maximum(np.log(most_count / (count + 0.1)), 0.0) * per_rarest)
        simd.store(strip, _PURITY * room + at, purity_of(total, squares, classes))


@kernel
def weigh(counts: Fields, keys: Ints, corpus: Fields, weights: Floats, scratch: Floats, out: Floats) -> None:
    """For each of some `SparseCounts` in a `Corpus`, the weighted sum of its channels."""
    ids, ends, codes, units = SparseCounts(*counts)
    totals, classes, documents, unit, alpha = Corpus(*corpus)
    _rate_scales(totals, classes, scratch)
    most_count, per_unit, start, size = _most_count(totals, documents), 1 / unit, 0, 0
    for feature in range(len(ids)):
        kind, first = 1 if order_of(keys[index(ids[feature])]) > 1 else 0, size
        count = rate = squares = 0.0
        for entry in range(start, ends[feature]):
            held = units[index(entry)] * per_unit
            value = scratch[_RATE, index(size)] = held * scratch[_SCALES + kind, index(codes[index(entry)])]
            scratch[_PLACE, index(size)] = _A_KIND * kind
            count, rate, squares, size = count + held, rate + value, squares + value * value, size + 1
        _note_sums(scratch, first, size, count, rate, squares)
        start = ends[feature]
        if size >= _STRIP or feature == len(ids) - 1:
            _evaluate(scratch, size, classes, most_count, alpha)
            for at in range(size):
                rarity, purity, total = scratch[_RARITY, at], scratch[_PURITY, at], 0.0
                for likelihood in range(2):
                    channel = int(scratch[_PLACE, at]) + 3 * likelihood
                    emphasis = weights[index(channel)] + rarity * weights[index(channel + 1)]
                    total += scratch[likelihood, at] * (emphasis + purity * weights[index(channel + 2)])
                out[index(start - size + at)] = total
            size = 0


@inline
def _own_units(weight: float, copies: int, length: int, learnt: bool) -> tuple[int, int]:
    """What a document's copies added to each feature of a section, and by how much rounding may make that wrong."""
    return units_of(weight / copies, length, True) * copies * learnt, copies * learnt if copies > 1 else 0


@kernel
def leave_out(
    sampled: SampledDocuments, counts: SparseCounts, kinds: Array, corpus: Corpus, span: tuple[int, int],
    scratch: Floats, left: Floats, sums: Floats, evidence: Array,
) -> None:  # fmt: skip
    """Write `evidence` for a span of the documents: their channels by class, without each and its copies if `learnt`.

    The first class is taken as zero, which changes no probability and keeps float32 exact enough.
    `kinds` is 1 for each gathered feature that is a sequence, and 0 for a token. `left`, the totals without a document,
    and `sums`, classes × channels laid flat, are scratch too.
    """
    rows, row_ends, lengths, section_ends, labels, weights, copies, learnt, others = sampled
    _, ends, codes, units = counts
    totals, classes, documents, unit, alpha = corpus
    per_unit = 1 / unit
    for document in range(*span):
        label, opening = labels[document], section_ends[document - 1] if document else 0
        gone = weights[document] * learnt[document]
        for c in range(len(totals)):
            gone += others[document, c]
            left[c, 0], left[c, 1] = totals[c, 0], totals[c, 1]
        for at in range(len(sums)):
            sums[at] = 0
        for section in range(opening, section_ends[document]):
            own = _own_units(weights[document], copies[document], lengths[section], learnt[document])[0]
            start, sequences = row_ends[section - 1] if section else 0, 0
            for place in range(start, row_ends[section]):
                sequences += kinds[index(rows[place])]
            each = UNIT / math.sqrt(max(lengths[section], 1))
            for c in range(len(totals)):
                taken = (own if c == label else others[document, c] * each) / unit
                left[c, 0] = max(left[c, 0] - taken * (row_ends[section] - start - sequences), 0.0)
                left[c, 1] = max(left[c, 1] - taken * sequences, 0.0)
        _rate_scales(left, classes, scratch)
        most_count = _most_count(left, documents - gone * UNIT / unit)
        for section in range(opening, section_ends[document]):
            own, rounding = _own_units(weights[document], copies[document], lengths[section], learnt[document])
            scale, end, size = 1 / math.sqrt(max(lengths[section], 1)), row_ends[section], 0
            for c in range(len(totals)):
                scratch[_TAKEN, c] = own if c == label else int(others[document, c] * UNIT * scale)
            for place in range(row_ends[section - 1] if section else 0, end):
                prefetch(ends, rows[index(min(place + 16, len(rows) - 1))])
                ahead = ends[index(rows[index(min(place + 8, len(rows) - 1))])] - 1
                prefetch(codes, ahead)
                prefetch(units, ahead)
                row, first = rows[index(place)], size
                kind = int(kinds[index(row)])
                count = rate = squares = 0.0
                for entry in range(ends[index(row - 1)] if row else 0, ends[index(row)]):
                    c = codes[index(entry)]
                    held = units[index(entry)] - scratch[_TAKEN, index(c)]
                    held = simd.if_above(held, rounding * (c == label), held * per_unit, 0.0)
                    value = scratch[_RATE, index(size)] = held * scratch[index(_SCALES + kind), index(c)]
                    scratch[_PLACE, index(size)] = _A_KIND * (2 * c + kind)
                    count, rate, squares = count + held, rate + value, squares + value * value
                    size += value > 0  # A class that is left without the feature scores zero.
                _note_sums(scratch, first, size, count, rate, squares)
                if size >= _STRIP or place == end - 1:
                    _evaluate(scratch, size, classes, most_count, alpha)
                    for at in range(size):
                        rarity, purity, channel = scratch[_RARITY, at], scratch[_PURITY, at], int(scratch[_PLACE, at])
                        for likelihood in range(2):
                            value = scale * scratch[likelihood, at]
                            sums[index(channel + 3 * likelihood)] += value
                            sums[index(channel + 3 * likelihood + 1)] += value * rarity
                            sums[index(channel + 3 * likelihood + 2)] += value * purity
                    size = 0
        for channel in range(2 * _A_KIND):
            for c in range(len(totals)):
                evidence[channel, c, document] = sums[index(2 * _A_KIND * c + channel)] - sums[channel]
