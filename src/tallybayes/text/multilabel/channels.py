"""The evidence that a document has a label, and the kernels that weigh it.

A feature has the count `t` in all the rows, and `c` in those with the label, whose share of the rows is `p`. Then
`q = (c + alpha p) / (t + alpha)` is the label's share of the rows that have the feature. A label's score is a weighted
sum of the channels in `NAMES`. Sums over features are divided by the root of the document's length.
"""

import math
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Bytes, Codes, Fields, Floats, Ints
from tallybayes.jit.decorators import inline, kernel, vector_kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.text.counts.sparse import SparseCounts

NAMES = (
    "constant",
    "log odds of the prior",
    "one over the root of the length",
    "tokens, log odds ratios",
    "tokens, q - p",
    "pairs, log odds ratios",
    "pairs, q - p",
    "largest log(q/p) of a token",
    "the root of that token's",
    "largest √q log(q/p) of a feature",
    "the root of that feature's",
    "the likeliest label's score",  # That is, its sum of the channels above.
)
CONSTANT, PRIOR, SHORTNESS, SUMS, LIFT, GAIN, LEADER = 0, 1, 2, 3, 7, 9, 11
LANES = 16
_HEADER = 3


class LabelCorpus(NamedTuple):
    """What the channels need to know of all the rows."""

    priors: Floats  # Each label's smoothed share of the rows.
    unit: float  # What an average row adds to a feature's count, in fixed point.
    alpha: float


class LabelTable(NamedTuple):
    """What each feature adds to each label's sum, and offers to its two maxima.

    At `rows[id]` in `pool` lie the feature's number of labels, what it adds to every label's sum, and what it adds for
    each unit of a label's prior. Then come a label and its three values for each of them. A feature of many labels has
    -1 for their number, and then three arrays over all the labels. At 0 is an empty row. `numbers` is `pool` as int32.
    """

    rows: Ints
    pool: Array
    numbers: Codes


class LabelRule(NamedTuple):
    """From a document's sums and maxima to its log odds. Arrays are float32, padded to whole `LANES`."""

    weights: Array
    base: Array  # The constant's and the prior's part of each label's score.
    priors: Array
    unknown: Floats  # The log odds of a document with no known feature. It is not padded.


class RowLabelPairs(NamedTuple):
    """Documents, and for each some labels to score it for as if it had not been learnt."""

    rows: Codes  # Their features, as places in the gathered counts.
    ends: Ints  # Of each document's features.
    lengths: Codes
    own: Floats  # What each document gave each of its features, in fixed point.
    pair_ends: Ints  # Of each document's pairs.
    labels: Codes  # For each pair, as are the rest. They rise within a document.
    is_true: Bools
    priors: Floats


@inline
def of_cell(count: float, total: float, prior: float, alpha: float) -> tuple[float, float, float, float]:
    """What having been seen with a label adds to a feature's log odds ratio and to its q - p; and its two maxima."""
    share = (count + alpha * prior) / (total + alpha)
    ratio = math.log(share / prior)
    odds = ratio + math.log((1 - prior) / (1 - share) * (1 + total / alpha))
    return odds, count / (total + alpha), max(ratio, 0.0), max(ratio, 0.0) * math.sqrt(share)


@inline
def of_feature(total: float, alpha: float) -> tuple[float, float]:
    """A feature's log odds ratio for a label that it was never seen with, and its q - p as a share of p."""
    return -math.log1p(total / alpha), -total / (total + alpha)


def pool_size(counts: SparseCounts, width: int) -> int:
    cells = counts.sizes()
    return int(_HEADER * (len(cells) + 1) + np.where(_is_dense(cells - 1, width), 3 * width, 4 * cells).sum())


@inline
def _is_dense(labels: Array | int, width: int) -> Array | bool:
    return 8 * labels > width


@kernel
def pack(gathered: Fields, kinds: Bytes, places: Codes, corpus: Fields, rule: Fields, table: Fields) -> None:
    """Fill a `LabelTable` of zeros from `SparseCounts`, each feature at its place. `kinds` is 1 for a sequence."""
    _, ends, codes, units = SparseCounts(*gathered)
    (priors, unit, alpha), (weights, base, _, _) = LabelCorpus(*corpus), LabelRule(*rule)
    rows, pool, numbers = LabelTable(*table)
    at, start, width = _HEADER, 0, len(base)
    for feature in range(len(ends)):
        last = ends[feature] - 1  # The count in all the rows.
        if last >= start:
            total, is_token = units[last] / unit, kinds[feature] == 0
            of_odds, of_excess = weights[SUMS + 2 * kinds[feature]], weights[SUMS + 2 * kinds[feature] + 1]
            odds, excess = of_feature(total, alpha)
            is_dense = _is_dense(last - start, width)
            rows[index(places[feature])], numbers[at] = at, -1 if is_dense else last - start
            pool[at + 1], pool[at + 2] = of_odds * odds, of_excess * excess
            at += _HEADER
            for entry in range(start, last):
                odds, excess, lift, gain = of_cell(min(units[entry] / unit, total), total, priors[codes[entry]], alpha)
                first, step = (at + codes[entry], width) if is_dense else (at + 4 * (entry - start) + 1, 1)
                if not is_dense:
                    numbers[index(first - 1)] = codes[entry]
                pool[index(first)] = of_odds * odds + of_excess * excess
                pool[index(first + step)], pool[index(first + 2 * step)] = lift * is_token, gain
            at += 3 * width if is_dense else 4 * (last - start)
        start = last + 1


