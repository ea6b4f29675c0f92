"""The channels of evidence from the pieces of words, for all the counts or with one document's left out.

A piece's counts become rates as a token's do, and its evidence is their multinomial likelihood: plain, and weighted by
its purity. A word's evidence is the sum over its pieces, divided by the root of their number. Known and unknown words
have channels of their own, since the pieces of a known word mostly repeat what the word has said.

Where documents are long, the pieces of common words add nothing and are most of the work. So they are passed over, even
in leaving a document out: it has about a twentieth at most of each one's count, and less of its pieces'.
"""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Bools, Bytes, Codes, Fields, Floats, Ints
from tallybayes.core.bayes import likelihoods
from tallybayes.jit import simd
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.text.counts.kernels import after, class_of
from tallybayes.text.methods.channels import Corpus, purity_of, rate_scale
from tallybayes.text.subwords.kernels import PieceCounts, WordCounts, cell_of
from tallybayes.text.subwords.pieces import MOST_PIECES, split
from tallybayes.text.tokenize.keys import BODY_MASK, spelling_size
from tallybayes.text.tokenize.unknown import WORD_ROOM, is_known, spell_out
from tallybayes.text.tokenize.vocabulary import expect, find, likely_id

NAMES = tuple(
    f"pieces of {words} words, {emphasis}" for words, emphasis in product(("known", "unknown"), ("plain", "by purity"))
)
_KNOWN, _UNKNOWN, _CHANNELS = 0, 2, len(NAMES)
_ALPHAS = 5.0  # A piece turns up in a class by chance more often than a word does, and needs more smoothing.
_LONG_DOCUMENT, _COMMON_WORD = 50, 20  # In distinct tokens, and in documents.
_LANE_NUMBERS = np.arange(simd.LANES, dtype=float)
_LEAST_RATE = 1e-12  # Under this, only the document that is left out had the piece.
_ROUNDING = 1e-5  # A share of a count that may be left over once its documents are taken out.

