"""The channels of evidence from the pieces of words, for all the counts or with one document's left out.

A piece's counts become rates as a token's do, and its evidence is their multinomial likelihood: plain, and weighted by
its purity. A word's evidence is the sum over its pieces, divided by the root of their number. Known and unknown words
have channels of their own, since the pieces of a known word mostly repeat what the word has said.

Where documents are long, the pieces of common words add nothing and are most of the work. So they are passed over, even
in leaving a document out: it has about a twentieth at most of each one's count, and less of its pieces'.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bools, Bytes, Codes, Fields, Floats, Ints
from tallybayes.core.bayes import likelihoods
from tallybayes.jit import simd
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.text.counts.kernels import after, class_of
from tallybayes.text.methods.channels import LEAST_CLASS, Corpus, purity_of
from tallybayes.text.subwords.kernels import PieceCounts, WordCounts, cell_of
from tallybayes.text.subwords.pieces import MOST_PIECES, split
from tallybayes.text.tokenize.keys import BODY_MASK, spelling_size
from tallybayes.text.tokenize.unknown import WORD_ROOM, is_known, spell_out
from tallybayes.text.tokenize.vocabulary import expect, find

NAMES = tuple(
    f"pieces of {words} words, {emphasis}" for words, emphasis in product(("known", "unknown"), ("plain", "by purity"))
)
_KNOWN, _UNKNOWN, _CHANNELS = 0, 2, len(NAMES)
_ALPHAS = 5.0  # A piece turns up in a class by chance more often than a word does, and needs more smoothing.
_ONE_LANE = np.eye(2 * simd.LANES)[simd.LANES].copy()
_LONG_DOCUMENT, _COMMON_WORD = 50, 20  # In distinct tokens, and in documents.
_ROUNDING = 1e-5  # A share of a count that may be left over once its documents are taken out.


class Likelihoods(NamedTuple):
    """What `weigh` makes of the pieces' counts. If it is empty, each piece is weighed as it is met."""

    logs: Floats  # By cell.
    moments: Floats  # Pieces × 2: the sum of each one's rates, and of their squares.


class EncodedWords(NamedTuple):
    """The words of some documents, as an `EncodedBlock` holds them."""

    ids: Codes
    ends: Ints
    lengths: Codes
    section_ends: Ints
    unknown: Bytes
    unknown_ends: Ints
    is_known: Bools  # The tokens whose pieces count. If it is empty, only those of unknown words do.
    scores_known: bool  # If not, the pieces of known words are only left out.
    labels: Ints  # To leave documents out: the class of each,
    own: Floats  # and the most that it added to each token of each section.


class SubwordScratch(NamedTuple):
    """One thread's working memory. The first four have an element for each piece of the document at hand."""

    pieces: Ints  # Its hash, and then its id.
    channels: Ints  # The first of its two.
    shares: Floats  # What its evidence is multiplied by.
    own: Floats  # What the document added to it through this word.
    taken: Floats  # By id: all that the document added. Zero between documents.
    places: Codes  # By id, for known and for unknown words: one more than where it first comes. Zero likewise.
    word: Bytes
    scales: Floats  # By class, as are the rest.
    logs: Floats
    sums: Floats  # Channels × padded classes; and then by channel, what leaving the document out does to its class.

    @classmethod
    def of(cls, classes: int, pieces: int) -> Fields:
        by_piece = (np.empty(pieces, kind) for kind in (np.int64, np.int64, float, float))
        by_class = (np.zeros(size) for size in (classes, simd.padded(classes), _CHANNELS * (simd.padded(classes) + 1)))
        return tuple(cls(*by_piece, np.zeros(0), np.zeros(0, np.int32), np.zeros(WORD_ROOM, np.uint8), *by_class))  # type: ignore[call-arg]


@kernel
def weigh(pieces: Fields, ids: Ints, summary: Fields, scales: Floats, out: Fields) -> None:
    """Write the `Likelihoods` of some of the `PieceCounts` of a `Corpus`. `scales` is scratch."""
    counts, corpus, (logs, moments) = PieceCounts(*pieces), Corpus(*summary), out
    _rate_scales(corpus, scales)
    for piece in ids:
        at = counts.starts[index(piece)]
        moments[piece, 0], moments[piece, 1] = _weigh_piece(counts, piece, scales, corpus.alpha, logs, at)


