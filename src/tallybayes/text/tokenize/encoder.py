"""From documents to the ids of their features, one cache-sized block at a time.

Counting and scoring both consume each block as it is made, so the input is read once and no document-term matrix is
ever built. They share this one compiled kernel, which halves the wait on a first run.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bools, Bytes, Codes, Fields, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch, scramble, shift_right
from tallybayes.text.tokenize.characters import character_table, fold
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.keys import NGRAM, STOP_PHRASE, is_long, sequence_key, spelling_size
from tallybayes.text.tokenize.tokenizer import NO_ROOM, NORMALISED, NOT_NORMAL, scan
from tallybayes.text.tokenize.unknown import NO_LEXICON, RECENT_BITS, Lexicon, UnknownWords, resolve
from tallybayes.text.tokenize.vocabulary import FULL, UNKNOWN, HashTable, Vocabulary, expect, find, likely_id

_DONE, _BLOCK_FULL, _VOCABULARY_FULL = 0, -3, -4
_TOKENS, _BLOCK_IDS, _BLOCK_SECTIONS = 1 << 15, 1 << 18, 1 << 14
_LENGTH_BITS = 16
_NO_BLOCK = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64)
_NO_WORDS = np.zeros(0, np.uint8), np.zeros(0, np.int64)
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
    # With a lexicon: each document's distinct unknown words, spelt out as `keys` describes, and each section's end.
    unknown: Bytes = field(default_factory=lambda: _NO_WORDS[0])
    unknown_ends: Ints = field(default_factory=lambda: _NO_WORDS[1])

    def sizes(self) -> Ints:
        """How many ids each document has."""
        return np.diff(self.ends[self.section_ends - 1], prepend=0)

    def lengths_by_id(self) -> Codes:
        """For each id, the length of its section."""
        return np.repeat(self.lengths, np.diff(self.ends, prepend=0))


class _Scratch(NamedTuple):
    """What one section is made into on its way to the block."""

    keys: Ints  # Of its tokens, and then of its sequences.
    spellings: Bytes  # Of its long tokens.
    sequence: Codes  # Its tokens' ids, and in the second half those of the sequences that end at each.
    seen: Bytes  # Bits, all clear between documents.


class _Buffers(NamedTuple):
    """An `EncodedBlock` as it is filled. Its lists of ends start with a 0."""

    ids: Codes
    ends: Ints
    lengths: Codes
    section_ends: Ints


class _Workspace:
    def __init__(self, tokens: int = _TOKENS) -> None:
        self.tokens = tokens
        self.keep_track_of(1 << _LENGTH_BITS)
        ends, section_ends, unknown_ends = (np.zeros(_BLOCK_SECTIONS + 1, np.int64) for _ in range(3))
        ids = np.empty(max(_BLOCK_IDS, 6 * (tokens + 1)), np.int32)
        self.buffers: Fields = tuple(_Buffers(ids, ends, np.empty(_BLOCK_SECTIONS, np.int32), section_ends))
        words = np.empty(min(16 * tokens, (1 << 31) - 1), np.uint8)
        self.unknown: Fields = tuple(UnknownWords(words, unknown_ends, np.zeros(1 << RECENT_BITS, np.int32)))

    def keep_track_of(self, features: int) -> None:
        tokens, self.features = self.tokens, features
        keys, spellings = np.empty(tokens, np.int64), np.empty(8 * tokens, np.uint8)
        sequence, seen = np.empty(2 * (tokens + 1), np.int32), np.zeros(features >> 3, np.uint8)
        self.scratch = tuple(_Scratch(keys, spellings, sequence, seen))

    def block(self, first: int, documents: int, lexicon: Fields) -> EncodedBlock:
        ids, ends, lengths, section_ends = self.buffers
        sections = section_ends.item(documents)
        unknown = _NO_WORDS
        if lexicon is not NO_LEXICON:
            words, word_ends, _ = self.unknown
            unknown = words[: word_ends.item(sections)], word_ends[1 : sections + 1]
        ids, ends = ids[: ends.item(sections)], ends[1 : sections + 1]
        return EncodedBlock(first, ids, ends, lengths[:sections], section_ends[1 : documents + 1], *unknown)


_idle: list[_Workspace] = []


def blocks(
    documents: Documents, recipe: EncoderOptions, vocabulary: Vocabulary, grow: bool, lexicon: Fields = NO_LEXICON
) -> Iterator[EncodedBlock]:
    """The documents' features in order. If `grow`, new ones join the vocabulary; otherwise they are left out.

    Given a `Lexicon`, a token that it does not know counts as another spelling of it, or else is listed as unknown.
    """
    try:
        space = _idle.pop()
    except IndexError:
        space = _Workspace()
    first = held = 0
    normalised, total = None, len(documents.starts)
    while first + held < total:
        source, start = (documents, first + held) if normalised is None else (normalised, 0)
        table = vocabulary.table
        if space.features < len(table.keys):
            space.keep_track_of(len(table.keys))
        before = held
        status, held = _encode(
            (source.data, source.starts, source.stops, source.form), start, character_table(), tuple(table), grow,
            tuple(recipe), lexicon, space.scratch, space.buffers, space.unknown, held,
        )  # fmt: skip
        if held > before:
            normalised = None
        if status == NOT_NORMAL:
            normalised = Documents.of([fold(documents.text(first + held)).encode(errors="surrogatepass")], NORMALISED)
        elif status == _VOCABULARY_FULL:
            vocabulary.grow(8 * space.tokens)
        elif status != _DONE or first + held == total:
            if held:
                yield space.block(first, held, lexicon)
            first, held = first + held, 0
            if status == NO_ROOM:
                # A token a byte is nearly always enough. Only a huge document risks a second try, to save memory.
                size = int(documents.stops[first] - documents.starts[first])
                space = _Workspace(max(2 * space.tokens, min(size + _TOKENS, 1 << 22), size // 3))
    if space.tokens == _TOKENS:
        _idle.append(space)


def encode_all(
    documents: Documents,
    recipe: EncoderOptions,
    vocabulary: Vocabulary,
    grow: bool = False,
    lexicon: Fields = NO_LEXICON,
) -> EncodedBlock:
    """All the documents as one block, with arrays of its own."""
    parts = [
        (b.ids.copy(), b.ends.copy(), b.lengths.copy(), b.section_ends.copy(), b.unknown.copy(), b.unknown_ends.copy())
        for b in blocks(documents, recipe, vocabulary, grow, lexicon)
    ]
    if len(parts) == 1:
        return EncodedBlock(0, *parts[0])
    for before, part in pairwise(parts):
        for ends, ends_before in zip(part[1::2], before[1::2], strict=True):
            ends += ends_before[-1:]
    return EncodedBlock(0, *map(np.concatenate, zip(_NO_BLOCK + _NO_WORDS, *parts, strict=True)))


@kernel
def _encode(
    documents: Fields, first: int, characters: Ints, vocabulary: Fields, grow: bool, options: Fields, lexicon: Fields,
    space: Fields, block: Fields, words: Fields, held: int,
) -> tuple[int, int]:  # fmt: skip
    """Append documents to a block that has `held`, until something stops it. Returns why, and how many it holds."""
    data, starts, stops, form = documents
    table, recipe, known = HashTable(*vocabulary), EncoderOptions(*options), Lexicon(*lexicon)
    scratch, unknown = _Scratch(*space), UnknownWords(*words)
    ids, ends, lengths, section_ends = _Buffers(*block)
    chain = len(scratch.keys) + 1
    for document in range(first, len(starts)):
        prefetch(data, starts[min(document + 2, len(starts) - 1)])
        at, opening = starts[document], section_ends[held]
        for section in range(opening, opening + recipe.sections):
            to_break = section + 1 < opening + recipe.sections
            count, at = scan(data, at, stops[document], form, to_break, characters, scratch.keys, scratch.spellings)
            if count < 0:
                return count, held
            if section == len(lengths) or ends[section] + count * recipe.ngrams >= len(ids):
                return _BLOCK_FULL if held else NO_ROOM, held
            lengths[section] = _roughly_distinct(scratch.keys, count, scratch.seen) if recipe.once else count
            end = ends[section]
            for order in range(1, recipe.ngrams + 1):
                if not _look_up(table, grow, order, count, scratch):
                    return _VOCABULARY_FULL, held
                if order == 1 and len(known.characters):
                    listed = unknown.ends[opening], unknown.ends[section]
                    unknown.ends[section + 1] = resolve(
                        known, scratch.keys, scratch.spellings, scratch.sequence[chain + 1 : chain + 1 + count],
                        len(recipe.stops), unknown, listed,
                    )  # fmt: skip
                    if unknown.ends[section + 1] == FULL:
                        return _BLOCK_FULL if held else NO_ROOM, held
                if order == 1 and len(recipe.stops):
                    count = _drop_stop_words(scratch.sequence, chain + 1, count, recipe.stops, table)
                for place in range(count):
                    feature = ids[index(end)] = scratch.sequence[index(chain + place + 1)]
                    end += feature >= 0
                    if order == 1:
                        scratch.sequence[index(place + 1)] = feature
                scratch.sequence[chain] = 0 if recipe.start and section == opening and order == 1 else UNKNOWN
            ends[section + 1] = end
            if at >= stops[document]:
                break
        held += 1
        section_ends[held] = section + 1
        for part in range(opening, section + 1):  # In all, a document then weighs the same however it is cut.
            lengths[part] *= section + 1 - opening
        if recipe.once:
            _drop_repeats(ids, ends, opening, section + 1, scratch.seen)
    return _DONE, held


@inline
def _look_up(table: HashTable, grow: bool, order: int, tokens: int, scratch: _Scratch) -> bool:
    """Find the id of the sequence of `order` tokens that ends at each token. False if the vocabulary is full."""
    (slots, keys, spellings, used), (found, spelt, sequence, _) = table, scratch
    chain = len(found) + 1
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
        prefetch(keys, likely_id(slots, found[index(min(place + 6, tokens - 1))]))
        key = found[index(place)]
        feature = find(slots, keys, spellings, used, key, spelt, at, grow) if key else UNKNOWN
        if feature == FULL:
            return False
        if is_long(key):
            at += spelling_size(spelt, at)
        sequence[index(chain + place + 1)] = feature
    return True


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
def _drop_stop_words(ids: Codes, first: int, count: int, stop_words: Bools, table: HashTable) -> int:
    """Remove the longest stop word or phrase at each place. Returns how many tokens are left."""
    slots, keys, spellings, used = table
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