# A document's pieces are weighed a strip at a time, with a column for each piece and these rows.
_STRIP = 64
_TOTAL, _SQUARES, _OLD_RATE, _NEW_RATE, _FIRST_LOG, _PLAIN, _PURE, _CHANGE = range(8)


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
    channels: Floats  # The first of its two.
    shares: Floats  # What its evidence is multiplied by.
    own: Floats  # What the document added to it through this word.
    taken: Floats  # By id: all that the document added. Zero between documents.
    word: Bytes
    strip: Floats
    logs: Floats  # Of the strip's cells, where there are no `Likelihoods`.
    scales: Floats  # By class.
    sums: Floats  # Channels × padded classes.

    @classmethod
    def of(cls, classes: int, pieces: int) -> Fields:
        by_piece = (np.empty(pieces, kind) for kind in (np.int64, float, float, float))
        strip, logs = np.zeros((_CHANGE + 1, _STRIP)), np.zeros(_STRIP * classes + simd.LANES)
        sums = np.zeros(_CHANNELS * simd.padded(classes) + simd.LANES)
        sums = sums[-sums.ctypes.data // 8 % simd.LANES :][: len(sums) - simd.LANES]  # No vector spans two cache lines.
        return *by_piece, np.zeros(0), np.zeros(WORD_ROOM, np.uint8), strip, logs, np.zeros(classes), sums


@kernel
def weigh(pieces: Fields, summary: Fields, scales: Floats, out: Fields) -> None:
    """Write the `Likelihoods` of the `PieceCounts` of a `Corpus`. `scales` is scratch."""
    counts, corpus, (logs, moments) = PieceCounts(*pieces), Corpus(*summary), out
    _rate_scales(corpus, scales)
    for piece in range(len(moments)):
        moments[piece, 0], moments[piece, 1] = _write_rates(counts, piece, scales, logs, counts.starts[piece])
    _take_logs(logs, len(logs) - simd.LANES, corpus.alpha)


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
    classes, stride, sums = len(corpus.totals), len(space.sums) // _CHANNELS, space.sums
    average, logs = _rate_scales(corpus, space.scales), known.logs if len(known.logs) else space.logs
    root = average * corpus.classes / corpus.documents  # Of the average document's length.
    common = _COMMON_WORD * corpus.unit / root if root * root > _LONG_DOCUMENT or not words.scores_known else math.inf
    for document in range(span[0], span[1]):
        label = words.labels[document] if len(words.labels) else -1
        size, all_own = _list_pieces(words, document, label, tally, common, space)
        if size < 0:
            return document
        for at in range(size):
            expect(counts.slots, space.pieces[index(at)])
        for at in range(size):
            likely = likely_id(counts.slots, space.pieces[index(at)])
            prefetch(counts.keys, likely)
            prefetch(counts.starts, likely)
            prefetch(counts.sizes, likely)
            prefetch(known.moments, 2 * likely)
        for at in range(size):
            found = find(counts.slots, counts.keys, space.word, counts.keys, space.pieces[at], space.word, 0, False)
            piece = space.pieces[at] = max(found, 0)
            if all_own:
                space.taken[index(piece)] += space.own[at]
        for at in range(0, len(sums), simd.LANES):
            simd.store(sums, at, simd.splat(0.0))
        # Without the document its class has less text, and so higher rates. The average class is held as it is.
        label, left = label if all_own else -1, 0.0
        if all_own:
            left = rate_scale(max(corpus.totals[label, 0] - all_own / corpus.unit, 0.0), average) / corpus.unit
        for first in range(0, size, _STRIP):
            width = min(size - first, _STRIP)
            _weigh_strip(counts, known, corpus, space, first, width, label, left)
            for at in range(width):
                piece, channel = space.pieces[index(first + at)], int(space.channels[index(first + at)])
                if words.scores_known or channel == _UNKNOWN:
                    cells = counts.starts[index(piece)], counts.sizes[index(piece)]
                    _add_piece(counts.codes, cells, logs, space.strip, at, label, sums, channel, classes)
        for at in range(size if all_own else 0):
            space.taken[index(space.pieces[at])] = 0
        for row in range(len(mix)):
            for c in range(0, classes, simd.LANES):
                total = simd.splat(0.0)
                for channel in range(_CHANNELS):
                    total = total + mix[row, channel] * simd.load(sums, channel * stride + c)
                simd.store_some(out, (document * len(mix) + row) * classes + c, classes - c, total)
    return span[1]


@inline
def log_likelihood(rate: Any, alpha: float) -> Any:
    """That of a piece in a class where it has this rate, less that of a class without it."""
    return likelihoods.multinomial(rate, _ALPHAS * alpha, _ALPHAS * alpha, 0.0)


@inline
def _rate_scales(corpus: Corpus, scales: Floats) -> float:
    """Write what turns units into a rate in each class. Returns the count of the average class's tokens."""
    average = 0.0
    for c in range(len(corpus.totals)):
        average += corpus.totals[c, 0] / corpus.classes
    for c in range(len(corpus.totals)):
        scales[c] = rate_scale(corpus.totals[c, 0], average) / corpus.unit
    return average


@inline
def _write_rates(counts: PieceCounts, piece: int, scales: Floats, rates: Floats, to: int) -> tuple[float, float]:
    """Write its cells' rates from `rates[to]`. Returns their sum, and that of their squares."""
    start, total, squares = counts.starts[index(piece)], 0.0, 0.0
    for cell in range(counts.sizes[index(piece)]):
        rate = counts.units[index(start + cell)] * scales[index(counts.codes[index(start + cell)])]
        rates[index(to + cell)], total, squares = rate, total + rate, squares + rate * rate
    return total, squares


@inline
def _take_logs(rates: Floats, size: int, alpha: float) -> None:
    for at in range(0, size, simd.LANES):
        simd.store(rates, at, log_likelihood(simd.load_some(rates, at, size - at), alpha))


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
            if size + MOST_PIECES + simd.LANES >= len(space.pieces):
                return -1, 0.0
            first, size = size, split(source, at, space.pieces, size)
            share = 1 / math.sqrt(max(words.lengths[section] * (size - first), 1))
            for piece in range(first, size, simd.LANES):
                simd.store(space.channels, piece, simd.splat(channel))
                simd.store(space.shares, piece, simd.splat(share))
                simd.store(space.own, piece, simd.splat(own))
    return size, all_own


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
def _weigh_strip(
    counts: PieceCounts, known: Likelihoods, corpus: Corpus, space: SubwordScratch, first: int, width: int, label: int,
    left: float,
) -> None:  # fmt: skip
    """Fill the strip for the document's pieces from `first` on.

    `left` is the rate scale of a `label` that the document is left out of.
    """
    strip, cells = space.strip, 0
    for at in range(width):
        piece, old, new = space.pieces[index(first + at)], 0.0, 0.0
        start, size = counts.starts[index(piece)], counts.sizes[index(piece)]
        if len(known.logs):
            prefetch(known.logs, start)
            prefetch(known.logs, start + size // 2)
            prefetch(known.logs, start + size - 1)
            prefetch(counts.codes, start)
            total, squares, strip[_FIRST_LOG, at] = (
                known.moments[index(piece), 0],
                known.moments[index(piece), 1],
                start,
            )
        else:
            total, squares = _write_rates(counts, piece, space.scales, space.logs, cells)
            strip[_FIRST_LOG, at], cells = cells, cells + size
        if label >= 0:
            cell = cell_of(counts, piece, label)
            if cell < start + size and counts.codes[index(cell)] == label:
                held = counts.units[index(cell)]
                old, new = held * space.scales[index(label)], max(held - space.taken[index(piece)], 0.0) * left
        strip[_TOTAL, at], strip[_SQUARES, at] = total - old + new, squares - old * old + new * new
        strip[_OLD_RATE, at], strip[_NEW_RATE, at] = old, new
    _take_logs(space.logs, cells, corpus.alpha)
    for at in range(0, width, simd.LANES):
        totals, shares = simd.load(strip, _TOTAL * _STRIP + at), simd.load(space.shares, first + at)
        purity = purity_of(np.maximum(totals, _LEAST_RATE), simd.load(strip, _SQUARES * _STRIP + at), corpus.classes)
        shares = simd.if_above(totals, _LEAST_RATE, shares, 0.0)
        simd.store(strip, _PLAIN * _STRIP + at, shares)
        simd.store(strip, _PURE * _STRIP + at, shares * simd.if_above(purity, 1.0, 1.0, purity))
        if label >= 0:
            before = log_likelihood(simd.load(strip, _OLD_RATE * _STRIP + at), corpus.alpha)
            now = log_likelihood(simd.load(strip, _NEW_RATE * _STRIP + at), corpus.alpha)
            simd.store(strip, _CHANGE * _STRIP + at, now - before)


@inline
def _add_piece(
    codes: Codes, cells: tuple[int, int], logs: Floats, strip: Floats, at: int, label: int, sums: Floats, channel: int,
    classes: int,
) -> None:  # fmt: skip
    """Add the piece in column `at` of the strip to the sums of a channel and the next. `cells` is its start, size."""
    (start, size), first, stride = cells, int(strip[_FIRST_LOG, index(at)]), len(sums) // _CHANNELS
    plain, pure, row = strip[_PLAIN, index(at)], strip[_PURE, index(at)], channel * stride
    change = strip[_CHANGE, index(at)]
    if size == classes:
        for c in range(0, size, simd.LANES):
            values = simd.load(logs, first + c) + simd.if_equal(simd.load(_LANE_NUMBERS, 0), label - c, change, 0.0)
            simd.store(sums, row + c, simd.load(sums, row + c) + plain * values)
            simd.store(sums, row + stride + c, simd.load(sums, row + stride + c) + pure * values)
    else:
        for cell in range(size):
            c = codes[index(start + cell)]
            value = logs[index(first + cell)] + simd.if_equal(c, label, change, 0.0)
            sums[index(row + c)] += plain * value
            sums[index(row + stride + c)] += pure * value