@kernel
def score(
    pieces: Fields, weighed: Fields, vocabulary: Fields, summary: Fields, documents: Fields, span: tuple[int, int],
    mix: Floats, workspace: Fields, out: Floats,
) -> int:  # fmt: skip
    """Write `mix @ channels` for a span of the documents, to `out`: documents × (rows of `mix` × classes).

    Returns the document whose pieces the workspace has no room for, or else the end of the span.
    """
    counts, known, tally = PieceCounts(*pieces), Likelihoods(*weighed), WordCounts(*vocabulary)
    corpus, words, space = Corpus(*summary), EncodedWords(*documents), SubwordScratch(*workspace)
    classes, stride, sums = len(corpus.totals), len(space.logs), space.sums
    average = _rate_scales(corpus, space.scales)
    root = average * corpus.classes / corpus.documents  # Of the average document's length.
    common = _COMMON_WORD * corpus.unit / root if root * root > _LONG_DOCUMENT or not words.scores_known else math.inf
    for document in range(span[0], span[1]):
        label = words.labels[document] if len(words.labels) else -1
        size, all_own = _list_pieces(words, document, label, tally, common, space)
        if size < 0:
            return document
        for at in range(size):
            expect(counts.slots, space.pieces[index(min(at + 8, size - 1))])
            found = find(counts.slots, counts.keys, space.word, counts.keys, space.pieces[at], space.word, 0, False)
            piece = space.pieces[at] = max(found, 0)
            prefetch(counts.starts, piece)
            prefetch(counts.sizes, piece)
            prefetch(known.moments, 2 * piece)
        for at in range(len(sums)):
            sums[at] = 0
        # Without the document its class has less text, and so higher rates. The average class is held as it is.
        left = 0.0
        if all_own:
            size = _merge_repeats(space, size)
            text = max(corpus.totals[label, 0] - all_own / corpus.unit, 0.0)
            left = _scale(text, average, corpus.unit)
        for at in range(size):
            prefetch(known.logs, counts.starts[index(space.pieces[index(min(at + 6, size - 1))])])
            if words.scores_known or space.channels[index(at)] == _UNKNOWN:
                _add_piece(counts, known, corpus, space, at, label if all_own else -1, left)
        for at in range(size if all_own else 0):
            piece = space.pieces[index(at)]
            space.taken[index(piece)] = space.places[index(2 * piece)] = space.places[index(2 * piece + 1)] = 0
        for channel in range(_CHANNELS if all_own else 0):
            sums[channel * stride + label] += sums[_CHANNELS * stride + channel]
        for row in range(len(mix)):
            for c in range(classes):
                total = 0.0
                for channel in range(_CHANNELS):
                    total += mix[row, channel] * sums[index(channel * stride + c)]
                out[document, index(row * classes + c)] = total
    return span[1]


@inline
def _scale(text: float, average: float, unit: float) -> float:
    return (1 + LEAST_CLASS) * average / max((text + LEAST_CLASS * average) * unit, 1e-300)


@inline
def _rate_scales(corpus: Corpus, scales: Floats) -> float:
    """Write what turns units into a rate in each class. Returns the count of the average class's tokens."""
    average = 0.0
    for c in range(len(corpus.totals)):
        average += corpus.totals[c, 0] / corpus.classes
    for c in range(len(corpus.totals)):
        scales[c] = _scale(corpus.totals[c, 0], average, corpus.unit)
    return average


@inline
def _log_likelihood(rate: float, alpha: float) -> float:
    wide = _ALPHAS * alpha
    return float(likelihoods.multinomial(rate, wide, wide, 0.0)) if rate else 0.0


@inline
def _weigh_piece(
    counts: PieceCounts, piece: int, scales: Floats, alpha: float, logs: Floats, to: int
) -> tuple[float, float]:
    """Write its cells' log likelihoods from `logs[to]`. Returns the sum of its rates, and of their squares."""
    start, total, squares = counts.starts[index(piece)], 0.0, 0.0
    for cell in range(counts.sizes[index(piece)]):
        rate = counts.units[index(start + cell)] * scales[index(counts.codes[index(start + cell)])]
        logs[index(to + cell)], total, squares = _log_likelihood(rate, alpha), total + rate, squares + rate * rate
    return total, squares


@inline
def _list_pieces(
    words: EncodedWords, document: int, label: int, tally: WordCounts, common: float, space: SubwordScratch
) -> tuple[int, float]:
    """Put a document's pieces in the workspace. Returns how many, or -1; and all that it added to its tokens.

    Words with over `common` units are passed over.
    """
    size, all_own = 0, 0.0
    for section in range(words.section_ends[document - 1] if document else 0, words.section_ends[document]):
        place = words.ends[section - 1] if section else 0
        stop = words.ends[section] if len(words.is_known) else place
        spelt = words.unknown_ends[section - 1] if section else 0
        while place < stop or spelt < words.unknown_ends[section]:
            source, at, channel, own = words.unknown, spelt, _UNKNOWN, 0.0
            if place < stop:
                token, place = words.ids[index(place)], place + 1
                if not is_known(words.is_known, token):
                    continue
                is_left, most = True, words.own[section] if label >= 0 else 0.0
                if common < math.inf and _has_over(tally, token, common + most):
                    all_own += most
                    continue
                if label >= 0:
                    own, is_left = _without(tally, token, label, most)
                all_own, key = all_own + own, tally.keys[index(token)]
                if not spell_out(key, tally.spellings, key & BODY_MASK, space.word, 0):
                    continue
                source, at, channel = space.word, 0, _KNOWN if is_left else _UNKNOWN
            else:
                spelt += spelling_size(source, spelt)
            if size + MOST_PIECES >= len(space.pieces):
                return -1, 0.0
            first, size = size, split(source, at, space.pieces, size)
            share = 1 / math.sqrt(max(words.lengths[section] * (size - first), 1))
            for piece in range(first, size):
                space.channels[index(piece)], space.shares[index(piece)], space.own[index(piece)] = channel, share, own
    return size, all_own


