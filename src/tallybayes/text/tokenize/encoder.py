"""From documents to the ids of their features, one cache-sized block at a time.

Counting and scoring both consume each block as it is made, so the input is read once and no document-term matrix is
ever built. They share this one compiled kernel, which halves the wait on a first run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bools, Bytes, Codes, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch, scramble, shift_right
from tallybayes.text.tokenize.characters import character_table, fold
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.keys import NGRAM, STOP_PHRASE, is_long, sequence_key, spelling_size
from tallybayes.text.tokenize.tokenizer import NO_ROOM, NORMALISED, NOT_NORMAL, scan
from tallybayes.text.tokenize.vocabulary import FULL, UNKNOWN, Vocabulary, expect, find

_DONE, _BLOCK_FULL, _VOCABULARY_FULL = 0, -3, -4
_TOKENS, _BLOCK_IDS, _BLOCK_SECTIONS = 1 << 15, 1 << 18, 1 << 14
_LENGTH_BITS = 16
_NO_BLOCK = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64)
NO_STOP_WORDS = np.zeros(0, bool)


class EncoderOptions(NamedTuple):
    """Which features a document has."""

    ngrams: int = 1
    once: bool = False  # Each feature once, however often it occurs.
    start: bool = False  # A start mark before the first token, for sequences to begin with.
    sections: int = 1  # The most that a document is cut into. No sequence spans two.
    stops: Bools = NO_STOP_WORDS  # By id, whether it is a stop word or phrase. Their ids are the lowest.


@dataclass(slots=True)
class EncodedBlock:
    """The known features of the documents from `first` on. Its arrays are overwritten by the next block.

    A section's length is its number of tokens, known or not, times its document's number of sections. Where features
    count once, so do tokens, roughly.
    """

    first: int
    ids: Codes
    ends: Ints  # Of each section's ids.
    lengths: Codes  # Of the sections.
    section_ends: Ints  # Of each document's sections. It has at least one.

    def sizes(self) -> Ints:
        """How many ids each document has."""
        return np.diff(self.ends[self.section_ends - 1], prepend=0)

    def lengths_by_id(self) -> Codes:
        """For each id, the length of its section."""
        return np.repeat(self.lengths, np.diff(self.ends, prepend=0))


class _Workspace:
    def __init__(self, tokens: int = _TOKENS) -> None:
        self.keys = np.empty(tokens, np.int64)
        self.spellings = np.empty(8 * tokens, np.uint8)
        self.sequence = np.empty(2 * (tokens + 1), np.int32)
        self.seen = np.zeros(1 << _LENGTH_BITS >> 3, np.uint8)  # Bits, all clear between documents.
        self.ids = np.empty(max(_BLOCK_IDS, 6 * (tokens + 1)), np.int32)
        self.ends = np.zeros(_BLOCK_SECTIONS + 1, np.int64)
        self.lengths = np.empty(_BLOCK_SECTIONS, np.int32)
        self.section_ends = np.zeros(_BLOCK_SECTIONS + 1, np.int64)

    def block(self, first: int, documents: int) -> EncodedBlock:
        sections = self.section_ends.item(documents)
        ids, ends = self.ids[: self.ends.item(sections)], self.ends[1 : sections + 1]
        return EncodedBlock(first, ids, ends, self.lengths[:sections], self.section_ends[1 : documents + 1])


_idle: list[_Workspace] = []


def blocks(documents: Documents, recipe: EncoderOptions, vocabulary: Vocabulary, grow: bool) -> Iterator[EncodedBlock]:
    """The documents' features in order. If `grow`, new ones join the vocabulary; otherwise they are left out."""
    try:
        space = _idle.pop()
    except IndexError:
        space = _Workspace()
    first = held = 0
    normalised = None
    while first + held < len(documents):
        source, start = (documents, first + held) if normalised is None else (normalised, 0)
        slots, keys, spellings, used = vocabulary.table
        if 8 * len(space.seen) < len(keys):
            space.seen = np.zeros(len(keys) >> 3, np.uint8)
        before = held
        status, held = _encode(
            source.data, source.starts, source.stops, source.form, start, character_table(),
            slots, keys, spellings, used, grow, *recipe,
            space.keys, space.spellings, space.sequence, space.seen, space.ids, space.ends, space.lengths,
            space.section_ends, held,
        )  # fmt: skip
        if held > before:
            normalised = None
        if status == NOT_NORMAL:
            normalised = Documents.of([fold(documents.text(first + held)).encode(errors="surrogatepass")], NORMALISED)
        elif status == _VOCABULARY_FULL:
            vocabulary.grow(len(space.spellings))
        elif status != _DONE or first + held == len(documents):
            if held:
                yield space.block(first, held)
            first, held = first + held, 0
            if status == NO_ROOM:
                space = _Workspace(max(2 * len(space.keys), int(documents.stops[first] - documents.starts[first]) // 3))
    if len(space.keys) == _TOKENS:
        _idle.append(space)


def encode_all(
    documents: Documents, recipe: EncoderOptions, vocabulary: Vocabulary, grow: bool = False
) -> EncodedBlock:
    """All the documents as one block, with arrays of its own."""
    parts = [
        (block.ids.copy(), block.ends.copy(), block.lengths.copy(), block.section_ends.copy())
        for block in blocks(documents, recipe, vocabulary, grow)
    ]
    if len(parts) == 1:
        return EncodedBlock(0, *parts[0])
    for (_, ends_before, _, sections_before), (_, ends, _, section_ends) in pairwise(parts):
        ends += ends_before[-1]
        section_ends += sections_before[-1]
    ids, ends, lengths, section_ends = map(np.concatenate, zip(_NO_BLOCK, *parts, strict=True))
    return EncodedBlock(0, ids, ends, lengths, section_ends)


@kernel
def _encode(
    data: Bytes, starts: Ints, stops: Ints, form: int, first: int, characters: Ints,
    slots: Ints, keys: Ints, spellings: Bytes, used: Ints, grow: bool,
    ngrams: int, once: bool, start: bool, most_sections: int, stop_words: Bools,
    found: Ints, spelt: Bytes, sequence: Codes, seen: Bytes, ids: Codes, ends: Ints, lengths: Codes,
    section_ends: Ints, held: int,
) -> tuple[int, int]:  # fmt: skip
    """Append documents to a block that has `held`, until something stops it. Returns why, and how many it holds."""
    for document in range(first, len(starts)):
        prefetch(data, starts[min(document + 2, len(starts) - 1)])
        at, opening = starts[document], section_ends[held]
        for section in range(opening, opening + most_sections):
            to_break = section + 1 < opening + most_sections
            count, at = scan(data, at, stops[document], form, to_break, characters, found, spelt)
            if count < 0:
                return count, held
            if section == len(lengths) or ends[section] + count * ngrams >= len(ids):
                return _BLOCK_FULL if held else NO_ROOM, held
            lengths[section] = _roughly_distinct(found, count, seen) if once else count
            ends[section + 1] = _look_up(
                slots, keys, spellings, used, grow, ngrams, start and section == opening, stop_words,
                found, count, spelt, sequence, ids, ends[section],
            )  # fmt: skip
            if ends[section + 1] == FULL:
                return _VOCABULARY_FULL, held
            if at >= stops[document]:
                break
        held += 1
        section_ends[held] = section + 1
        for part in range(opening, section + 1):  # In all, a document then weighs the same however it is cut.
            lengths[part] *= section + 1 - opening
        if once:
            _drop_repeats(ids, ends, opening, section + 1, seen)
    return _DONE, held


@inline
def _look_up(
    slots: Ints, keys: Ints, spellings: Bytes, used: Ints, grow: bool, ngrams: int, start: bool, stop_words: Bools,
    found: Ints, tokens: int, spelt: Bytes, sequence: Codes, ids: Codes, end: int,
) -> int:  # fmt: skip
    """Append the ids of the tokens that were `found`, and then of their sequences. Returns the new `end`, or `FULL`."""
    chain = len(found) + 1  # `sequence` holds the tokens' ids, and from here those of the sequences that end at each.
    for order in range(1, ngrams + 1):
        if order > 1:
            # The sequence that ends at each token, where both of its parts are known. 0 is no key.
            for place in range(tokens):
                before, last = sequence[index(chain + place)], sequence[index(place + 1)]
                found[index(place)] = sequence_key(NGRAM + order, before, last) if before | last >= 0 else 0
        for place in range(min(tokens, 16)):
            expect(slots, found[index(place)])
        at = 0
        for place in range(tokens):
            expect(slots, found[index(min(place + 16, tokens - 1))])
            key = found[index(place)]
            feature = find(slots, keys, spellings, used, key, spelt, at, grow) if key else UNKNOWN
            if feature == FULL:
                return FULL
            if is_long(key):
                at += spelling_size(spelt, at)
            sequence[index(chain + place + 1)] = feature
        if order == 1 and len(stop_words):
            tokens = _drop_stop_words(sequence, chain + 1, tokens, stop_words, slots, keys, spellings, used)
        for place in range(tokens):
            feature = ids[index(end)] = sequence[index(chain + place + 1)]
            end += feature >= 0
            if order == 1:
                sequence[index(place + 1)] = feature
        sequence[chain] = 0 if start and order == 1 else UNKNOWN
    return end


@inline
def _roughly_distinct(found: Ints, count: int, seen: Bytes) -> int:
    """How many distinct 16-bit hashes the keys have. Unlike a count of ids, this is the same for any vocabulary."""
    distinct = 0
    for place in range(count):
        distinct += _first_sight(seen, shift_right(scramble(found[index(place)]), 64 - _LENGTH_BITS))
    for place in range(count):
        seen[index(shift_right(scramble(found[index(place)]), 64 - _LENGTH_BITS + 3))] = 0
    return distinct


@inline
def _drop_repeats(ids: Codes, ends: Ints, first: int, last: int, seen: Bytes) -> None:
    """Leave each feature of these sections only where it first comes."""
    start = end = ends[first]
    for section in range(first + 1, last + 1):
        for place in range(start, ends[section]):
            feature = ids[index(end)] = ids[index(place)]
            end += _first_sight(seen, feature)
        start, ends[section] = ends[section], end
    for place in range(ends[first], end):
        seen[index(ids[index(place)] >> 3)] = 0


@inline
def _first_sight(seen: Bytes, bit: int) -> bool:
    byte, mask = seen[index(bit >> 3)], 1 << (bit & 7)
    seen[index(bit >> 3)] = byte | mask
    return bool(byte & mask == 0)


@inline
def _drop_stop_words(
    ids: Codes, first: int, count: int, stop_words: Bools, slots: Ints, keys: Ints, spellings: Bytes, used: Ints
) -> int:
    """Remove the longest stop word or phrase at each place. Returns how many tokens are left."""
    place = end = first
    while place < first + count:
        phrase, reach, skip = ids[place], place + 1, place
        while 0 <= phrase < len(stop_words):
            if stop_words[phrase]:
                skip = reach
            if reach == first + count or ids[reach] < 0:
                break
            key = sequence_key(STOP_PHRASE, phrase, ids[reach])
            phrase, reach = find(slots, keys, spellings, used, key, spellings, 0, False), reach + 1
        if skip == place:
            ids[end] = ids[place]
            end += 1
        place = max(skip, place + 1)
    return end - first