@vector_kernel
def add_up(table: Fields, block: Fields, rule: Fields, sums: Array, out: Floats) -> None:
    """Write each document's log odds for each label. `sums` is float32 scratch, three times as long as `base`."""
    (rows, pool, numbers), (ids, ends, lengths) = LabelTable(*table), block
    weights, base, priors, unknown = LabelRule(*rule)
    width, last_row, start = len(base), len(rows) - 1, 0
    for document in range(len(ends)):
        for place in range(len(sums)):
            sums[place] = 0
        shared, by_prior, known = np.float32(0), np.float32(0), 0
        for place in range(start, ends[document]):
            prefetch(rows, ids[index(min(place + 24, len(ids) - 1))])
            prefetch(pool, rows[index(min(ids[index(min(place + 12, len(ids) - 1))], last_row))])
            # The last row is empty, and stands for any feature that came after the table was made.
            at = rows[index(min(ids[index(place)], last_row))]
            shared, by_prior, known = shared + pool[index(at + 1)], by_prior + pool[index(at + 2)], known | at
            if numbers[index(at)] < 0:
                _add_dense(sums, pool, at + _HEADER, width)
            for cell in range(at + _HEADER, at + _HEADER + 4 * numbers[index(at)], 4):
                label = numbers[index(cell)]
                sums[index(label)] += pool[index(cell + 1)]
                _raise_to(sums, width + label, pool[index(cell + 2)])
                _raise_to(sums, 2 * width + label, pool[index(cell + 3)])
        start, scale = ends[document], np.float32(max(lengths[document], 1) ** -0.5)
        shared, by_prior = scale * (shared + weights[SHORTNESS]), scale * by_prior
        of_lift, of_lift_root, of_gain, of_gain_root = (
            weights[LIFT],
            weights[LIFT + 1],
            weights[GAIN],
            weights[GAIN + 1],
        )
        for label in range(width):
            lift, gain = sums[index(width + label)], sums[index(2 * width + label)]
            maxima = of_lift * lift + of_lift_root * np.sqrt(lift) + of_gain * gain + of_gain_root * np.sqrt(gain)
            sums[label] = base[label] + shared + by_prior * priors[label] + scale * sums[label] + maxima
        lead = weights[LEADER] * _highest(sums, width)
        for label in range(len(unknown)):
            out[document, label] = sums[label] + lead if known else unknown[label]


@inline
def _raise_to(sums: Array, place: int, value: float) -> None:
    sums[index(place)] = value if value > sums[index(place)] else sums[index(place)]


@inline
def _add_dense(sums: Array, pool: Array, at: int, width: int) -> None:
    for label in range(width):
        sums[index(label)] += pool[index(at + label)]
    for place in range(width, 3 * width):
        _raise_to(sums, place, pool[index(at + place)])


@inline
def _highest(sums: Array, width: int) -> float:
    """The highest of the first `width`. The next `LANES` are scratch, so that many are compared at once."""
    for lane in range(LANES):
        sums[index(width + lane)] = sums[lane]
    for first in range(LANES, width, LANES):
        for lane in range(LANES):
            _raise_to(sums, width + lane, sums[index(first + lane)])
    for lane in range(1, LANES):
        _raise_to(sums, width, sums[index(width + lane)])
    highest: float = sums[width]
    return highest


@kernel
def leave_out(
    pairs: Fields, gathered: Fields, kinds: Bytes, corpus: Fields, first: int, last: int, evidence: Array
) -> None:
    """Fill zeros, as pairs × all channels but the last, for some documents. One with no known feature keeps them."""
    rows, row_ends, lengths, own, pair_ends, labels, is_true, priors = RowLabelPairs(*pairs)
    (_, ends, codes, units), (_, unit, alpha) = SparseCounts(*gathered), LabelCorpus(*corpus)
    for document in range(first, last):
        opening, scale = pair_ends[document - 1] if document else 0, max(lengths[document], 1) ** -0.5
        is_known, least = False, 0.02 * own[document]  # Less than this is only what rounding has left.
        for place in range(row_ends[document - 1] if document else 0, row_ends[document]):
            row = rows[place]
            entry, end, channel = ends[row - 1] if row else 0, ends[row] - 1, SUMS + 2 * kinds[row]
            if end < entry or units[end] - own[document] <= least:
                continue
            total, is_known = (units[end] - own[document]) / unit, True
            unseen_odds, unseen_excess = of_feature(total, alpha)
            for pair in range(opening, pair_ends[document]):
                entry = _first_from(codes, entry, end, labels[pair])
                odds = excess = 0.0
                if codes[index(entry)] == labels[pair] and units[index(entry)] - own[document] * is_true[pair] > least:
                    count = min((units[index(entry)] - own[document] * is_true[pair]) / unit, total)
                    odds, excess, lift, gain = of_cell(count, total, priors[pair], alpha)
                    evidence[pair, LIFT] = max(evidence[pair, LIFT], lift * (channel == SUMS))
                    evidence[pair, GAIN] = max(evidence[pair, GAIN], gain)
                evidence[pair, index(channel)] += scale * (unseen_odds + odds)
                evidence[pair, index(channel + 1)] += scale * (unseen_excess * priors[pair] + excess)
        for pair in range(opening, pair_ends[document] if is_known else 0):
            evidence[pair, CONSTANT], evidence[pair, SHORTNESS] = 1, scale
            evidence[pair, PRIOR] = math.log(priors[pair] / (1 - priors[pair]))
            evidence[pair, LIFT + 1] = math.sqrt(evidence[pair, LIFT])
            evidence[pair, GAIN + 1] = math.sqrt(evidence[pair, GAIN])


@inline
def _first_from(codes: Codes, start: int, stop: int, wanted: int) -> int:
    """The first place from `start` whose code is at least `wanted`, or else `stop`."""
    stop = min(stop, start + max(wanted - codes[index(start)], 0))  # Codes rise by at least one a place.
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if codes[index(middle)] < wanted else (start, middle)
    return start