@inline
def _merge_repeats(space: SubwordScratch, size: int) -> int:
    """Leave each piece only where it first comes, and sum what the document added to it. Returns how many are left."""
    distinct = 0
    for at in range(size):
        piece, channel, share = space.pieces[index(at)], space.channels[index(at)], space.shares[index(at)]
        space.taken[index(piece)] += space.own[index(at)]
        slot = index(2 * piece + (channel == _UNKNOWN))
        is_new = space.places[slot] == 0
        space.pieces[index(distinct)], space.channels[index(distinct)] = piece, channel
        distinct += is_new
        place = space.places[slot] = distinct if is_new else space.places[slot]
        space.shares[index(place - 1)] = share + (0.0 if is_new else space.shares[index(place - 1)])
    return distinct


@inline
def _has_over(tally: WordCounts, token: int, units: float) -> bool:
    cell, count = tally.heads[index(token)], 0.0
    while cell >= 0 and count <= units:
        cell, count = after(tally.cells, cell), count + tally.cells[index(2 * cell)]
    return count > units


@inline
def _without(tally: WordCounts, token: int, label: int, most: float) -> tuple[float, bool]:
    """What can be taken from a token's count in a class, up to `most`; and whether the token is then still known."""
    head = cell = tally.heads[index(token)]
    while cell >= 0 and class_of(tally.cells, cell) != label:
        cell = after(tally.cells, cell)
    held = float(tally.cells[index(2 * cell)]) if cell >= 0 else 0.0
    if held > most * (1 + _ROUNDING):
        return most, True
    return held, cell != head or after(tally.cells, head) >= 0


@inline
def _add_piece(
    counts: PieceCounts, known: Likelihoods, corpus: Corpus, space: SubwordScratch, at: int, label: int, left: float
) -> None:
    """Add the evidence of one of the document's pieces to the sums. `left` is the rate scale of a `label` left out."""
    piece, stride, sums = space.pieces[index(at)], len(space.logs), space.sums
    start, size = counts.starts[index(piece)], counts.sizes[index(piece)]
    if len(known.logs):
        logs, first, total, squares = known.logs, start, known.moments[piece, 0], known.moments[piece, 1]
    else:
        logs, first = space.logs, 0
        total, squares = _weigh_piece(counts, piece, space.scales, corpus.alpha, logs, first)
    correction = 0.0
    if label >= 0:
        cell = cell_of(counts, piece, label)
        if cell < start + size and counts.codes[index(cell)] == label:
            held = counts.units[index(cell)]
            old, new = held * space.scales[index(label)], max(held - space.taken[index(piece)], 0.0) * left
            total, squares = total - old + new, squares - old * old + new * new
            correction = _log_likelihood(new, corpus.alpha) - logs[index(first + cell - start)]
    if total < 1e-12:
        return
    plain, channel = space.shares[index(at)], space.channels[index(at)]
    pure = plain * min(purity_of(total, squares, corpus.classes), 1.0)
    is_full = size == len(corpus.totals)
    # Even one class is added as a whole set of lanes: a load must wait long for a narrower store that it overlaps.
    for cell in range((size + simd.LANES - 1) // simd.LANES if is_full else size):
        if is_full:
            c, values = cell * simd.LANES, simd.load(logs, first + cell * simd.LANES)
        else:
            c = counts.codes[index(start + cell)]
            c, values = (
                c & -simd.LANES,
                logs[index(first + cell)] * simd.load(_ONE_LANE, simd.LANES - (c & simd.LANES - 1)),
            )
        here, there = channel * stride + c, (channel + 1) * stride + c
        simd.store(sums, here, simd.load(sums, here) + plain * values)
        simd.store(sums, there, simd.load(sums, there) + pure * values)
    sums[index(_CHANNELS * stride + channel)] += plain * correction
    sums[index(_CHANNELS * stride + channel + 1)] += pure * correction
