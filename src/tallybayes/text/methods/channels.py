"""The channels of evidence of `method="auto"`, for all the counts or with one document's left out.

A feature's counts are first turned into rates: what they would be if every class had as much text as the average one.
A channel is then one likelihood of those rates, times one measure of how much the feature matters, for tokens or for
sequences. A class that lacks the feature scores zero in every channel, so only the counts that exist are visited.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats, Ints
from tallybayes.core.bayes import likelihoods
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


class LeaveOutScratch(NamedTuple):
    """One thread's working memory for `leave_out`, with a row for each class."""

    left: Floats  # The totals without the document.
    scales: Floats
    rates: Floats
    sums: Floats  # Of each channel.

    @classmethod
    def of(cls, classes: int) -> "LeaveOutScratch":
        return cls(np.empty((classes, 2)), np.empty((classes, 2)), np.empty(classes), np.empty((classes, len(NAMES))))


@inline
def _rate_scales(totals: Floats, classes: int, scales: Floats) -> None:
    """What turns a count into a rate, for each class and kind of feature. `classes` is how many have rows."""
    for kind in range(2):
        average = 0.0
        for c in range(len(totals)):
            average += totals[c, kind] / classes
        for c in range(len(totals)):
            scales[c, kind] = (1 + LEAST_CLASS) * average / max(totals[c, kind] + LEAST_CLASS * average, 1e-300)


@inline
def _most_count(totals: Floats, documents: float) -> float:
    """About the count of a token that every document has."""
    tokens = 1e-300
    for c in range(len(totals)):
        tokens += totals[c, 0]
    return documents * documents / tokens + 1


@inline
def _emphases(count: float, rate: float, squares: float, classes: int, most_count: float) -> tuple[float, float]:
    """A feature's rarity and its purity, each from 0 to 1, given its summed counts, rates and squared rates."""
    rarity = max(math.log(most_count / (count + 0.1)), 0.0) / math.log(most_count / 0.1)
    return rarity, purity_of(rate, squares, classes)


@inline
def purity_of(rate: float, squares: float, classes: int) -> float:
    """How far a feature keeps to one class, from 0 to 1, given its summed rates and squared rates."""
    unevenness = max(squares / (rate * rate) * classes - 1, 0.0) / max(classes - 1, 1)
    return math.sqrt(unevenness * rate / (rate + 0.5))


@inline
def _likelihoods(rate: float, feature_rate: float, alpha: float) -> tuple[float, float]:
    """The multinomial's and the complement's log likelihoods, each less that of a class without the feature."""
    wide = _COMPLEMENT_ALPHAS * alpha
    return (
        likelihoods.multinomial(rate, alpha, alpha, 0.0),
        likelihoods.complement(rate, feature_rate, 0.0, feature_rate, wide, wide),
    )


@kernel
def weigh(counts: Fields, keys: Ints, corpus: Fields, weights: Floats, scales: Floats, out: Floats) -> None:
    """For each of some `SparseCounts` in a `Corpus`, the weighted sum of its channels. `scales` is scratch."""
    ids, ends, codes, units = SparseCounts(*counts)
    totals, classes, documents, unit, alpha = Corpus(*corpus)
    _rate_scales(totals, classes, scales)
    most_count, start = _most_count(totals, documents), 0
    for feature in range(len(ids)):
        kind = 1 if order_of(keys[index(ids[feature])]) > 1 else 0
        count = rate = squares = 0.0
        for entry in range(start, ends[feature]):
            out[entry] = units[entry] / unit * scales[codes[entry], kind]
            count, rate, squares = count + units[entry] / unit, rate + out[entry], squares + out[entry] ** 2
        rarity, purity = _emphases(count, rate, squares, classes, most_count)
        at = _A_KIND * kind
        for entry in range(start, ends[feature]):
            multinomial, complement = _likelihoods(out[entry], rate, alpha)
            out[entry] = multinomial * (weights[at] + rarity * weights[at + 1] + purity * weights[at + 2])
            out[entry] += complement * (weights[at + 3] + rarity * weights[at + 4] + purity * weights[at + 5])
        start = ends[feature]


@inline
def _own_units(weight: float, copies: int, length: int, learnt: bool) -> tuple[int, int]:
    """What a document's copies added to each feature of a section, and by how much rounding may make that wrong."""
    return units_of(weight / copies, length, True) * copies * learnt, copies * learnt if copies > 1 else 0


@kernel
def leave_out(
    sampled: SampledDocuments, counts: SparseCounts, kinds: Array, corpus: Corpus, span: tuple[int, int],
    scratch: LeaveOutScratch, evidence: Array,
) -> None:  # fmt: skip
    """Write `evidence` for a span of the documents: their channels by class, without each and its copies if `learnt`.

    The first class is taken as zero, which changes no probability and keeps float32 exact enough.
    `kinds` is 1 for each gathered feature that is a sequence, and 0 for a token.
    """
    rows, row_ends, lengths, section_ends, labels, weights, copies, learnt, others = sampled
    _, ends, codes, units = counts
    totals, classes, documents, unit, alpha = corpus
    left, scales, rates, sums = scratch
    for document in range(*span):
        label, opening = labels[document], section_ends[document - 1] if document else 0
        gone = weights[document] * learnt[document]
        for c in range(len(totals)):
            gone += others[document, c]
            left[c, 0], left[c, 1] = totals[c, 0], totals[c, 1]
            for channel in range(2 * _A_KIND):
                sums[c, channel] = 0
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
        _rate_scales(left, classes, scales)
        most_count = _most_count(left, documents - gone * UNIT / unit)
        for section in range(opening, section_ends[document]):
            own, rounding = _own_units(weights[document], copies[document], lengths[section], learnt[document])
            scale, end = 1 / math.sqrt(max(lengths[section], 1)), row_ends[section]
            for place in range(row_ends[section - 1] if section else 0, end):
                prefetch(ends, rows[min(place + 16, end - 1)])
                ahead = ends[index(rows[min(place + 8, end - 1)])] - 1
                prefetch(codes, ahead)
                prefetch(units, ahead)
                row = rows[place]
                kind, start, size = kinds[index(row)], ends[row - 1] if row else 0, ends[index(row)]
                count = rate = squares = 0.0
                for entry in range(start, size):
                    c, held = codes[index(entry)], units[index(entry)]
                    if c == label:
                        held = held - own if held - own > rounding else 0
                    else:
                        held = max(held - int(others[document, index(c)] * UNIT * scale), 0)
                    value = rates[index(c)] = held / unit * scales[index(c), kind]
                    count, rate, squares = count + held / unit, rate + value, squares + value * value
                if rate == 0:  # Only this document has the feature, so without it the feature is unknown.
                    continue
                rarity, purity = _emphases(count, rate, squares, classes, most_count)
                for entry in range(start, size):
                    c = index(codes[index(entry)])
                    for at, value in enumerate(_likelihoods(rates[c], rate, alpha)):
                        channel = _A_KIND * kind + 3 * at
                        sums[c, index(channel)] += scale * value
                        sums[c, index(channel + 1)] += scale * value * rarity
                        sums[c, index(channel + 2)] += scale * value * purity
        for channel in range(2 * _A_KIND):
            for c in range(len(totals)):
                evidence[channel, c, document] = sums[c, channel] - sums[0, channel]
